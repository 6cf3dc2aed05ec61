#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/names.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/core/cell_id.hpp"
#include "ci_driver/core/opened_paths.hpp"
#include "ci_driver/plan/declarations.hpp"

namespace ci_driver::report {

/// One change to the matrix. Patterns go at the end of their list, where nothing subtracts them.
struct MatrixEdit {
  enum class Kind {
    ignore,    ///< Add these patterns, which subtract, to `ignore`.
    area,      ///< Add them to `area`; if that is empty, to an area that the job is given for them.
    job_area,  ///< Add `area` to the job's `areas`.
    key,       ///< Add them to the cache's `key`.
    env,       ///< Name these files, which no pattern covers, in a variable of the job or cache.
  };

  Kind kind;
  std::string area = {};
  Strings patterns = {};
  bool is_in_last_place = false;  ///< The list subtracts, so it matters that they go at its end.
  bool is_area_new = false;

  bool operator==(const MatrixEdit&) const = default;
};
inline constexpr Names<MatrixEdit::Kind, 5> k_matrix_edits{
    {"ignore", "area", "job-area", "key", "env"}};

/// How to declare the files that a cell opened.
struct Advice {
  std::vector<MatrixEdit> edits = {};  ///< It takes all of them.
  Strings not_inputs = {};  ///< The patterns to list instead, if the files cannot matter.

  bool operator==(const Advice&) const = default;
};

[[nodiscard]] Advice advise(const plan::Declarations& declarations, const CellId& cell,
                            const OpenedPaths::Paths& files);

/// What is left of `opened` without what the patterns declare for the cell.
[[nodiscard]] OpenedPaths without_declared(const plan::Declarations& declarations,
                                           const CellId& cell, OpenedPaths opened);

/// A pattern as YAML that stands for it, in a list of either style.
[[nodiscard]] std::string as_yaml(std::string_view pattern);

}  // namespace ci_driver::report
