#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/app/project.hpp"
#include "ci_driver/history/history.hpp"
#include "ci_driver/plan/plan.hpp"
#include "ci_driver/results/timing.hpp"

namespace ci_driver::app {

/// Finds in this machine's history how long a plan's cells usually take. It reads nothing until it
/// is first asked. Any number of threads may ask it.
class UsualTimings {
public:
  /// The arguments must outlive this object.
  UsualTimings(const Project& project, const plan::Plan& plan) : m_project(project), m_plan(plan) {}

  /// The timing of the median one among the cell's latest whole attempts at the plan's tier. It
  /// prefers attempts from this machine, and then passes. Gives nothing if there is no such
  /// attempt, or the history cannot be read.
  [[nodiscard]] std::optional<results::Timing> of(const std::string& cell);

private:
  /// The attempts that may stand for the cell's next one, newest first.
  [[nodiscard]] std::vector<history::Attempt> comparable_attempts(const std::string& cell);
  [[nodiscard]] std::vector<history::RecordRef> records_of(const std::string& cell);
  void find_records();

  const Project& m_project;
  const plan::Plan& m_plan;
  std::mutex m_mutex;
  std::optional<history::History> m_history;
  std::map<std::string, std::vector<history::RecordRef>> m_records;
};

}  // namespace ci_driver::app
