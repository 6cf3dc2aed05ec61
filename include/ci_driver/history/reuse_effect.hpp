#pragma once

#include <optional>
#include <string>

#include "ci_driver/results/result.hpp"

namespace ci_driver::history {

/// What a result does to later plans for the same fingerprint.
struct ReuseEffect {
  enum class Kind {
    pass,     ///< They may reuse it.
    failure,  ///< It voids the earlier passes.
    none,
  };

  Kind kind = Kind::none;
  /// Set if the result is a clean pass that does not count: "it ran without the secret TOKEN".
  std::optional<std::string> why_not_reusable = {};
};

/// What happened around a cell's run that its result does not show.
struct RunCircumstances {
  /// The check of the machine was left out, and the cell may need another one.
  bool may_be_on_wrong_machine = false;
  Strings missing_secrets = {};
  Strings failed_needs = {};
  Strings narrowed_needs = {};  ///< The needs that ran only in part.
  bool fingerprint_changed = false;
  std::optional<std::string> rewritten_input = {};  ///< A file that was written while it ran.
  /// A metric that `max-regression` could not judge. A later run may have a level for it.
  std::optional<std::string> unjudged_metric = {};
};

/// Whether the whole cell passed, with no failure on the way.
[[nodiscard]] bool is_clean_pass(const results::Result& result);

/// Decides what a result means for reuse. A fault or a cancellation says nothing about the change,
/// but whatever failed before it does. Except for `may_be_on_wrong_machine`, the circumstances
/// matter only for a clean pass.
[[nodiscard]] ReuseEffect reuse_effect(const results::Result& result,
                                       const RunCircumstances& circumstances);

/// Why a pass in these circumstances says nothing of its inputs, if it does not.
[[nodiscard]] std::optional<std::string> why_not_reusable(const RunCircumstances& circumstances);

}  // namespace ci_driver::history
