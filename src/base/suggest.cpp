#include "ci_driver/base/suggest.hpp"

#include <numeric>

#include <fmt/core.h>

namespace ci_driver {
namespace {

/// Insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> two_back(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_back.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, replaced});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_back[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> closest(std::string_view given, const Strings& choices) {
  const std::string wanted = lower_ascii(given);
  const std::size_t limit = wanted.size() < 2 ? 0 : (wanted.size() + 2) / 3;
  std::optional<std::string> best;
  std::size_t best_distance = limit + 1;
  for (const std::string& choice : choices) {
    const std::string lower = lower_ascii(choice);
    std::size_t distance = edit_distance(wanted, lower);
    // `timeout-minutes` for `timeout`, `environment` for `env`.
    if (std::min(lower.size(), wanted.size()) >= 3 &&
        (wanted.starts_with(lower) || lower.starts_with(wanted))) {
      distance = std::min(distance, limit);
    }
    if (distance < best_distance) {
      best = choice;
      best_distance = distance;
    }
  }
  return best;
}

std::string suggest(std::string_view given, const Strings& choices) {
  if (choices.empty()) {
    return "there are none to choose from here";
  }
  const std::string listed = join_some(choices, 32);
  if (const auto near = closest(given, choices)) {
    return fmt::format("did you mean '{}'? Valid choices: {}", *near, listed);
  }
  return fmt::format("valid choices: {}", listed);
}

}  // namespace ci_driver
