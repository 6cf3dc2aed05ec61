#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/matrix/stage.hpp"

namespace ci_driver::matrix {

/// GitHub allows 25 inputs, and each workflow has up to two of its own.
inline constexpr std::size_t k_most_params = 23;

/// An entry of `params`: an input of a manual run.
struct Param {
  std::string name;
  Span span;
  expr::Value fallback = "";  ///< Text, or a boolean.
  Strings options = {};
  std::string description = {};

  [[nodiscard]] bool is_boolean() const { return fallback.kind() == expr::Value::Kind::boolean; }
  [[nodiscard]] bool is_free_text() const { return options.empty() && !is_boolean(); }
  /// The values that it can have, as text. Empty for free text.
  [[nodiscard]] Strings choices() const {
    return is_boolean() ? Strings{"true", "false"} : options;
  }
};

/// One cron line of `nightly`. Its name is empty if `nightly` is no map.
struct Schedule {
  std::string name;
  std::string cron;
};

/// What started a run, as far as the matrix's expressions read it.
struct Trigger {
  StringMap params = {};  ///< Those that differ from their defaults.
  /// Empty unless a named schedule started the run. Nothing if it is unknown which one did.
  std::optional<std::string> schedule = "";
  expr::Value github = {};
  expr::Value pull_request = {};  ///< The context `pr`.

  [[nodiscard]] bool is_empty() const;
  /// The same for a pull request that is no draft, and has no title, description or label.
  [[nodiscard]] Trigger unedited() const;
  [[nodiscard]] Trigger ready_for_review() const;
};

/// The part of a pull request that can change without a push.
struct EditableParts {
  std::string title = {};
  std::string body = {};
  Strings labels = {};
  bool draft = false;
};

/// The context `pr`.
[[nodiscard]] expr::Value pull_request_value(const EditableParts& parts, const std::string& branch,
                                             bool is_from_fork);

/// Replaces those parts in `trigger`, wherever it has them.
void apply_edits(const EditableParts& parts, Trigger& trigger);

/// Checks the values that a user gave, and returns those that differ from their defaults. Throws a
/// UserError.
[[nodiscard]] StringMap choose_params(const std::vector<Param>& params, const StringMap& given);

/// The context `params`.
[[nodiscard]] expr::Value params_value(const std::vector<Param>& params, const StringMap& chosen);

/// The names of the schedules, each once.
[[nodiscard]] Strings schedule_names(const std::vector<Schedule>& schedules);

[[nodiscard]] bool is_cron(std::string_view text);

/// The members of GitHub's `github` that a matrix has too, besides `event`.
[[nodiscard]] Strings github_members();

}  // namespace ci_driver::matrix
