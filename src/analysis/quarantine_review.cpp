#include "ci_driver/analysis/quarantine_review.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "ci_driver/base/json.hpp"
#include "ci_driver/results/quarantine.hpp"

namespace ci_driver::analysis {
namespace {

using Why = StaleQuarantine::Why;

constexpr Duration k_proposed_term = std::chrono::days(30);
/// A test that fails one run in ten has a chance of 4% of so many passes in a row.
constexpr std::size_t k_passes_for_release = 30;

const matrix::Platform* platform_of(const matrix::Matrix& matrix, const TestHealth& test) {
  const auto found = std::ranges::find_if(matrix.platforms, [&](const auto& platform) {
    return platform->name == test.id.cell.platform();
  });
  return found == matrix.platforms.end() ? nullptr : found->get();
}

bool covers(const Strings& patterns, const TestHealth& test) {
  return results::is_quarantined(
      patterns, {.name = test.id.name, .item = test.item, .plain_name = test.plain_name});
}

/// JSON's strings are YAML's too. A pattern cannot escape a `*`, so a `?` stands for it.
std::string entry_for(const TestHealth& test, double now) {
  return fmt::format(
      R"({{tests: [{}], platforms: [{}], reason: "flaky: {} of its last {}", until: {}}})",
      compact(replace_all(test.id.name, "*", "?")), compact(test.id.cell.platform()), test.flakes(),
      test.runs.size(), format_day(now + k_proposed_term.count()));
}

/// The tests that one entry of `quarantine` is for.
std::vector<const TestHealth*> tests_for(const matrix::QuarantineEntry& entry,
                                         const matrix::Matrix& matrix,
                                         const std::vector<TestHealth>& tests) {
  std::vector<const TestHealth*> found;
  for (const TestHealth& test : tests) {
    if (const matrix::Platform* platform = platform_of(matrix, test);
        platform && entry.is_for(*platform)) {
      found.push_back(&test);
    }
  }
  return found;
}

std::optional<Why> why_needless(const std::string& pattern,
                                const std::vector<const TestHealth*>& tests) {
  const Strings patterns{pattern};
  std::optional<Why> why = tests.empty() ? std::nullopt : std::optional(Why::unmatched);
  for (const TestHealth* test : tests) {
    if (!covers(patterns, *test)) {
      continue;
    }
    if (test->passes_in_a_row() < k_passes_for_release) {
      return std::nullopt;
    }
    why = Why::passing;
  }
  return why;
}

}  // namespace

QuarantineReview review_quarantine(const matrix::Matrix& matrix,
                                   const std::vector<TestHealth>& tests, bool all_cells,
                                   double now) {
  std::map<const matrix::Platform*, Strings> in_force;
  for (const auto& platform : matrix.platforms) {
    in_force[platform.get()] = quarantined_tests(matrix.quarantine, *platform, now);
  }
  QuarantineReview review;
  for (const TestHealth& test : tests) {
    const matrix::Platform* platform = platform_of(matrix, test);
    const bool is_quarantined = covers(in_force[platform], test);
    const bool needs_entry =
        platform && test.looks_flaky() && !is_quarantined && !test.is_retried_stage;
    review.is_quarantined.push_back(is_quarantined);
    review.entries.push_back(needs_entry ? entry_for(test, now) : "");
  }
  for (const matrix::QuarantineEntry& entry : matrix.quarantine) {
    const auto its_tests =
        all_cells ? tests_for(entry, matrix, tests) : std::vector<const TestHealth*>();
    for (const std::string& pattern : entry.tests) {
      if (const auto why =
              entry.has_expired(now) ? Why::expired : why_needless(pattern, its_tests)) {
        review.stale.push_back({*why, pattern, entry.span.where(), entry.until});
      }
    }
  }
  return review;
}

}  // namespace ci_driver::analysis
