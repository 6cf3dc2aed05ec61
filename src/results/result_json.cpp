#include <cmath>

#include "ci_driver/base/json.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::results {
namespace {

constexpr int k_result_schema = 1;

double to_milliseconds(double seconds) {
  return std::round(seconds * 1000) / 1000;
}

template <typename T>
Json list_to_json(const std::vector<T>& items, Json (*convert)(const T&)) {
  Json list = Json::array();
  std::ranges::transform(items, std::back_inserter(list), convert);
  return list;
}

template <typename T>
std::vector<T> list_from_json(const Json& json, const char* key, T (*convert)(const Json&)) {
  std::vector<T> items;
  items.reserve(json_at(json, key).size());
  std::ranges::transform(json_at(json, key), std::back_inserter(items), convert);
  return items;
}

Json try_to_json(const Try& one) {
  Json json{{"outcome", k_outcomes(one.outcome)}, {"seconds", to_milliseconds(one.seconds)}};
  put_if_set(json, "message", one.message);
  return json;
}

Try try_from_json(const Json& json) {
  return {k_outcomes.require(json.value("outcome", ""), "outcome"), json.value("seconds", 0.0),
          json.value("message", "")};
}

Json case_to_json(const TestCase& test) {
  Json json = Json::object();
  json["name"] = test.name;
  json["outcome"] = k_outcomes(test.outcome);
  json["seconds"] = to_milliseconds(test.seconds);
  put_if_set(json, "message", test.message);
  put_if_set(json, "log", test.log);
  put_if_set(json, "file", test.file);
  put_if_set(json, "line", test.line);
  put_if_set(json, "item", test.item);
  put_if_set(json, "plain_name", test.plain_name);
  put_if_set(json, "carried", test.is_carried);
  put_if_set(json, "would_be_reused", test.would_be_reused);
  if (test.skip != Skip::on_purpose) {
    json["skip"] = k_skips(test.skip);
  }
  if (!test.earlier_tries.empty()) {
    json["earlier_tries"] = list_to_json(test.earlier_tries, try_to_json);
  }
  return json;
}

TestCase case_from_json(const Json& json) {
  return {.name = json.value("name", ""),
          .outcome = k_outcomes.require(json.value("outcome", ""), "outcome"),
          .seconds = json.value("seconds", 0.0),
          .message = json.value("message", ""),
          .log = json.value("log", ""),
          .file = json.value("file", ""),
          .line = json.value("line", std::size_t{0}),
          .skip = k_skips.parse(json.value("skip", "")).value_or(Skip::on_purpose),
          .earlier_tries = list_from_json(json, "earlier_tries", try_from_json),
          .item = json.value("item", ""),
          .plain_name = json.value("plain_name", ""),
          .is_carried = json.value("carried", false),
          .would_be_reused = json.value("would_be_reused", false)};
}

Json share_to_json(const Share& share) {
  return {{"item", share.item},           {"shards", share.shards},
          {"min_tests", share.min_tests}, {"ran", share.ran},
          {"skipped", share.skipped},     {"collection", share.collection},
          {"collected", share.collected}, {"dealt", share.dealt}};
}

Share share_from_json(const Json& json) {
  return {.item = json.at("item"),
          .shards = json.at("shards"),
          .min_tests = json.at("min_tests"),
          .ran = json.at("ran"),
          .skipped = json.at("skipped"),
          .collection = json.at("collection"),
          .collected = json.at("collected"),
          .dealt = json.at("dealt")};
}

Json metric_to_json(const Metric& metric) {
  const auto limit = [](std::optional<double> number) { return number ? Json(*number) : Json(); };
  Json json{{"name", metric.name},
            {"value", metric.value},
            {"unit", metric.unit},
            {"min", limit(metric.min)},
            {"max", limit(metric.max)}};
  put_if_set(json, "carried", metric.is_carried);
  if (metric.better != Better::unknown) {
    json["better"] = k_better(metric.better);
  }
  if (metric.max_regression) {
    json["max_regression"] = *metric.max_regression;
    json["level"] = to_json(metric.level);
    json["driver"] = metric.driver;
  }
  return json;
}

Metric metric_from_json(const Json& json) {
  const auto limit = [&](const char* key) {
    const Json& number = json_at(json, key);
    return number.is_number() ? std::optional(number.get<double>()) : std::nullopt;
  };
  return {json.value("name", ""),
          json.at("value").get<double>(),
          json.value("unit", ""),
          limit("min"),
          limit("max"),
          json.value("carried", false),
          k_better.parse(json.value("better", "")).value_or(Better::unknown),
          limit("max_regression"),
          json.contains("level") ? level_from_json(json.at("level")) : Level(),
          json.value("driver", "")};
}

Json stage_to_json(const StageResult& stage) {
  Json json{{"name", stage.name},
            {"status", k_statuses(stage.status)},
            {"reason", stage.reason},
            {"seconds", to_milliseconds(stage.seconds)}};
  put_if_set(json, "started", to_milliseconds(stage.started));
  put_if_set(json, "allow_failure", stage.allow_failure);
  put_if_set(json, "attempts", stage.attempts);
  put_if_set(json, "log", stage.log);
  put_if_set(json, "gpu_trouble", stage.gpu_error);
  put_if_set(json, "first_error", stage.first_error);
  put_if_set(json, "coverage", stage.coverage);
  put_if_set(json, "not_measured", stage.not_measured);
  Misses misses;
  misses.add(stage.cases);
  if (misses.would_reuse > 0) {
    json["would_reuse"] = misses.would_reuse;
    json["missed"] = misses.missed;
  }
  json["metrics"] = list_to_json(stage.metrics, metric_to_json);
  json["cases"] = list_to_json(stage.cases, case_to_json);
  if (!stage.shares.empty()) {
    json["shares"] = list_to_json(stage.shares, share_to_json);
  }
  return json;
}

StageResult stage_from_json(const Json& json) {
  return {.name = json.value("name", ""),
          .status = k_statuses.require(json.value("status", ""), "status"),
          .reason = text_at(json, "reason"),
          .seconds = json.value("seconds", 0.0),
          .started = json.value("started", 0.0),
          .allow_failure = json.value("allow_failure", false),
          .attempts = json.value("attempts", std::size_t{0}),
          .log = json.value("log", ""),
          .gpu_error = json.value("gpu_trouble", ""),
          .first_error = json.value("first_error", ""),
          .cases = list_from_json(json, "cases", case_from_json),
          .metrics = list_from_json(json, "metrics", metric_from_json),
          .coverage = json.value("coverage", Strings()),
          .shares = list_from_json(json, "shares", share_from_json),
          .not_measured = json.value("not_measured", Strings())};
}

Json package_to_json(const Package& package) {
  return {{"name", package.name}, {"version", package.version}, {"sha256", package.sha256}};
}

Package package_from_json(const Json& json) {
  return {text_at(json, "name"), text_at(json, "version"), text_at(json, "sha256")};
}

Json device_to_json(const Device& device) {
  return {{"id", device.id},     {"target", device.target}, {"name", device.name},
          {"uuid", device.uuid}, {"pci", device.pci},       {"driver", device.driver}};
}

Device device_from_json(const Json& json) {
  return {text_at(json, "id"),   text_at(json, "target"), text_at(json, "name"),
          text_at(json, "uuid"), text_at(json, "pci"),    text_at(json, "driver")};
}

std::optional<Cutoff> cutoff_from_json(const Json& json) {
  if (json.is_null()) {
    return std::nullopt;
  }
  return Cutoff{json.at("run"), json.at("seconds_saved")};
}

std::optional<Unreproducible> unreproducible_from_json(const Json& json) {
  if (json.is_null()) {
    return std::nullopt;
  }
  return Unreproducible{json.at("file"), json.at("count")};
}

/// The two lists are null unless they are complete. What was seen all the same is in `seen`.
void put_observation(Json& json, const std::optional<Observation>& observation) {
  const bool is_complete = observation && observation->gap.empty();
  json.update(is_complete ? to_json(observation->opened)
                          : Json{{"undeclared", nullptr}, {"listed", nullptr}});
  if (!observation) {
    return;
  }
  Json& details = json["observation"] = Json::object();
  if (!is_complete) {
    details = {{"gap", observation->gap}, {"seen", to_json(observation->opened)}};
  }
  put_if_set(details, "clean_checkout", observation->is_checkout_clean);
  if (observation->shards > 1) {
    details["shards"] = observation->shards;
  }
  put_if_set(details, "fingerprint", observation->fingerprint);
  put_if_set(details, "digest", observation->digest);
}

std::optional<Observation> observation_from_json(const Json& result) {
  const Json& details = json_at(result, "observation");
  if (details.is_null()) {
    return std::nullopt;
  }
  const std::string gap = text_at(details, "gap");
  return Observation{.opened = opened_paths_from_json(gap.empty() ? result : details.at("seen")),
                     .gap = gap,
                     .is_checkout_clean = details.value("clean_checkout", false),
                     .shards = details.value("shards", std::size_t{1}),
                     .fingerprint = text_at(details, "fingerprint"),
                     .digest = text_at(details, "digest")};
}

}  // namespace

Json to_json(const TestCounts& tests) {
  return {{"passed", tests.passed}, {"failed", tests.failed}, {"skipped", tests.skipped},
          {"flaky", tests.flaky},   {"reused", tests.reused}, {"quarantined", tests.quarantined}};
}

std::string to_json(const Result& result) {
  Json json{{"schema", k_result_schema},
            {"cell", result.cell},
            {"status", k_statuses(result.status)},
            {"reason", result.reason},
            {"fingerprint", text_or_null(result.fingerprint)},
            {"partial", text_or_null(result.partial)},
            {"tier", k_tiers(result.tier)},
            {"attempt", result.attempt},
            {"started", result.started},
            {"seconds", to_milliseconds(result.seconds)},
            {"host", result.host},
            {"devices", list_to_json(result.devices, device_to_json)},
            {"packages", list_to_json(result.packages, package_to_json)},
            {"reproduce", result.reproduce},
            {"outputs", result.outputs},
            {"tests", to_json(result.tests)},
            {"supplies", list_to_json(result.supplies, stage_to_json)}};
  put_if_set(json, "runner", result.runner);
  put_if_set(json, "gpu_wait", to_milliseconds(result.gpu_wait));
  put_if_set(json, "schedule", result.schedule);
  put_if_set(json, "params", result.params);
  put_if_set(json, "outputs_digest", result.outputs_digest);
  put_if_set(json, "needs", result.needs);
  put_if_set(json, "key", result.key);
  if (result.cutoff) {
    json["cutoff"] = {{"run", result.cutoff->run},
                      {"seconds_saved", to_milliseconds(result.cutoff->seconds_saved)}};
  }
  put_if_set(json, "would_be_cut_off", result.would_be_cut_off);
  if (result.unreproducible) {
    json["unreproducible"] = {{"file", result.unreproducible->file},
                              {"count", result.unreproducible->count}};
  }
  put_observation(json, result.observation);
  if (!result.durations.empty()) {
    json["durations"] = ci_driver::to_json(result.durations);
  }
  json["stages"] = list_to_json(result.stages, stage_to_json);
  return pretty(json);
}

Result result_from_json(std::string_view bytes, std::string_view what) {
  return read_versioned(bytes, k_result_schema, what, [](const Json& json) {
    const Json tests = json.value("tests", Json::object());
    const auto count = [&](const char* key) { return tests.value(key, std::size_t{0}); };
    return Result{.cell = json.at("cell").get<std::string>(),
                  .status = k_statuses.require(text_at(json, "status"), "status"),
                  .reason = text_at(json, "reason"),
                  .fingerprint = optional_text(json_at(json, "fingerprint")),
                  .partial = optional_text(json_at(json, "partial")),
                  .attempt = json.value("attempt", std::size_t{1}),
                  .started = json.value("started", 0.0),
                  .seconds = json.value("seconds", 0.0),
                  .host = text_at(json, "host"),
                  .devices = list_from_json(json, "devices", device_from_json),
                  .packages = list_from_json(json, "packages", package_from_json),
                  .supplies = list_from_json(json, "supplies", stage_from_json),
                  .stages = list_from_json(json, "stages", stage_from_json),
                  .outputs = json.value("outputs", Json::object()).get<StringMap>(),
                  .reproduce = text_at(json, "reproduce"),
                  .tests = {count("passed"), count("failed"), count("skipped"), count("flaky"),
                            count("reused"), count("quarantined")},
                  .outputs_digest = text_at(json, "outputs_digest"),
                  .needs = json.value("needs", Json::object()).get<StringMap>(),
                  .tier = k_tiers.parse(text_at(json, "tier")).value_or(Tier::presubmit),
                  .schedule = text_at(json, "schedule"),
                  .params = json.value("params", Json::object()).get<StringMap>(),
                  .key = text_at(json, "key"),
                  .cutoff = cutoff_from_json(json_at(json, "cutoff")),
                  .would_be_cut_off = json.value("would_be_cut_off", false),
                  .unreproducible = unreproducible_from_json(json_at(json, "unreproducible")),
                  .observation = observation_from_json(json),
                  .runner = text_at(json, "runner"),
                  .gpu_wait = json.value("gpu_wait", 0.0),
                  .durations = durations_from_json(json_at(json, "durations"))};
  });
}

}  // namespace ci_driver::results
