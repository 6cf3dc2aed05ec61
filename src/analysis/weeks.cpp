#include "ci_driver/analysis/weeks.hpp"

#include <cmath>
#include <map>
#include <set>

#include "ci_driver/base/statistics.hpp"

namespace ci_driver::analysis {
namespace {

constexpr double k_day = 86400;
constexpr double k_week = 7 * k_day;
constexpr double k_first_monday = 4 * k_day;  ///< 1970 began on a Thursday.

/// What a whole, passing attempt of each cell costs.
std::map<std::string_view, double> usual_gpu_seconds(const Summaries& attempts) {
  std::map<std::string_view, std::vector<double>> times;
  for (const AttemptSummary& attempt : attempts) {
    if (attempt.is_evidence() && attempt.status == results::Status::passed) {
      times[attempt.cell].push_back(
          attempt.gpu_seconds() +
          (attempt.seconds_saved * static_cast<double>(attempt.devices.size())));
    }
  }
  std::map<std::string_view, double> usual;
  for (auto& [cell, all] : times) {
    usual[cell] = median(std::move(all));
  }
  return usual;
}

}  // namespace

std::vector<Week> add_up_weeks(const Summaries& attempts, const RunRecords& runs) {
  std::map<long, Week> by_number;
  const auto week_of = [&](double time) -> Week& {
    return by_number[std::lround(std::floor((time - k_first_monday) / k_week))];
  };
  for (const AttemptSummary& attempt : attempts) {
    const auto gpus = static_cast<double>(attempt.devices.size());
    Week& week = week_of(attempt.started);
    ++week.attempts;
    week.spent += attempt.gpu_seconds();
    week.saved += attempt.seconds_saved * gpus;
    week.spareable += attempt.seconds_spareable * gpus;
    week.miss_rate += attempt.miss_rate;
  }
  std::map<std::string_view, double> usual = usual_gpu_seconds(attempts);
  std::set<std::uint64_t> counted;  // Each re-run of a gate makes another record.
  for (const RunRecord& run : runs) {
    if (run.run == 0 || counted.insert(run.run).second) {
      for (const std::string& cell : run.spared) {
        week_of(run.time).saved += usual[cell];
      }
    }
  }
  std::vector<Week> weeks;
  if (!by_number.empty()) {
    // A record from a wrong clock must not make a table of centuries.
    constexpr long most_weeks = 530;
    const long last = by_number.rbegin()->first;
    for (long number = std::max(by_number.begin()->first, last - most_weeks); number <= last;
         ++number) {
      weeks.emplace_back(by_number[number]).start =
          k_first_monday + (static_cast<double>(number) * k_week);
    }
  }
  return weeks;
}

}  // namespace ci_driver::analysis
