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
  CoverageReader(const fs::path& workspace, const Strings& not_ours, std::size_t builders,
                 fs::path report, fs::path dir)
      : m_root(fs::canonical(workspace)),
        m_not_ours(not_ours),
        m_builders(builders),
        m_report(std::move(report)),
        m_dir(std::move(dir)) {}

  results::Coverage read() {
    const std::string what = "the coverage file " + m_report.filename().string();
    results::Coverage coverage =
        results::read_coverage(read_input(m_report, "the coverage file", 1024 * k_mebibyte), what,
                               std::bind_front(&CoverageReader::locate, this));
    map_moved_sources(coverage);
    if (coverage.empty()) {
      throw UserError("{} measures no file of the workspace{}", what,
                      m_example.empty() ? "" : ", only such as " + printable(m_example));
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
    m_example = candidates.front();
    if (m_builders == 0 || !m_example.starts_with('/')) {
      return std::nullopt;
    }
    return m_foreign.emplace_back(fs::path(m_example).lexically_normal());
  }

  void map_moved_sources(results::Coverage& coverage) const {
    const StringMap moved = find_moved_sources(m_foreign, m_root, m_builders);
    for (const std::string& name : m_foreign) {
      auto entry = coverage.extract(name);
      const auto path = moved.contains(name) ? own_path(m_root / moved.at(name)) : std::nullopt;
      if (entry && path) {
        coverage[*path].merge(std::move(entry.mapped()));
      }
    }
  }

  fs::path m_root;
  const Strings& m_not_ours;
  std::size_t m_builders;
  fs::path m_report;
  fs::path m_dir;
  Strings m_foreign;
  std::string m_example;  ///< A file from outside the workspace, for a message.
};

}  // namespace

CoverageFiles::CoverageFiles(const matrix::Matrix& matrix, const matrix::Cell& cell,
                             const CellPaths& paths)
    : m_paths(paths) {
  for (const auto& job : matrix.jobs) {
    if (job->is_cache()) {
      add_unique(m_not_ours, job->cache().path.value);
    }
  }
  for (const std::size_t need : cell.needs()) {
    if (!matrix.cells[need].outputs.empty()) {
      ++m_builders;
    }
  }
}

void CoverageFiles::keep(const std::vector<fs::path>& files, const fs::path& dir,
                         const std::string& name, results::StageResult& stage) const {
  for (const fs::path& file : files) {
    const std::string stem = fmt::format("{}.coverage-{}", name, stage.coverage.size() + 1);
    CoverageReader reader(m_paths.workspace, m_not_ours, m_builders, file, dir);
    write_file(m_paths.result / (stem + ".json"), to_json(reader.read()));
    fs::copy_file(file, m_paths.result / (stem + ".original" + file.extension().string()),
                  fs::copy_options::overwrite_existing);
    stage.coverage.push_back(stem + ".json");
  }
}

}  // namespace ci_driver::run
