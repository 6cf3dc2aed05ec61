#pragma once

#include "ci_driver/base/regex.hpp"
#include "steps.hpp"

namespace ci_driver::importer {

/// What an action does: see templates/importer/actions.yaml.
struct Role {
  enum class Kind { script, need, fetch, upload, tool, unknown };

  Kind kind;
  std::optional<Regex> tools = {};
  std::optional<Regex> sets = {};  ///< The variables that it may set for later steps.
  bool is_known = false;           ///< It is one of GitHub's own, or its tools are listed.
};

[[nodiscard]] Role role_of(const Node& step);

/// Gives each step its part, so that the scripts are one run of stages. An action between scripts
/// moves out of their way if it has nothing to do with them. Otherwise those scripts go along to
/// `setup` or `after`. Throws an Inexact if too many would.
void arrange(const Job& job, Steps& steps);

}  // namespace ci_driver::importer
