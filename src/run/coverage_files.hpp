#pragma once

#include "cell_setup.hpp"

namespace ci_driver::run {

/// Reads the coverage reports that a command wrote in `dir`, and keeps them beside the result under
/// the stem `name`. Throws a UserError for one that cannot be used.
void keep_coverage(const CellSetup& setup, const std::vector<fs::path>& files, const fs::path& dir,
                   const std::string& name, results::StageResult& stage);

}  // namespace ci_driver::run
