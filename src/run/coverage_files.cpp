#include "coverage_files.hpp"

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/results/coverage.hpp"

namespace ci_driver::run {
namespace {

/// The one of `candidates` that is a file of the workspace at `root`: see `results::Locator`.
std::optional<std::string> find_measured_file(const Strings& candidates, const fs::path& base,
                                              const fs::path& root) {
  std::optional<std::string> found;
  for (const std::string& candidate : candidates) {
    if (found && &candidate == &candidates.back()) {
      break;
    }
    std::error_code missing;
    const fs::path path = fs::canonical(base / candidate, missing).lexically_relative(root);
    if (missing || *path.begin() == ".." || *path.begin() == k_state_folder) {
      continue;
    }
    if (found && *found != path.native()) {
      throw Mistake("'{}' may be {} or {}; write LCOV, or measure from one source folder",
                    printable(candidates.back()), printable(*found), printable(path.native()));
    }
    found = path.native();
  }
  return found;
}

/// The part of a report that is about the workspace's own files, by their paths from its root. The
/// command that wrote it ran in `dir`.
results::Coverage read_coverage(const fs::path& report, const fs::path& dir,
                                const fs::path& workspace) {
  const fs::path root = fs::canonical(workspace);
  std::string stranger;
  const auto locate = [&](const Strings& candidates) -> std::optional<std::string> {
    for (const fs::path& base : {dir, workspace, report.parent_path()}) {
      if (auto path = find_measured_file(candidates, base, root)) {
        return path;
      }
    }
    stranger = candidates.front();
    return std::nullopt;
  };
  const std::string what = "the coverage file " + report.filename().string();
  results::Coverage coverage = results::read_coverage(
      read_input(report, "the coverage file", 1024 * k_mebibyte), what, locate);
  if (coverage.empty()) {
    throw Mistake("{} measures no file of the workspace{}", what,
                  stranger.empty() ? "" : ", only such as " + printable(stranger));
  }
  return coverage;
}

}  // namespace

void keep_coverage(const CellSetup& setup, const std::vector<fs::path>& files, const fs::path& dir,
                   const std::string& name, results::Stage& stage) {
  for (const fs::path& file : files) {
    const std::string stem = fmt::format("{}.coverage-{}", name, stage.coverage.size() + 1);
    write_file(setup.folder / (stem + ".json"),
               to_json(read_coverage(file, dir, setup.settings.workspace)));
    fs::copy_file(file, setup.folder / (stem + ".original" + file.extension().string()),
                  fs::copy_options::overwrite_existing);
    stage.coverage.push_back(stem + ".json");
  }
}

}  // namespace ci_driver::run
