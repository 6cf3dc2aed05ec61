#include "metrics.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/regex.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/results/benchmark.hpp"
#include "ci_driver/results/log_lines.hpp"

namespace ci_driver::run {
namespace {

std::uintmax_t size_of_file(const fs::path& path) {
  return fs::is_regular_file(path) ? fs::file_size(path) : 0;
}

double size_of(const matrix::Measure& measure, const fs::path& folder) {
  std::uintmax_t total = 0;
  const auto paths = expand_path(folder, measure.subject);
  if (paths.empty()) {
    throw UserError("metric '{}': there is no file {}", measure.name, measure.subject);
  }
  for (const fs::path& path : paths) {
    total += size_of_file(path);
    if (fs::is_directory(path)) {
      for (const fs::path& file : expand_path(path, "**")) {
        total += size_of_file(file);
      }
    }
  }
  return static_cast<double>(total);
}

double last_number(const matrix::Measure& measure, const Trace& trace) {
  const Regex regex(measure.subject);
  std::optional<std::string> last;
  results::for_each_line(trace.log, trace.log_start, [&](std::string_view line) {
    if (auto found = regex.capture(line)) {
      last = std::move(found);
    }
  });
  if (!last) {
    throw UserError("metric '{}': no line of the output matches {}", measure.name, measure.subject);
  }
  if (const auto number = parse_decimal(trim(*last))) {
    return *number;
  }
  throw UserError("metric '{}': '{}' is not a number", measure.name,
                  printable(abbreviate(*last, 40)));
}

/// One metric for a `benchmark` that is named, and otherwise one for each in the files.
std::vector<results::Metric> benchmark_metrics(const matrix::Measure& measure,
                                               const ExpectedFiles& files,
                                               const results::Metric& blank) {
  constexpr std::size_t largest_file = 256 * k_mebibyte;
  constexpr std::string_view what = "the benchmark's JSON";
  const bool is_time = is_benchmark_time(measure.field);
  std::vector<results::Metric> metrics;
  for (const fs::path& file : files.written(what)) {
    for (const auto& [name, value] : results::read_benchmarks(
             read_input(file, what, largest_file), what, measure.field, measure.benchmark)) {
      results::Metric& metric = metrics.emplace_back(blank);
      metric.name += "/" + name;
      metric.value = is_time ? value / seconds_in_unit(measure.unit).value() : value;
    }
  }
  if (metrics.empty()) {
    throw UserError("metric '{}': {} has no benchmark{}", measure.name, measure.subject,
                    measure.benchmark.empty() ? "" : fmt::format(" '{}'", measure.benchmark));
  }
  if (!measure.benchmark.empty() && metrics.size() == 1) {
    metrics.front().name = measure.name;
  }
  return metrics;
}

}  // namespace

std::string metric_name_in_stage(const std::string& name, const std::string& item) {
  return item.empty() ? name : fmt::format("{} [{}]", name, item);
}

Meter::Meter(const Task& task, const fs::path& workspace) : m_task(task) {
  for (const matrix::Measure& measure : task.invocation.measures) {
    if (measure.from == matrix::Metric::From::benchmark) {
      m_files.try_emplace(measure.name, workspace, task.invocation.dir, Strings{measure.subject});
    }
  }
}

std::vector<results::Metric> Meter::take(const matrix::Measure& measure, const Trace& trace) const {
  results::Metric metric{measure.name, trace.seconds, measure.unit, measure.min, measure.max};
  metric.better = measure.better;
  metric.max_regression = measure.max_regression;
  if (measure.from == matrix::Metric::From::benchmark) {
    return benchmark_metrics(measure, m_files.at(measure.name), metric);
  }
  if (measure.from == matrix::Metric::From::size) {
    metric.value = size_of(measure, trace.folder);
  } else if (measure.from == matrix::Metric::From::output) {
    metric.value = last_number(measure, trace);
  }
  return {metric};
}

void Meter::add_level(results::Metric& metric) const {
  const StageTerms& terms = *m_task.terms;
  const auto level = terms.levels.find({terms.id, metric_name_in_stage(metric.name, m_task.label),
                                        metric.unit, describe_hardware(terms.devices)});
  if (level != terms.levels.end()) {
    metric.level = level->second;
  }
  metric.driver = terms.devices.empty() ? "" : terms.devices.front().driver;
}

void Meter::judge(const Trace& trace, results::StageResult& stage) const {
  for (const matrix::Measure& measure : m_task.invocation.measures) {
    for (results::Metric& metric : take(measure, trace)) {
      if (metric.max_regression) {
        add_level(metric);
      }
      if (!metric.is_within_limits()) {
        worsen(stage, results::Status::failed, metric.describe());
      }
      stage.metrics.push_back(std::move(metric));
    }
  }
}

}  // namespace ci_driver::run
