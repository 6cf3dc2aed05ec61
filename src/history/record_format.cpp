#include "record_format.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ci_driver/analysis/trends.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/results/test_id.hpp"
#include "ci_driver/store/entry.hpp"
#include "compression.hpp"

namespace ci_driver::history {
namespace {

using results::TestCase;

constexpr int k_record_schema = 1;
constexpr std::size_t k_longest_message = 1000;
constexpr std::size_t k_inputs_digits = 15;

Json header_of(const Attempt& attempt) {
  Json parts = Json::array();
  for (const auto& [kind, name, digest] : attempt.fingerprint.parts) {
    parts.push_back(Json::array({k_part_kinds(kind), name, digest}));
  }
  Json devices = Json::array();
  for (const auto& [id, target, name, uuid, pci, driver] : attempt.devices) {
    devices.push_back(Json::array({id, target, name, uuid, pci, driver}));
  }
  const results::TestCounts& tests = attempt.tests;
  Json header{{"schema", k_record_schema},
              {"cell", attempt.cell},
              {"status", results::k_statuses(attempt.status)},
              {"reason", abbreviate(attempt.reason, k_longest_message)},
              {"partial", text_or_null(attempt.partial)},
              {"is_pass", attempt.is_pass},
              {"fingerprint", attempt.fingerprint.digest},
              {"parts", std::move(parts)},
              {"why_not_reusable", abbreviate(attempt.why_not_reusable, k_longest_message)},
              {"commit", attempt.commit},
              {"run", attempt.run},
              {"run_attempt", attempt.run_attempt},
              {"tier", k_tiers(attempt.tier)},
              {"scope", attempt.scope},
              {"runner", attempt.runner},
              {"devices", std::move(devices)},
              {"started", attempt.started},
              {"seconds", attempt.seconds},
              {"tests", Json::array({tests.passed, tests.failed, tests.skipped, tests.flaky})}};
  if (attempt.has_carried_work) {
    header["reused"] = tests.reused;
  }
  put_if_set(header, "quarantined", tests.quarantined);
  put_if_set(header, "saved", attempt.seconds_saved);
  put_if_set(header, "spareable", attempt.seconds_spareable);
  put_if_set(header, "job_fingerprint", attempt.job_fingerprint);
  if (const auto& [of_tests, of_cells] = attempt.miss_rate;
      attempt.miss_rate != results::MissRate()) {
    header["misses"] =
        Json::array({of_tests.would_reuse, of_tests.missed, of_cells.would_reuse, of_cells.missed});
  }
  return header;
}

Attempt attempt_from(const Json& header) {
  const Json& tests = header.at("tests");
  Attempt attempt{.cell = header.at("cell"),
                  .status = results::k_statuses.require(text_at(header, "status"), "status"),
                  .reason = header.at("reason"),
                  .partial = optional_text(header.at("partial")),
                  .is_pass = header.at("is_pass"),
                  .fingerprint = {.digest = header.at("fingerprint")},
                  .why_not_reusable = header.value("why_not_reusable", ""),
                  .commit = header.at("commit"),
                  .run = header.at("run"),
                  .run_attempt = header.at("run_attempt"),
                  .tier = k_tiers.require(text_at(header, "tier"), "tier"),
                  .scope = header.at("scope"),
                  .runner = header.at("runner"),
                  .started = header.at("started"),
                  .seconds = header.at("seconds"),
                  .tests = {tests.at(0), tests.at(1), tests.at(2), tests.at(3),
                            header.value("reused", std::size_t{0}),
                            header.value("quarantined", std::size_t{0})},
                  .has_carried_work = header.contains("reused"),
                  .seconds_saved = header.value("saved", 0.0),
                  .seconds_spareable = header.value("spareable", 0.0),
                  .job_fingerprint = header.value("job_fingerprint", "")};
  if (const Json& misses = json_at(header, "misses"); !misses.is_null()) {
    attempt.miss_rate = {{misses.at(0), misses.at(1)}, {misses.at(2), misses.at(3)}};
  }
  for (const Json& part : header.at("parts")) {
    attempt.fingerprint.parts.push_back(
        {k_part_kinds.require(part.at(0).get<std::string>(), "part"), part.at(1), part.at(2)});
  }
  for (const Json& device : header.at("devices")) {
    attempt.devices.push_back(
        {device.at(0), device.at(1), device.at(2), device.at(3), device.at(4), device.at(5)});
  }
  return attempt;
}

/// Adds `json` to `blobs`, and gives its name.
std::string add_blob(const Json& json, Blobs& blobs) {
  std::string bytes = compact(json);
  std::string name = sha256(bytes).substr(0, 32);
  blobs.emplace(name, std::move(bytes));
  return name;
}

bool always_passed(const TestCase& test) {
  return test.outcome == results::Outcome::passed &&
         std::ranges::all_of(test.earlier_tries, [](const results::Try& earlier) {
           return earlier.outcome == results::Outcome::passed;
         });
}

/// The time of each try of a test that always passed; just the number if it had one try.
Json milliseconds_of(const TestCase& test) {
  Json tries = Json::array();
  for (const results::Try& earlier : test.earlier_tries) {
    tries.push_back(std::llround(earlier.seconds * 1000));
  }
  tries.push_back(std::llround(test.seconds * 1000));
  return tries.size() == 1 ? tries.front() : tries;
}

TestCase passing_test(std::string name, const Json& milliseconds) {
  TestCase test{.name = std::move(name)};
  for (const Json& time : milliseconds) {  // A number is a range of itself.
    test.earlier_tries.push_back({results::Outcome::passed, time.get<double>() / 1000, ""});
  }
  if (!test.earlier_tries.empty()) {
    test.seconds = test.earlier_tries.back().seconds;
    test.earlier_tries.pop_back();
  }
  return test;
}

/// Takes the tests that always passed out of the stage, and gives their names and times.
Json take_passing_tests(results::StageResult& stage, Blobs& blobs) {
  // Sorted, the list of names is the same however the tests were dealt to workers.
  std::ranges::sort(stage.cases, {}, &TestCase::name);
  Json names = Json::array();
  Json milliseconds = Json::array();
  std::string would_be_reused;  // A digit for each test.
  for (const TestCase& test : stage.cases) {
    if (always_passed(test)) {
      names.push_back(test.name);
      milliseconds.push_back(milliseconds_of(test));
      would_be_reused += test.would_be_reused ? '1' : '0';
    }
  }
  std::erase_if(stage.cases, always_passed);
  if (names.empty()) {
    return nullptr;
  }
  Json passing{{"names", add_blob(names, blobs)}, {"milliseconds", std::move(milliseconds)}};
  if (contains(would_be_reused, "1")) {
    passing["would_be_reused"] = would_be_reused;
  }
  return passing;
}

void put_back_passing_tests(const Json& names, const Json& passing, results::StageResult& stage) {
  const Json& milliseconds = passing.at("milliseconds");
  const std::string would_be_reused = text_at(passing, "would_be_reused");
  for (std::size_t i = 0; i < names.size(); ++i) {
    stage.cases.push_back(passing_test(names.at(i), milliseconds.at(i)));
    stage.cases.back().would_be_reused = i < would_be_reused.size() && would_be_reused[i] == '1';
  }
  std::ranges::sort(stage.cases, {}, &TestCase::name);
}

/// Drops what this attempt did not run or measure, and what means something only beside the
/// result's folder. Shortens long messages.
void trim_stage(results::StageResult& stage) {
  std::erase_if(stage.cases, [](const TestCase& test) { return test.is_carried; });
  std::erase_if(stage.metrics, [](const results::Metric& metric) { return metric.is_carried; });
  stage.log.clear();
  stage.coverage.clear();
  stage.shares.clear();
  for (TestCase& test : stage.cases) {
    test.log.clear();
    test.message = abbreviate(test.message, k_longest_message);
    for (results::Try& earlier : test.earlier_tries) {
      earlier.message = abbreviate(earlier.message, k_longest_message);
    }
  }
}

/// Hands the record's body to `read`, and turns what either throws into `store::Damaged`.
auto read_body(std::string_view bytes, const auto& read) {
  try {
    Json body = parse_json(decompress(bytes.substr(bytes.find('\n') + 1)), "the record");
    return read(body);
  } catch (const UserError& error) {
    throw store::Damaged("{}", error.what());
  } catch (const Json::exception& error) {
    throw store::Damaged("{}", error.what());
  }
}

/// The result without what is in blobs.
results::Result result_in(Json& body) {
  if (Json& packages = body.at("result").at("packages"); packages.is_string()) {
    packages = Json::array();
  }
  return results::result_from_json(compact(body.at("result")), "its result");
}

}  // namespace

std::string encode_record(const Attempt& attempt, results::Result result, Blobs& blobs) {
  Json passing = Json::array();
  for (results::StageResult& stage : result.stages) {
    passing.push_back(take_passing_tests(stage, blobs));
    trim_stage(stage);
  }
  std::ranges::for_each(result.supplies, trim_stage);
  result.outputs.clear();
  result.durations.clear();
  result.observation.reset();  // It may be long, and is much the same in each attempt.

  Json body{{"result", parse_json(to_json(result), "the result")}, {"passing", std::move(passing)}};
  if (Json& packages = body["result"]["packages"]; !packages.empty()) {
    packages = add_blob(packages, blobs);
  }
  return compact(header_of(attempt)) + "\n" + compress(compact(body));
}

Attempt decode_header(std::string_view bytes) {
  try {
    const Json header = parse_json(bytes.substr(0, bytes.find('\n')), "its first line");
    if (header.at("schema").get<int>() > k_record_schema) {
      throw store::TooNew("a later version of ci-driver wrote it");
    }
    return attempt_from(header);
  } catch (const UserError& error) {
    throw store::Damaged("it is damaged: {}", error.what());
  } catch (const Json::exception& error) {
    throw store::Damaged("it is damaged: {}", error.what());
  }
}

results::Result decode_result(std::string_view bytes,
                              const std::function<std::string(const std::string&)>& read_blob) {
  const auto json_in = [&](const Json& blob) { return parse_json(read_blob(blob), "a blob"); };
  return read_body(bytes, [&](Json& body) {
    if (Json& packages = body.at("result").at("packages"); packages.is_string()) {
      packages = json_in(packages);
    }
    results::Result result = result_in(body);
    for (std::size_t i = 0; i < result.stages.size(); ++i) {
      if (const Json& passing = body.at("passing").at(i); !passing.is_null()) {
        put_back_passing_tests(json_in(passing.at("names")), passing, result.stages[i]);
      }
    }
    return result;
  });
}

analysis::AttemptSummary summarize(const Attempt& attempt, std::string_view bytes) {
  const results::Result result = read_body(bytes, result_in);
  // The variables that a local run inherits are inputs too, although no fingerprint covers them.
  const auto environment =
      std::ranges::find(attempt.fingerprint.parts, PartKind::environment, &FingerprintPart::kind);
  const auto with_environment = [&](const std::string& digest) {
    const std::string_view variables =
        environment == attempt.fingerprint.parts.end() ? std::string_view() : environment->digest;
    return digest.empty()
               ? ""
               : sha256(fmt::format("{} {}", digest, variables)).substr(0, k_inputs_digits);
  };
  analysis::AttemptSummary summary{
      .status = attempt.status,
      .is_partial = attempt.partial.has_value(),
      .has_carried_work = attempt.has_carried_work,
      .commit = attempt.commit,
      .run = attempt.run,
      .run_attempt = attempt.run_attempt,
      .schedule = analysis::describe_schedule(attempt.tier, result.schedule),
      .params = analysis::describe_params(result.params),
      .tier = attempt.tier,
      .inputs = with_environment(attempt.job_fingerprint.empty() ? attempt.fingerprint.digest
                                                                 : attempt.job_fingerprint),
      .second_key = with_environment(result.key),
      .runner = attempt.runner,
      .devices = attempt.devices,
      .started = attempt.started,
      .seconds = attempt.seconds,
      .gpu_wait = result.gpu_wait,
      .seconds_saved = attempt.seconds_saved,
      .seconds_spareable = attempt.seconds_spareable,
      .tests = attempt.tests.ran(),
      .miss_rate = attempt.miss_rate};
  const Strings ids = results::stage_ids(result.stages);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    for (const results::Metric& metric : result.stages[i].metrics) {
      summary.readings.push_back({ids[i], metric.name, metric.unit, metric.better, metric.value});
    }
  }
  return summary;
}

std::vector<analysis::StageTests> decode_tests(std::string_view bytes,
                                               const NamesInBlob& names_in_blob) {
  return read_body(bytes, [&](Json& body) {
    results::Result result = result_in(body);
    const Strings ids = results::stage_ids(result.stages);
    std::vector<analysis::StageTests> stages;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      results::StageResult& from = result.stages[i];
      analysis::StageTests& stage =
          stages.emplace_back(analysis::StageTests{ids[i], from.name, from.status});
      stage.others = std::move(from.cases);
      const Json& passing = body.at("passing").at(i);
      if (passing.is_null()) {
        continue;
      }
      stage.passing = names_in_blob(passing.at("names"));
      for (const Json& tries : passing.at("milliseconds")) {
        stage.seconds.push_back(
            (tries.is_array() ? tries.at(tries.size() - 1) : tries).get<float>() / 1000);
      }
      stage.seconds.resize(stage.passing->size());
    }
    return stages;
  });
}

}  // namespace ci_driver::history
