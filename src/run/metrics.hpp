#pragma once

#include <map>
#include <string>
#include <vector>

#include "ci_driver/results/result.hpp"
#include "expected_files.hpp"
#include "task.hpp"
#include "trace.hpp"

namespace ci_driver::run {

/// An item's metric is called `NAME [ITEM]`.
[[nodiscard]] std::string metric_name_in_stage(const std::string& name, const std::string& item);

/// Takes the metrics of one try of a command. Make it before the command runs, so that it can tell
/// the command's files from an earlier run's.
class Meter {
public:
  Meter(const Task& task, const fs::path& workspace);

  /// Adds the metrics to `stage`, and fails it if one is past a limit or has regressed. Throws a
  /// UserError if one is missing.
  void judge(const Trace& trace, results::StageResult& stage) const;

private:
  [[nodiscard]] std::vector<results::Metric> take(const matrix::Measure& measure,
                                                  const Trace& trace) const;
  void add_level(results::Metric& metric) const;

  const Task& m_task;
  std::map<std::string, ExpectedFiles> m_files;  ///< By metric.
};

}  // namespace ci_driver::run
