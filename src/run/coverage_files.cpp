#include "coverage_files.hpp"

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/results/coverage.hpp"
#include "moved_sources.hpp"

namespace ci_driver::run {
namespace {

/// Reads the part of a report that is about the project's own files, by their paths from the root.
class CoverageReader {
public:
  /// The command that wrote `report` ran in `dir`.
  CoverageReader(const CellSetup& setup, fs::path report, fs::path dir)
      : m_setup(setup),
        m_root(fs::canonical(setup.settings.workspace)),
        m_report(std::move(report)),
        m_dir(std::move(dir)) {
    for (const auto& job : setup.run.matrix.jobs) {
      if (job->is_cache()) {
        add_unique(m_not_ours, job->cache().path.value);
      }
    }
  }

  results::Coverage read() {
    const std::string what = "the coverage file " + m_report.filename().string();
    results::Coverage coverage =
        results::read_coverage(read_input(m_report, "the coverage file", 1024 * k_mebibyte), what,
                               std::bind_front(&CoverageReader::locate, this));
    bring_home(coverage);
    if (coverage.empty()) {
      throw UserError("{} measures no file of the workspace{}", what,
                      m_stranger.empty() ? "" : ", only such as " + printable(m_stranger));
    }
    return coverage;
  }

private:
  /// The path of `file` from the root, if it is the project's.
  [[nodiscard]] std::optional<std::string> own_path(const fs::path& file) const {
    std::error_code missing;
    // `build/../a.c` is `a.c`, even where the folder that it was compiled in is gone.
    const fs::path found = fs::exists(file, missing) ? file : file.lexically_normal();
    fs::path path = fs::canonical(found, missing).lexically_relative(m_root);
    const auto holds_it = [&](const std::string& folder) {
      return matrix::paths_overlap(folder, path);
    };
    if (missing || std::ranges::any_of(m_not_ours, holds_it)) {
      return std::nullopt;
    }
    return path;
  }

  [[nodiscard]] std::optional<std::string> find_below(const fs::path& base,
                                                      const Strings& candidates) const {
    std::optional<std::string> found;
    for (const std::string& candidate : candidates) {
      if (found && &candidate == &candidates.back()) {
        break;
      }
      const auto path = own_path(base / candidate);
      if (found && path && found != path) {
        throw UserError("'{}' may be {} or {}; write LCOV, or measure from one source folder",
                        printable(candidates.back()), printable(*found), printable(*path));
      }
      found = path ? path : found;
    }
    return found;
  }

  /// A `results::Locator`. What a need may have compiled elsewhere keeps its absolute name for now.
  std::optional<std::string> locate(const Strings& candidates) {
    for (const fs::path& base : {m_dir, m_root, m_report.parent_path()}) {
      if (auto path = find_below(base, candidates)) {
        return path;
      }
    }
    m_stranger = candidates.front();
    if (builders() == 0 || !m_stranger.starts_with('/')) {
      return std::nullopt;
    }
    return m_foreign.emplace_back(fs::path(m_stranger).lexically_normal());
  }

  void bring_home(results::Coverage& coverage) const {
    const StringMap moved = find_moved_sources(m_foreign, m_root, builders());
    for (const std::string& name : m_foreign) {
      auto entry = coverage.extract(name);
      const auto path = moved.contains(name) ? own_path(m_root / moved.at(name)) : std::nullopt;
      if (entry && path) {
        coverage[*path].merge(std::move(entry.mapped()));
      }
    }
  }

  /// How many of the cell's needs hand it what they built.
  [[nodiscard]] std::size_t builders() const {
    return static_cast<std::size_t>(std::ranges::count_if(
        m_setup.cell.needs(),
        [&](std::size_t need) { return !m_setup.run.matrix.cells[need].outputs.empty(); }));
  }

  const CellSetup& m_setup;
  fs::path m_root;
  fs::path m_report;
  fs::path m_dir;
  Strings m_not_ours{"..", std::string(k_state_folder)};  ///< And the caches.
  Strings m_foreign;
  std::string m_stranger;  ///< An example, for a message.
};

}  // namespace

void keep_coverage(const CellSetup& setup, const std::vector<fs::path>& files, const fs::path& dir,
                   const std::string& name, results::StageResult& stage) {
  for (const fs::path& file : files) {
    const std::string stem = fmt::format("{}.coverage-{}", name, stage.coverage.size() + 1);
    write_file(setup.folder / (stem + ".json"), to_json(CoverageReader(setup, file, dir).read()));
    fs::copy_file(file, setup.folder / (stem + ".original" + file.extension().string()),
                  fs::copy_options::overwrite_existing);
    stage.coverage.push_back(stem + ".json");
  }
}

}  // namespace ci_driver::run
