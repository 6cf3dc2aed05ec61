#include "ci_driver/results/benchmark.hpp"

#include <map>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/base/statistics.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/core/expectations.hpp"
#include "ci_driver/results/test_pattern.hpp"

namespace ci_driver::results {
namespace {

/// Google Benchmark writes these words, which are not JSON, for a counter that was always zero.
std::string with_nulls(std::string_view bytes) {
  std::string text(bytes);
  for (const char* word : {"NaN", "-NaN", "Infinity", "-Infinity"}) {
    text = replace_all(text, fmt::format("\": {}", word), "\": null");
  }
  return text;
}

double value_in(const Json& row, const std::string& field, const std::string& name) {
  const auto value = row.find(field);
  if (value == row.end() || !value->is_number()) {
    throw UserError("{} has no number for '{}'", printable(name), field);
  }
  if (!is_benchmark_time(field)) {
    return value->get<double>();
  }
  const auto unit = seconds_in_unit(text_at(row, "time_unit"));
  if (!unit) {
    throw UserError("{} has no known 'time_unit'", printable(name));
  }
  return value->get<double>() * *unit;
}

/// With `--benchmark_report_aggregates_only`, a benchmark has its median and no repetitions.
struct Rows {
  std::vector<double> repetitions;
  std::optional<double> median;
};

}  // namespace

std::vector<Benchmark> read_benchmarks(std::string_view bytes, std::string_view what,
                                       const std::string& field, const std::string& pattern) {
  const Json json = parse_json(with_nulls(bytes), what);
  if (!json_at(json, "benchmarks").is_array()) {
    throw UserError("{} has no list of 'benchmarks'", what);
  }
  std::map<std::string, Rows> found;
  for (const Json& row : json.at("benchmarks")) {
    const std::string name = text_at(row, row.contains("run_name") ? "run_name" : "name");
    if (!pattern.empty() && !matches_test(pattern, name) && !matches_test(pattern + "/*", name)) {
      continue;
    }
    if (json_at(row, "error_occurred") == true) {
      throw UserError("{} failed: {}", printable(name), printable(text_at(row, "error_message")));
    }
    if (json_at(row, "skipped") == true) {
      continue;
    }
    if (text_at(row, "run_type") != "aggregate") {
      found[name].repetitions.push_back(value_in(row, field, name));
    } else if (text_at(row, "aggregate_name") == "median") {
      found[name].median = value_in(row, field, name);
    }
  }
  std::vector<Benchmark> benchmarks;
  benchmarks.reserve(found.size());
  for (auto& [name, rows] : found) {
    benchmarks.push_back({name, rows.median ? *rows.median : median(std::move(rows.repetitions))});
  }
  return benchmarks;
}

}  // namespace ci_driver::results
