#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ci_driver::results {

struct Benchmark {
  std::string name;
  double value = 0;  ///< The median of its repetitions. A time is in seconds.
};

/// Reads one `field` of each benchmark in Google Benchmark's JSON: `real_time`, `cpu_time` or a
/// counter. Only benchmarks that `pattern` matches are read, if it is not empty; it need not match
/// the arguments after a `/`. Throws a UserError that names `what` if one of them reports an error.
[[nodiscard]] std::vector<Benchmark> read_benchmarks(std::string_view bytes, std::string_view what,
                                                     const std::string& field,
                                                     const std::string& pattern);

}  // namespace ci_driver::results
