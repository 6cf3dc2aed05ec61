#pragma once

#include "ci_driver/results/coverage.hpp"

namespace ci_driver::results {

/// Receives one file of a report. The marks may be unsorted and repeated. See `Locator` for the
/// candidates.
using FileSink = std::function<void(const Strings& candidates, FileCoverage marks)>;

// Both throw a UserError that says what is wrong, but not in which file.
void read_lcov(std::string_view text, const FileSink& sink);
void read_cobertura(std::string_view xml, const FileSink& sink);

/// Whether an execution count is above zero. It is not parsed as a number, since tools write counts
/// that exceed 64 bits, decimals, and `-`.
[[nodiscard]] inline bool is_some(std::string_view count) {
  const auto* const digit = std::ranges::find_if(
      count, [](char c) { return (c >= '1' && c <= '9') || c == 'e' || c == 'E'; });
  return digit != count.end() && is_digit(*digit) && !count.starts_with('-');
}

}  // namespace ci_driver::results
