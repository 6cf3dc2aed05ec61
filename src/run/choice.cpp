#include "ci_driver/run/choice.hpp"

#include <unordered_set>

#include "ci_driver/results/test_pattern.hpp"

namespace ci_driver::run {

Strings not_found(const std::vector<SoughtTest>& sought,
                  const std::vector<const results::Result*>& results) {
  std::unordered_set<std::string_view> found;
  for (const results::Result* result : results) {
    for (const results::StageResult& stage : result->stages) {
      found.insert(stage.matched.begin(), stage.matched.end());
      for (const results::TestCase& test : stage.cases) {
        found.insert({test.name, test.own_name()});
      }
    }
  }
  const auto is_found = [&](const std::string& name) { return found.contains(name); };
  Strings missing;
  for (const auto& [text, own_names] : sought) {
    const std::string reported = results::as_reported(text);
    const auto matches = [&reported](std::string_view name) {
      return results::matches_test(reported, name);
    };
    if (!is_found(text) && !is_found(reported) && std::ranges::none_of(own_names, is_found) &&
        !(results::has_test_wildcard(text) && std::ranges::any_of(found, matches))) {
      missing.push_back(text);
    }
  }
  return missing;
}

}  // namespace ci_driver::run
