#include <unistd.h>

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/generate/drift.hpp"
#include "ci_driver/generate/pins.hpp"
#include "ci_driver/git/repository.hpp"
#include "ci_driver/git/unified_diff.hpp"
#include "ci_driver/matrix/load.hpp"
#include "session.hpp"

namespace ci_driver::cli {
namespace {

using generate::Drift;

/// A file that cannot be read has no header, and so counts as someone else's.
std::vector<generate::File> read_folder(const fs::path& folder) {
  std::vector<generate::File> files;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) {
    if (entry.path().extension() == ".yml") {
      const auto bytes =
          entry.is_regular_file() ? try_read_file(entry.path(), 4 * k_mebibyte) : std::nullopt;
      files.push_back({entry.path().filename(), decode_text(bytes.value_or(""))});
    }
  }
  std::ranges::sort(files, {}, &generate::File::name);
  return files;
}

std::string explain_foreign(const fs::path& folder, const Drift& drift) {
  const auto source = generate::source_of({drift.name, drift.present});
  return fmt::format("{} {}", (folder / drift.name).string(),
                     source ? "was generated from " + *source : "was not written by ci-driver");
}

std::string show_drift(const fs::path& folder, const Drift& drift, const Painter& paint) {
  const std::string path = folder / drift.name;
  switch (drift.kind) {
    case Drift::Kind::current: return "";
    case Drift::Kind::missing: return path + " is missing\n";
    case Drift::Kind::obsolete: return path + " is no longer generated\n";
    case Drift::Kind::foreign: return explain_foreign(folder, drift) + "\n";
    case Drift::Kind::changed: break;
  }
  std::string text = paint(Tone::strong, path + " differs") + "\n";
  for (const std::string& line : words(git::unified_diff(drift.present, drift.wanted), "\n")) {
    const Tone unless_added = line.starts_with('-') ? Tone::bad : Tone::plain;
    text += paint(line.starts_with('+') ? Tone::good : unless_added, line) + "\n";
  }
  return text;
}

/// All or nothing: one file in the way stops the writing of the others too.
std::string write_all_files(const fs::path& folder, const std::vector<Drift>& drifts) {
  if (const auto foreign = std::ranges::find(drifts, Drift::Kind::foreign, &Drift::kind);
      foreign != drifts.end()) {
    throw UserError("{}, so nothing was written; move it away, or give this matrix another 'id'",
                    explain_foreign(folder, *foreign));
  }
  std::string text;
  for (const Drift& drift : drifts) {
    AtomicFile::clear_leftovers(folder / drift.name);
    const fs::path path = folder / drift.name;
    if (drift.kind == Drift::Kind::obsolete) {
      fs::remove(path);
      text += fmt::format("removed {}\n", path.string());
    } else if (drift.kind != Drift::Kind::current) {
      write_file(path, drift.wanted);
      text += fmt::format("wrote {}\n", path.string());
    }
  }
  return text;
}

/// The matrix is written only once its new text is known to load.
matrix::Matrix adopt_pins(const MatrixFile& file, const std::vector<generate::Bump>& bumps) {
  const std::string text = generate::adopt(file.read(), bumps);
  Diagnostics diagnostics;
  auto matrix = matrix::load(file.shown, text, diagnostics);
  if (!matrix) {
    throw UserError("the pins cannot be put into {}, so nothing was written: {}", file.shown,
                    diagnostics.all().front().message);
  }
  const fs::path real = fs::canonical(file.path);
  const fs::perms mode = fs::status(real).permissions();
  write_file(real, text);
  fs::permissions(real, mode);
  for (const generate::Bump& bump : bumps) {
    log::info("adopted {}", bump.line());
  }
  return std::move(*matrix);
}

std::string to_json(const std::vector<Drift>& drifts) {
  Json files = Json::array();
  for (const Drift& drift : drifts) {
    files.push_back({{"name", drift.name}, {"was", generate::k_drifts(drift.kind)}});
  }
  return pretty({{"schema", 1}, {"files", files}});
}

}  // namespace

int execute(const Session& session, const GenerateOptions& options) {
  const MatrixFile file = session.matrix_file();
  matrix::Matrix matrix = session.load_matrix(file);
  const std::string source = file.in_workspace.value_or(file.path.filename());
  if (!file.in_workspace) {
    log::warning("{} is outside the repository; the workflows will look for it as {}", file.shown,
                 source);
  }
  if (const auto root = git::Repository::find_root(session.workspace());
      root && *root != session.workspace()) {
    log::warning(
        "these workflows will work only in a repository whose root is this project, not in {}",
        root->string());
  }
  if (!options.check && matrix.driver.kind == matrix::Driver::Kind::installed &&
      matrix.driver.runs_on.is_null()) {
    log::warning(
        "the plan and gate jobs run on GitHub's runners, which have no ci-driver; give `driver` a "
        "source, or a `runs-on`");
  }
  const fs::path folder = options.out.value_or(
      (session.workspace() / ".github/workflows").lexically_proximate(fs::current_path()));
  const auto find_drift = [&] {
    return generate::find_drift(
        generate::workflows(matrix, source), read_folder(folder),
        [&](const std::string& other) { return !fs::exists(session.workspace() / other); });
  };
  auto drifts = find_drift();
  auto bumps = generate::find_bumps(drifts);
  if (options.adopt_pins && !bumps.empty()) {
    matrix = adopt_pins(file, std::exchange(bumps, {}));
    drifts = find_drift();
  }

  std::string text = options.check ? "" : write_all_files(folder, drifts);
  for (const Drift& drift : options.check ? drifts : std::vector<Drift>()) {
    text += show_drift(folder, drift, session.painter(STDOUT_FILENO));
  }
  const bool has_drifted = !text.empty();
  if (!has_drifted) {
    text = fmt::format("{} up to date in {}\n", count_of(drifts.size(), "file"), folder.string());
  }
  session.print(session.options().json ? to_json(drifts) : text);
  if (!bumps.empty()) {
    Strings lines;
    std::ranges::transform(bumps, std::back_inserter(lines), &generate::Bump::line);
    log::warning(
        "pins come from {}; to keep those that the files {}put this in it:\nactions:\n  {}",
        file.shown, options.check ? "have, run `ci-driver generate --adopt-pins`, or " : "had, ",
        join(lines, "\n  "));
  }
  if (options.check && has_drifted) {
    log::write(log::Level::error,
               fmt::format("the workflows do not fit {}; run `ci-driver generate`", file.shown));
    return exit_with(ExitCode::failed);
  }
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
