#pragma once

#include <string>
#include <vector>

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::matrix {

/// The names that an expression may use at some place in the file.
struct Scope {
  /// A context with the names that exist here. A list in it stands for a value whose members are
  /// not known.
  expr::Context shape;
  bool has_status = false;
  bool is_cache = false;
  std::string job = {};  ///< The name of the job that it is for, if it is for one.

  [[nodiscard]] Scope with(std::string_view name, expr::Value value) const;
  /// The same with only these contexts.
  [[nodiscard]] Scope only(const Strings& names) const;

  /// The same with only what every plan knows.
  [[nodiscard]] Scope when_planning() const;
  /// The same without the members of `github` that only a cell's run knows.
  [[nodiscard]] Scope with_planned_github() const;
  [[nodiscard]] Scope without_late_values() const;
  void check(const LocatedTemplate& text, Diagnostics& diagnostics) const;
};

/// Whether an expression in `text` uses `shard`.
[[nodiscard]] bool reads_shard(const LocatedTemplate& text);

/// An object with these members, each of this shape.
[[nodiscard]] expr::Value shape_of(const Strings& members, const expr::Value& member = {});
[[nodiscard]] expr::Value any_shape();

/// What a stage of any of `jobs` may use. A name that some of them lack is null on those.
[[nodiscard]] Scope stage_scope(const Matrix& matrix, const std::vector<const Job*>& jobs);

}  // namespace ci_driver::matrix
