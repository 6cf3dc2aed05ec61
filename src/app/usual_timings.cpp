#include "ci_driver/app/usual_timings.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>

#include "ci_driver/app/history.hpp"
#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/log.hpp"

namespace ci_driver::app {
namespace {

/// Reruns of single tests are attempts too, so the last whole one may lie far back.
constexpr std::size_t k_attempts_searched = 100;
constexpr std::size_t k_attempts_compared = 5;

bool is_whole_attempt(const history::Attempt& attempt) {
  return !attempt.partial && !attempt.has_carried_work &&
         (attempt.status == results::Status::passed || attempt.status == results::Status::failed);
}

/// A cache that was restored has no stages, and a failure skips those after it.
bool reached_last_stage(const results::Result& result) {
  const auto& stages = result.stages;
  const auto failure =
      std::ranges::find(stages, results::Status::failed, &results::StageResult::status);
  const bool is_cut_short =
      failure == stages.end() || std::ranges::count(failure, stages.end(), results::Status::skipped,
                                                    &results::StageResult::status) > 0;
  return !stages.empty() && (result.status == results::Status::passed || !is_cut_short);
}

/// Orders the attempts by their time: the median, then the longer ones, then the shorter ones.
void put_median_first(std::vector<history::Attempt>& attempts) {
  std::ranges::sort(attempts, {}, &history::Attempt::seconds);
  std::ranges::rotate(attempts, attempts.begin() + (std::ssize(attempts) - 1) / 2);
}

}  // namespace

std::optional<results::Timing> UsualTimings::of(const std::string& cell) {
  try {
    std::vector<history::Attempt> attempts = comparable_attempts(cell);
    put_median_first(attempts);
    // Part of a result may have to come from a remote, and the cell waits for this.
    const Deadline deadline(std::chrono::seconds(1), "it takes too long");
    for (const history::Attempt& attempt : attempts) {
      if (const results::Result result = m_history->read_result(attempt);
          reached_last_stage(result)) {
        return timing_of(result);
      }
    }
  } catch (const std::runtime_error& error) {
    log::debug("the usual time of {} is unknown: {}", cell, error.what());
  } catch (const Interrupted& interrupted) {
    log::debug("the usual time of {} is unknown: {}", cell, interrupted.what());
  }
  return std::nullopt;
}

std::vector<history::Attempt> UsualTimings::comparable_attempts(const std::string& cell) {
  std::vector<history::Attempt> attempts;
  for (const history::RecordRef& record : records_of(cell)) {
    auto attempt = m_history->read(record);
    if (attempt && is_whole_attempt(*attempt) && attempt->tier == m_plan.tier) {
      attempts.push_back(std::move(*attempt));
    }
  }
  prefer(attempts, [&](const history::Attempt& attempt) {
    return attempt.runner == m_project.context().runner;
  });
  prefer(attempts,
         [](const history::Attempt& attempt) { return attempt.status == results::Status::passed; });
  attempts.resize(std::min(attempts.size(), k_attempts_compared));
  return attempts;
}

std::vector<history::RecordRef> UsualTimings::records_of(const std::string& cell) {
  const std::scoped_lock lock(m_mutex);
  if (!m_history) {
    find_records();
  }
  return m_records[cell];
}

/// The index is asked about all cells at once, so that its lock is not held through the run.
void UsualTimings::find_records() {
  const history::Sources sources = history_sources(m_project);
  m_history.emplace(sources);
  history::History index(sources);
  index.update_offline();
  for (const plan::PlannedCell& cell : m_plan.cells) {
    m_records[cell.id] = index.latest(Strings{cell.id}, k_attempts_searched);
  }
}

}  // namespace ci_driver::app
