#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include "ci_driver/base/strings.hpp"
#include "ci_driver/core/cell_id.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::plan {

/// The patterns by which a matrix says what its jobs read, as they are written. A plan carries
/// them, so that the gate can say where an undeclared file belongs.
struct Declarations {
  struct Job {
    std::optional<Strings> areas = {};  ///< Their names. Nothing if it reads the whole repository.
    std::optional<Strings> key = {};    ///< Only a cache has one.
    Strings not_inputs = {};
  };

  Strings ignore = {};
  std::map<std::string, Strings, std::less<>> areas = {};
  std::map<std::string, Job, std::less<>> jobs = {};  ///< By `job@platform`.
  Strings own_files = {};  ///< The matrix and its workflows, which no area or key covers.

  /// Null if the cell's job is unknown, as in a plan from an earlier version.
  [[nodiscard]] const Job* job_of(const CellId& cell) const;
};

/// The paths of the matrix, if it is in the repository, and of the workflows made from it.
[[nodiscard]] Strings own_files_of(const matrix::Matrix& matrix,
                                   const std::optional<std::string>& matrix_file);

[[nodiscard]] Declarations declarations_of(const matrix::Matrix& matrix,
                                           const std::optional<std::string>& matrix_file = {});

[[nodiscard]] nlohmann::ordered_json to_json(const Declarations& declarations);
/// Null gives no declarations.
[[nodiscard]] Declarations declarations_from_json(const nlohmann::ordered_json& json);

}  // namespace ci_driver::plan
