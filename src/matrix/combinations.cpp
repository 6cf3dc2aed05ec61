#include "combinations.hpp"

#include <utility>

namespace ci_driver::matrix {
namespace {

bool is_excluded(const Job& job, const AxisValues& values) {
  StringMap texts;
  for (const auto& [axis, value] : values) {
    texts[axis] = value.text();
  }
  return std::ranges::any_of(job.excluded(), [&](const StringMap& exclusion) {
    return std::ranges::includes(texts, exclusion);
  });
}

auto find_value(auto& values, const std::string& name) {
  return std::ranges::find_if(
      values, [&](const auto& entry) { return expr::same_name(entry.first, name); });
}

/// Adds `included` to a combination of the axes, unless it would change the value of an axis. What
/// an earlier entry added may be changed.
bool extend(Combination& combination, const AxisValues& included) {
  AxisValues& values = combination.values;
  const auto axes = std::span(values).first(combination.naming);
  if (std::ranges::any_of(included, [&](const auto& entry) {
        const auto axis = find_value(axes, entry.first);
        return axis != axes.end() && axis->second.text() != entry.second.text();
      })) {
    return false;
  }
  for (const auto& [name, value] : included) {
    if (const auto known = find_value(values, name); known == values.end()) {
      values.emplace_back(name, value);
    } else if (std::cmp_greater_equal(known - values.begin(), combination.naming)) {
      known->second = value;
    }
  }
  return true;
}

/// Its id has its axes and its `name`. Without a `name`, it has all its values.
Combination new_combination(const Job& job, const Located<AxisValues>& included) {
  Strings first = names_of(job.axes());
  add_unique(first, "name");
  Combination combination{.values = {}, .origin = &included.span};
  for (const std::string& name : first) {
    if (const auto found = find_value(included.value, name); found != included.value.end()) {
      combination.values.push_back(*found);
    }
  }
  combination.naming = combination.values.size();
  const bool has_name = find_value(combination.values, "name") != combination.values.end();
  std::ignore = extend(combination, included.value);
  combination.naming = has_name ? combination.naming : combination.values.size();
  return combination;
}

}  // namespace

std::optional<std::vector<Combination>> combinations(const Job& job) {
  std::vector<Combination> all(job.axes().empty() && !job.included().empty() ? 0 : 1);
  for (const Named<expr::Array>& axis : job.axes()) {
    if (all.size() * axis.value.size() > k_most_cells) {
      return std::nullopt;
    }
    for (const Combination& start : std::exchange(all, {})) {
      for (const expr::Value& value : axis.value) {
        all.emplace_back(start).values.emplace_back(axis.name, value);
        ++all.back().naming;
      }
    }
  }
  std::erase_if(all, [&](const Combination& one) { return is_excluded(job, one.values); });

  const std::size_t of_axes = all.size();
  for (const Located<AxisValues>& included : job.included()) {
    bool fits = false;
    for (Combination& combination : std::span(all).first(of_axes)) {
      fits |= extend(combination, included.value);
    }
    if (!fits) {
      all.push_back(new_combination(job, included));
    }
  }
  return all;
}

}  // namespace ci_driver::matrix
