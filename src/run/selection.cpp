#include "ci_driver/run/selection.hpp"

#include <algorithm>

namespace ci_driver::run {

std::optional<std::string> Selection::why_partial() const {
  return is_partial() ? std::optional("it ran with --stage") : std::nullopt;
}

bool Selection::includes_step(const Strings& names) const {
  const auto matches = [&](const std::string& pattern) {
    return matches_wildcard(pattern, join(names, " / ")) ||
           std::ranges::any_of(
               names, [&](const std::string& name) { return matches_wildcard(pattern, name); });
  };
  return stages.empty() || std::ranges::any_of(stages, matches);
}

Strings Selection::as_options() const {
  Strings options;
  for (const std::string& stage : stages) {
    options.insert(options.end(), {"--stage", stage});
  }
  return options;
}

}  // namespace ci_driver::run
