#include "ci_driver/core/expectations.hpp"

#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/core/cell_id.hpp"

namespace ci_driver {

std::string duration_key(std::string_view test) {
  constexpr std::size_t digits = 10;
  return sha256(test).substr(0, digits);
}

const Durations& Expectations::durations_of(std::string_view cell) const {
  static const Durations k_none;
  const auto found = durations.find(CellId::parse(cell).unsharded().text());
  return found == durations.end() ? k_none : found->second;
}

const Levels& Expectations::levels_of(std::string_view cell) const {
  static const Levels k_none;
  const auto found = levels.find(cell);
  return found == levels.end() ? k_none : found->second;
}

Json to_json(const Level& level) {
  return {{"value", level.value},
          {"noise", level.noise},
          {"measurements", level.count},
          {"since", level.since},
          {"driver", level.driver}};
}

Level level_from_json(const Json& json) {
  return {json.at("value"), json.at("noise"), json.at("measurements"), json.at("since"),
          json.at("driver")};
}

// A stage's durations are one text, `KEY:MILLISECONDS KEY:MILLISECONDS`, since there may be
// 100,000.
Json to_json(const Durations& durations) {
  Json json = Json::object();
  for (const auto& [stage, tests] : durations) {
    std::string text;
    for (const auto& [key, milliseconds] : tests) {
      text += fmt::format("{}{}:{}", text.empty() ? "" : " ", key, milliseconds);
    }
    json[stage] = std::move(text);
  }
  return json;
}

Durations durations_from_json(const Json& json) {
  Durations durations;
  for (const auto& stage : json.items()) {
    TestDurations& tests = durations[stage.key()];
    for (const std::string& entry : words(stage.value().get<std::string>())) {
      const std::size_t colon = entry.find(':');
      tests.emplace_hint(tests.end(), entry.substr(0, colon),
                         parse_unsigned(entry.substr(colon + 1)).value());
    }
  }
  return durations;
}

Json to_json(const Expectations& expectations) {
  Json json{{"durations", Json::object()}, {"levels", Json::array()}};
  for (const auto& [job, durations] : expectations.durations) {
    json["durations"][job] = to_json(durations);
  }
  for (const auto& [cell, levels] : expectations.levels) {
    for (const auto& [id, level] : levels) {
      json["levels"].push_back({{"cell", cell},
                                {"stage", id.stage},
                                {"name", id.name},
                                {"unit", id.unit},
                                {"hardware", id.hardware},
                                {"level", to_json(level)}});
    }
  }
  return json;
}

Expectations expectations_from_json(const Json& json) {
  Expectations expectations;
  for (const auto& job : json_at(json, "durations").items()) {
    expectations.durations[job.key()] = durations_from_json(job.value());
  }
  for (const Json& entry : json_at(json, "levels")) {
    const MetricId id{entry.at("stage"), entry.at("name"), entry.at("unit"), entry.at("hardware")};
    expectations.levels[text_at(entry, "cell")][id] = level_from_json(entry.at("level"));
  }
  return expectations;
}

}  // namespace ci_driver
