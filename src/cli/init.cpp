// `init` and `import`, which both write a first matrix.
#include "ci_driver/app/init.hpp"

#include <unistd.h>

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/shared_library.hpp"
#include "ci_driver/generate/workflows.hpp"
#include "ci_driver/git/repository.hpp"
#include "ci_driver/starter/starter.hpp"
#include "session.hpp"

namespace ci_driver::cli {
namespace {

using importer::Fate;
using importer::Repository;

Repository describe_new_project(const Session& session, bool no_binary) {
  // Only a self-contained binary would run on the runners.
  return app::describe_repository(
      session.workspace(),
      session.matrix_file().in_workspace.value_or(std::string(generate::k_default_matrix)),
      session.variable("GITHUB_SERVER_URL").value_or("https://github.com"),
      !no_binary && is_statically_linked());
}

void refuse_to_overwrite(const Session& session, std::string_view advice) {
  if (const MatrixFile file = session.matrix_file(); fs::exists(fs::symlink_status(file.path))) {
    throw UserError("{} is there already; {}", file.shown, advice);
  }
}

/// The matrix comes last, so that a failure leaves nothing in the way of another try.
Strings write_project(const Session& session, const Repository& repository,
                      const std::string& matrix, const StringMap& others) {
  Strings written = app::write_companions(repository, session.workspace(), others);
  write_file(session.matrix_file().path, matrix);
  written.insert(written.begin(), session.matrix_file().shown);
  return written;
}

std::string tell_of_files(const Session& session, const Strings& written) {
  std::string text = git::Repository::find_root(session.workspace())
                         ? ""
                         : "found no git repository: run `git init`, so that ci-driver can tell "
                           "what has changed\n";
  for (const std::string& file : written) {
    text += fmt::format(
        "wrote {}{}\n", file,
        file == importer::k_driver_file ? ", a copy of this program for the runners" : "");
  }
  return text;
}

std::string what_next(const Session& session, const Repository& repository, const std::string& id,
                      bool is_imported) {
  return fmt::format(
      R"(
Next:
  1. {3}
  2. Try it here:           {4}
  3. Write the workflows:   {0} generate
  4. {1}
  5. Make `{2}-gate` the required check{5}.
)",
      session.command(),
      repository.has_driver_file
          ? "Commit .github/ and open a pull request."
          : "Put ci-driver on every runner's PATH, or set `driver`. Then commit .github/.",
      id,
      is_imported ? "Read the matrix, and each `Note:` in it."
                  : "Read the matrix, and make its stages your own.",
      fmt::format(fmt::runtime(is_imported ? "{0} run JOB --dry-run" : "{0} run cpu && {0} report"),
                  session.command()),
      is_imported ? ", and delete the files that can go" : "");
}

Json json_of_import(const importer::Import& import, const Strings& written) {
  const std::map<Fate, const char*> names{{Fate::stages, "stages"},
                                          {Fate::workflow, "workflow"},
                                          {Fate::left, "left"},
                                          {Fate::replaced, "left"}};
  Json json{{"schema", 1},
            {"jobs", Json::array()},
            {"workflows", Json::array()},
            {"errors", Json::array()},
            {"files", written}};
  for (const importer::OldJob& job : import.jobs) {
    Json calls = Json::array();
    for (const auto& [workflow, name] : job.calls) {
      calls.push_back({{"workflow", workflow}, {"name", name}});
    }
    json["jobs"].push_back({{"workflow", job.workflow},
                            {"name", job.name},
                            {"as", names.at(job.fate)},
                            {"notes", job.notes},
                            {"replaced", job.fate == Fate::replaced},
                            {"successors", job.successors},
                            {"calls", calls}});
  }
  for (const auto& [path, can_go, why] : import.files) {
    json["workflows"].push_back({{"file", path}, {"can_go", can_go}, {"reason", why}});
  }
  for (const Diagnostic& error : import.refusals.all()) {
    json["errors"].push_back({{"file", error.span.source->name},
                              {"line", error.span.line()},
                              {"column", error.span.column()},
                              {"message", error.message}});
  }
  return json;
}

void print_refusals(const Session& session, const importer::Import& import) {
  for (const Diagnostic& error : import.refusals.all()) {
    write_all(STDERR_FILENO, render(error, session.painter(STDERR_FILENO)));
  }
}

/// Writes what was imported, and says so. `json` has the command's own keys.
void finish_import(const Session& session, const Repository& repository,
                   const importer::Import& import, Json json) {
  const Strings written = import.matrix.empty()
                              ? Strings()
                              : write_project(session, repository, import.matrix, import.kept);
  json.update(json_of_import(import, written));
  std::string text = render_table(import, session.painter(STDOUT_FILENO));
  if (!written.empty()) {
    text = tell_of_files(session, written) + "\n" + text +
           what_next(session, repository, import.id, true);
  }
  session.print(session.options().json ? pretty(json) : text);
}

void start_from_files(const Session& session, const Repository& repository) {
  const starter::Starter starter = starter::write_matrix(repository);
  const Strings written = write_project(session, repository, starter.text, {});
  std::string text;
  for (const std::string& finding : starter.findings) {
    text += fmt::format("found {}\n", finding);
  }
  if (starter.has_placeholder) {
    text +=
        "found no CMake, Python, pytest or lit files: replace `make test` in the matrix with your "
        "commands\n";
  }
  session.print(session.options().json
                    ? pretty({{"schema", 1}, {"found", starter.findings}, {"files", written}})
                    : text + tell_of_files(session, written) +
                          what_next(session, repository, starter.id, false));
}

}  // namespace

int execute(const Session& session, const InitOptions& options) {
  refuse_to_overwrite(session, "to start again, move it away");
  const Repository repository = describe_new_project(session, options.no_binary);
  const importer::Import import = import_workflows(repository, {});
  print_refusals(session, import);
  if (import.matrix.empty()) {
    start_from_files(session, repository);
  } else {
    finish_import(session, repository, import, {{"schema", 1}, {"found", Strings{"workflows"}}});
  }
  return exit_with(ExitCode::good);
}

int execute(const Session& session, const ImportOptions& options) {
  if (!options.force) {
    refuse_to_overwrite(session, "to replace it, add --force");
  }
  const Repository repository = describe_new_project(session, options.no_binary);
  const importer::Import import = import_workflows(
      repository, app::find_workflows(repository, session.workspace(), options.workflows));
  if (import.files.empty()) {
    throw UserError("there is no hand-written workflow in {}; `{} init` starts without one",
                    importer::k_workflow_folder, session.command());
  }
  print_refusals(session, import);
  finish_import(session, repository, import, Json::object());
  if (import.matrix.empty()) {
    throw UserError("no job is CI for a change, a push or a schedule, so no matrix was written");
  }
  return exit_with(import.refusals.has_errors() ? ExitCode::failed : ExitCode::good);
}

}  // namespace ci_driver::cli
