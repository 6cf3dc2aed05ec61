#include "ci_driver/results/savings.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "ci_driver/base/number.hpp"

namespace ci_driver::results {
namespace {

/// An item's time includes that of its tests, so they are not counted again.
double carried_seconds(const StageResult& stage) {
  std::set<std::string_view> carried;
  for (const TestCase& test : stage.cases) {
    if (test.is_carried) {
      carried.insert(test.own_name());
    }
  }
  double seconds = 0;
  for (const TestCase& test : stage.cases) {
    if (test.is_carried && (test.item == test.own_name() || !carried.contains(test.item))) {
      seconds += test.seconds;
    }
  }
  return seconds;
}

std::string describe_misses(const Misses& misses, std::string_view noun) {
  std::string text = fmt::format("{} of {}", misses.missed, count_of(misses.would_reuse, noun));
  if (misses.missed == 0) {
    return text;
  }
  const double share = static_cast<double>(misses.missed) / static_cast<double>(misses.would_reuse);
  return fmt::format("{} ({}%)", text, format_decimal(100 * share, {100}));
}

}  // namespace

bool has_carried_work(const Result& result) {
  return result.cutoff || std::ranges::any_of(result.stages, [](const StageResult& stage) {
           return std::ranges::any_of(stage.cases, &TestCase::is_carried);
         });
}

double seconds_saved(const Result& result) {
  if (result.cutoff) {
    return result.cutoff->seconds_saved;
  }
  double seconds = 0;
  for (const StageResult& stage : result.stages) {
    seconds += carried_seconds(stage);
  }
  return seconds;
}

bool has_partial_coverage(const Result& result) {
  return std::ranges::any_of(result.stages, [](const StageResult& stage) {
    return has(stage.not_measured, k_coverage_measure);
  });
}

MissRate& MissRate::operator+=(const MissRate& other) {
  tests += other.tests;
  cells += other.cells;
  return *this;
}

std::string MissRate::describe() const {
  Strings parts;
  if (tests.would_reuse > 0) {
    parts.push_back(describe_misses(tests, "test"));
  }
  if (cells.would_reuse > 0) {
    parts.push_back(describe_misses(cells, "cell"));
  }
  return join(parts, " and ");
}

MissRate miss_rate_of(const Result& result) {
  MissRate rate;
  for (const StageResult& stage : result.stages) {
    rate.tests.add(stage.cases);
  }
  if (result.would_be_cut_off && result.status <= Status::failed) {
    rate.cells.add(result.status == Status::failed);
  }
  return rate;
}

double seconds_spareable(const Result& result) {
  const double whole = result.seconds - result.gpu_wait;
  double seconds = 0;
  for (const StageResult& stage : result.stages) {
    for (const TestCase& test : stage.cases) {
      seconds += test.would_be_reused ? test.seconds : 0;
    }
  }
  return result.would_be_cut_off ? whole : std::min(seconds, whole);  // Tests may overlap.
}

}  // namespace ci_driver::results
