#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "ci_driver/base/names.hpp"

// What earlier runs lead one to expect of a cell. A plan carries it, so that no GPU runner reads
// the history, and all shards of a run go by the same numbers.
namespace ci_driver {

/// The usual milliseconds of a stage's tests, by `duration_key`.
using TestDurations = std::map<std::string, std::uint32_t, std::less<>>;
/// Those of a sharded job, by stage id. With the tests that are collected, they decide the shards.
using Durations = std::map<std::string, TestDurations, std::less<>>;

/// A short digest of a test's name. templates/plugins/ci_driver_journal.py makes the same.
[[nodiscard]] std::string duration_key(std::string_view test);

/// Which way a metric improves. If that is `unknown`, a move either way may be a regression.
enum class Better { lower, higher, unknown };
inline constexpr Names<Better, 2> k_better{{"lower", "higher"}};

/// Whether a field of Google Benchmark's JSON is a time, and so has a unit to convert.
[[nodiscard]] inline bool is_benchmark_time(std::string_view field) {
  return field == "real_time" || field == "cpu_time";
}

/// It takes this many measurements to make a level, and for a step to count as lasting.
inline constexpr std::size_t k_measurements_for_a_level = 5;

/// Where a metric has stood since its last lasting step.
struct Level {
  double value = 0;
  double noise = 0;         ///< How far from `value` a measurement may lie by chance.
  std::size_t count = 0;    ///< The measurements that it rests on.
  std::string since = {};   ///< The commit of the first of them.
  std::string driver = {};  ///< Of the last.

  [[nodiscard]] bool is_known() const { return count >= k_measurements_for_a_level; }
};

/// What measurements of a cell must have in common to be compared.
struct MetricId {
  std::string stage;
  std::string name;
  std::string unit;
  std::string hardware;  ///< From `results::describe_hardware`.

  auto operator<=>(const MetricId&) const = default;
};

using Levels = std::map<MetricId, Level>;

struct Expectations {
  std::map<std::string, Durations, std::less<>> durations = {};  ///< By cell, without its shard.
  std::map<std::string, Levels, std::less<>> levels = {};        ///< By cell.

  [[nodiscard]] bool is_empty() const { return durations.empty() && levels.empty(); }
  /// These two are empty for a cell of which nothing is known.
  [[nodiscard]] const Durations& durations_of(std::string_view cell) const;
  [[nodiscard]] const Levels& levels_of(std::string_view cell) const;
};

[[nodiscard]] nlohmann::ordered_json to_json(const Level& level);
[[nodiscard]] Level level_from_json(const nlohmann::ordered_json& json);
[[nodiscard]] nlohmann::ordered_json to_json(const Durations& durations);
[[nodiscard]] Durations durations_from_json(const nlohmann::ordered_json& json);
[[nodiscard]] nlohmann::ordered_json to_json(const Expectations& expectations);
[[nodiscard]] Expectations expectations_from_json(const nlohmann::ordered_json& json);

}  // namespace ci_driver
