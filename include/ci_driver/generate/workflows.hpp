#pragma once

#include <string>
#include <vector>

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::generate {

inline constexpr std::string_view k_default_matrix = ".github/ci-driver.yaml";

/// GitHub's limit on the reusable workflows of one run.
inline constexpr std::size_t k_most_called_files = 50;

struct File {
  std::string name;
  std::string text;
};

/// The workflow files for a matrix that lies at `source` in its repository: the same bytes for the
/// same input. Throws a UserError if they would pass one of GitHub's limits.
[[nodiscard]] std::vector<File> workflows(const matrix::Matrix& matrix, const std::string& source);

/// The path of the matrix that `file` was generated from, by its first line. Returns nothing for a
/// file that was written by hand, or copied from a generated one.
[[nodiscard]] std::optional<std::string> source_of(const File& file);

}  // namespace ci_driver::generate
