#pragma once

#include <optional>
#include <string>

#include "ci_driver/expr/expression.hpp"

namespace ci_driver::matrix {

/// A job's result or one of its outputs, as an expression that GitHub evaluates names it.
struct NeedRead {
  std::string job;     ///< In lower case.
  std::string output;  ///< In lower case; empty for the result.

  /// Nothing unless the reference is `needs.JOB.result` or `needs.JOB.outputs.NAME`.
  [[nodiscard]] static std::optional<NeedRead> of(const expr::Reference& reference);

  /// What follows `needs.` in such a reference.
  [[nodiscard]] std::string key() const {
    return job + (output.empty() ? ".result" : ".outputs." + output);
  }

  bool operator==(const NeedRead&) const = default;
};

}  // namespace ci_driver::matrix
