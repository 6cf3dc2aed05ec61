#pragma once

#include <string>
#include <vector>

#include "cell_paths.hpp"
#include "ci_driver/base/find_files.hpp"

namespace ci_driver::run {

/// Keeps the coverage reports of a cell's commands beside its result, as written and as JSON.
class CoverageFiles {
public:
  CoverageFiles(const matrix::Matrix& matrix, const matrix::Cell& cell, const CellPaths& paths);

  /// Reads the reports that a command wrote in `dir`, keeps them under the stem `name`, and lists
  /// them in `stage`. Throws a UserError for one that cannot be used.
  void keep(const std::vector<fs::path>& files, const fs::path& dir, const std::string& name,
            results::StageResult& stage) const;

private:
  const CellPaths& m_paths;
  Strings m_not_ours{"..", std::string(k_state_folder)};  ///< Folders that hold no source of ours.
  std::size_t m_builders = 0;  ///< How many of the cell's needs give it what they built.
};

}  // namespace ci_driver::run
