#include "ci_driver/base/json.hpp"
#include "ci_driver/base/shared_library.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/generate/workflows.hpp"
#include "ci_driver/git/repository.hpp"
#include "ci_driver/starter/starter.hpp"
#include "session.hpp"

namespace ci_driver::cli {
namespace {

std::string default_branch(const fs::path& workspace) {
  const auto repository = git::Repository::open(workspace);
  if (!repository) {
    return "main";
  }
  if (const auto branch = repository->branch_of("refs/remotes/origin/HEAD")) {
    return *branch;
  }
  for (const char* name : {"main", "master"}) {
    if (repository->commit(fmt::format("origin/{}", name)) || repository->commit(name)) {
      return name;
    }
  }
  return repository->branch_of("HEAD").value_or("main");
}

starter::Repository look_at(const fs::path& workspace, bool has_driver_file) {
  const auto read = [workspace](const std::string& file) {
    return try_read_file(workspace / file, k_mebibyte).value_or("");
  };
  starter::Repository repository{
      facts::list_files(workspace), {}, default_branch(workspace), has_driver_file, read};
  for (const fs::path file : repository.files) {
    if (file.parent_path() == ".github/workflows") {
      repository.workflows[file.filename()] = read(file);
    }
  }
  return repository;
}

void copy_self(const fs::path& target) {
  write_file(target, read_input("/proc/self/exe", "the program", 1024 * k_mebibyte));
  fs::permissions(target, static_cast<fs::perms>(0755));
}

std::string what_next(const Session& session, const starter::Starter& starter,
                      bool has_driver_file) {
  return fmt::format(
      R"(
Next:
  1. Read the matrix, and make its stages your own.
  2. Try it here:           {0} run cpu && {0} report
  3. Write the workflows:   {0} generate
  4. {1}
  5. Make `{2}-gate` the required check.
)",
      session.command(),
      has_driver_file
          ? "Commit .github/ and open a pull request."
          : "Put ci-driver on every runner's PATH, or set `driver`. Then commit .github/.",
      starter.id);
}

}  // namespace

int execute(const Session& session, const InitOptions& options) {
  const MatrixFile file = session.matrix_file();
  if (fs::exists(fs::symlink_status(file.path))) {
    throw UserError("{} is there already; to start again, move it away", file.shown);
  }
  // Only a self-contained binary would run on the runners.
  const bool has_driver_file = !options.no_binary && is_statically_linked();
  const starter::Starter starter =
      starter::write_matrix(look_at(session.workspace(), has_driver_file));
  Strings written{file.shown};
  if (has_driver_file) {
    copy_self(session.workspace() / starter::k_driver_file);
    written.emplace_back(starter::k_driver_file);
  }
  write_file(file.path, starter.text);

  std::string text;
  for (const std::string& finding : starter.findings) {
    text += fmt::format("found {}\n", finding);
  }
  text += fmt::format("wrote {}{}\n", join(written, "\nwrote "),
                      has_driver_file ? ", a copy of this program for the runners" : "");
  session.print(session.options().json
                    ? pretty({{"schema", 1}, {"found", starter.findings}, {"files", written}})
                    : text + what_next(session, starter, has_driver_file));
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
