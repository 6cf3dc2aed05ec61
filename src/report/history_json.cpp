#include "history_json.hpp"

#include <cmath>
#include <ranges>

namespace ci_driver::report {
namespace {

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json unless_empty(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json streak_to_json(const std::optional<analysis::Streak>& streak) {
  return streak ? Json{{"commit", unless_empty(streak->commit)},
                       {"runs", streak->runs},
                       {"or_earlier", streak->may_be_longer}}
                : Json();
}

/// A document with one long list, which has a line for each item and takes little memory.
std::string with_list(const char* key, std::size_t count, std::size_t most,
                      const std::function<Json(std::size_t)>& item, const Json& rest) {
  std::string text = fmt::format("{{\n  \"schema\": 1,\n  \"{}\": [", key);
  for (std::size_t i = 0; i < std::min(count, most); ++i) {
    text += (i == 0 ? "\n    " : ",\n    ") + compact(item(i));
  }
  text += "\n  ],\n";
  for (const auto& member : rest.items()) {
    text += fmt::format("  \"{}\": {},\n", member.key(), compact(member.value()));
  }
  return text + fmt::format("  \"more\": {}\n}}\n", count > most);
}

}  // namespace

Json test_to_json(const TestReport& report, std::size_t test) {
  const analysis::TestHealth& health = report.tests[test];
  return {{"name", health.id.name},
          {"cell", health.id.cell.text()},
          {"stage", health.id.stage},
          {"platform", health.id.cell.platform()},
          {"target", unless_empty(health.target)},
          {"state", analysis::k_test_states(health.state)},
          {"runs", health.runs.size()},
          {"failures", health.failures()},
          {"flakes", health.flakes()},
          {"outcomes", health.runs},
          {"seconds", std::round(health.seconds * 1000) / 1000},
          {"message", unless_empty(health.message)},
          {"failing_since", streak_to_json(health.streak)},
          {"failing_on_main_since", streak_to_json(health.streak_on_main)},
          {"quarantined", static_cast<bool>(report.quarantine.is_quarantined[test])},
          {"quarantine_entry", unless_empty(report.quarantine.entries[test])}};
}

Json stale_to_json(const TestReport& report) {
  Json list = Json::array();
  for (const auto& [why, pattern, place, until] : report.quarantine.stale) {
    list.push_back({{"pattern", pattern},
                    {"why", analysis::k_stale_quarantines(why)},
                    {"place", place},
                    {"until", until}});
  }
  return list;
}

std::optional<double> step_change(const analysis::Trend& trend, std::size_t plateau) {
  const double before = trend.plateaus.all[plateau - 1].value;
  return before == 0
             ? std::nullopt
             : std::optional(100 * (trend.plateaus.all[plateau].value - before) / std::abs(before));
}

std::optional<bool> is_step_worse(const analysis::Trend& trend, std::size_t plateau) {
  const bool rises = trend.plateaus.all[plateau].value > trend.plateaus.all[plateau - 1].value;
  return trend.better == Better::unknown ? std::nullopt
                                         : std::optional(rises == (trend.better == Better::lower));
}

Json trend_to_json(const analysis::Trend& trend) {
  Json steps = Json::array();
  const std::vector<analysis::Plateau>& plateaus = trend.plateaus.all;
  for (std::size_t i = 1; i < plateaus.size(); ++i) {
    const std::size_t first = plateaus[i].begin;
    steps.push_back({{"commit", unless_empty(trend.attempts[first]->commit)},
                     {"previous_commit", unless_empty(trend.attempts[first - 1]->commit)},
                     {"time", std::floor(trend.attempts[first]->started)},
                     {"from", plateaus[i - 1].value},
                     {"to", plateaus[i].value},
                     {"percent", or_null(step_change(trend, i))},
                     {"worse", or_null(is_step_worse(trend, i))},
                     {"driver", unless_empty(trend.driver_at(first))},
                     {"previous_driver", unless_empty(trend.driver_at(first - 1))}});
  }
  const std::vector<results::Device>& devices = trend.attempts.back()->devices;
  const Level level = trend.level();
  return {{"name", trend.id.name},
          {"cell", trend.cell},
          {"stage", trend.id.stage},
          {"unit", trend.id.unit},
          {"better", trend.better == Better::unknown ? Json() : Json(k_better(trend.better))},
          {"target", devices.empty() ? Json() : Json(devices.front().target)},
          {"hardware", unless_empty(trend.id.hardware)},
          {"driver", unless_empty(level.driver)},
          {"scope", trend.scope},
          {"schedule", unless_empty(trend.schedule)},
          {"params", unless_empty(trend.params)},
          {"measurements", trend.values.size()},
          {"latest", trend.values.back()},
          {"level", level.is_known() ? Json(level.value) : Json()},
          {"noise", level.is_known() ? Json(level.noise) : Json()},
          {"steps", std::move(steps)}};
}

Json machines_to_json(const std::vector<analysis::MachineHealth>& machines, std::size_t most) {
  Json list = Json::array();
  for (const analysis::MachineHealth& machine :
       machines | std::views::take(std::min(most, machines.size()))) {
    Json& json = list.emplace_back(Json{{"runner", machine.runner}});
    if (const auto& device = machine.device) {
      json.update({{"device", device->id},
                   {"uuid", device->uuid},
                   {"target", device->target},
                   {"driver", device->driver}});
    }
    json.update({{"platforms", machine.platforms},
                 {"attempts", machine.attempts},
                 {"faults", machine.faults},
                 {"failures", machine.failures},
                 {"passed_elsewhere", machine.passed_elsewhere},
                 {"queue_seconds", or_null(machine.queue_seconds)},
                 {"last_seen", std::floor(machine.last_seen)},
                 {"sick", machine.is_sick},
                 {"why_sick", machine.is_sick ? Json(describe_sickness(machine)) : Json()}});
  }
  return list;
}

std::string to_json(const TestReport& report, std::size_t most) {
  return with_list("tests", report.tests.size(), most,
                   [&](std::size_t i) { return test_to_json(report, i); },
                   {{"stale_quarantine", stale_to_json(report)}});
}

std::string to_json(const std::vector<analysis::Trend>& trends, std::size_t most) {
  return with_list(
      "metrics", trends.size(), most, [&](std::size_t i) { return trend_to_json(trends[i]); },
      Json::object());
}

std::string to_json(const analysis::RunnerHealth& machines, std::size_t most) {
  return pretty({{"schema", 1},
                 {"runners", machines_to_json(machines.runners, most)},
                 {"devices", machines_to_json(machines.devices, most)},
                 {"more", std::max(machines.runners.size(), machines.devices.size()) > most}});
}

}  // namespace ci_driver::report
