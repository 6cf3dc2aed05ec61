#include "metrics.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/regex.hpp"
#include "ci_driver/base/unicode.hpp"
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

}  // namespace

results::Metric take_measure(const matrix::Measure& measure, const Trace& trace) {
  results::Metric metric{measure.name, trace.seconds, measure.unit, measure.min, measure.max};
  if (measure.from == matrix::Metric::From::size) {
    metric.value = size_of(measure, trace.folder);
  } else if (measure.from == matrix::Metric::From::output) {
    metric.value = last_number(measure, trace);
  }
  return metric;
}

}  // namespace ci_driver::run
