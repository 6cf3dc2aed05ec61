#pragma once

#include "ci_driver/importer/importer.hpp"

namespace ci_driver::starter {

using importer::Repository;

struct Starter {
  std::string id;
  std::string text;
  Strings findings;              ///< What was found in the repository, to tell the user.
  bool has_placeholder = false;  ///< No build or tests were found, so its one stage is a guess.
};

/// Writes a first matrix for the repository, with comments that explain it.
[[nodiscard]] Starter write_matrix(const Repository& repository);

}  // namespace ci_driver::starter
