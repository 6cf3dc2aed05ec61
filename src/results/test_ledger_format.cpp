#include <unordered_map>
#include <utility>

#include "ci_driver/base/json.hpp"
#include "ci_driver/results/test_ledger.hpp"

// A ledger has a JSON object on each line, so that a large one is never held as one tree. Lines of
// `inputs` are numbered from 0, and passes refer to them by number.
namespace ci_driver::results {
namespace {

constexpr int k_ledger_schema = 1;
constexpr std::string_view k_ledger = "the ledger of tests";
constexpr Names<TestPass::Kind, 4> k_pass_kinds{
    {"passed", "skipped", "expected-failure", "absent"}};

class LedgerWriter {
public:
  std::string write(const TestLedger& ledger) && {
    add_line({{"schema", k_ledger_schema},
              {"void_until", ledger.void_until},
              {"includes", ledger.includes},
              {"runs", ledger.runs}});
    for (const auto& [id, stage] : ledger.stages) {
      add_line({{"stage", id}});
      for (const auto& [shard, roster] : stage.rosters) {
        add_roster(shard, roster);
      }
      for (const auto& [name, test] : stage.tests) {
        add_test(name, test);
      }
    }
    add_line({{"end", true}});
    return std::move(m_text);
  }

private:
  void add_line(const Json& json) { m_text.append(compact(json)).push_back('\n'); }

  void add_roster(std::size_t shard, const Roster& roster) {
    add_line({{"shard", shard},
              {"time", roster.time},
              {"complete", roster.is_complete},
              {"select", roster.select},
              {"listed", roster.listed},
              {"unlisted", roster.unlisted},
              {"test_modules", roster.test_modules},
              {"all_inputs", roster.all_inputs},
              {"unnamed_paths", roster.unnamed_paths}});
  }

  void add_test(const std::string& name, const TestRecord& test) {
    Json passes = Json::array();
    for (const TestPass& pass : test.passes) {
      passes.push_back(describe(pass));
    }
    add_line({{"test", name},
              {"failures", test.failures},
              {"failed", test.failed},
              {"passes", std::move(passes)}});
  }

  Json describe(const TestPass& pass) {
    Json metrics = Json::array();
    for (const Metric& metric : pass.metrics) {
      const auto limit = [](std::optional<double> number) {
        return number ? Json(*number) : Json();
      };
      metrics.push_back(Json::array(
          {metric.name, metric.value, metric.unit, limit(metric.min), limit(metric.max)}));
    }
    return Json::array({numbers_of(pass.declared), numbers_of(pass.traced), k_pass_kinds(pass.kind),
                        pass.message, pass.seconds, std::move(metrics), pass.time,
                        k_tiers(pass.tier), text_or_null(pass.select), pass.devices,
                        pass.environment, pass.failures});
  }

  /// Writes the lines of those that have none yet.
  Json numbers_of(const std::vector<TestInputs>& all) {
    Json numbers = Json::array();
    for (const TestInputs& inputs : all) {
      const auto [numbered, is_new] = m_numbers.try_emplace(inputs.digest(), m_numbers.size());
      if (is_new) {
        Json entries = Json::array();
        for (const auto& [name, digest] : inputs.entries()) {
          entries.push_back(Json::array({name, digest}));
        }
        add_line({{"inputs", std::move(entries)}});
      }
      numbers.push_back(numbered->second);
    }
    return numbers;
  }

  std::string m_text;
  std::unordered_map<std::string_view, std::size_t> m_numbers;
};

class LedgerReader {
public:
  void read(const Json& line) {
    if (line.contains("test")) {
      TestRecord& test = m_ledger.stages[m_stage].tests[line.at("test").get<std::string>()];
      test = {.failures = line.at("failures"), .failed = line.at("failed")};
      for (const Json& pass : line.at("passes")) {
        test.passes.push_back(read_pass(pass));
      }
    } else if (line.contains("inputs")) {
      StringMap entries;
      for (const Json& entry : line.at("inputs")) {
        entries.emplace(entry.at(0), entry.at(1));
      }
      m_inputs.emplace_back(std::move(entries));
    } else if (line.contains("shard")) {
      m_ledger.stages[m_stage].rosters[line.at("shard")] = {
          line.at("time"),       line.at("complete"),     line.at("select"),
          line.at("listed"),     line.at("unlisted"),     line.at("test_modules"),
          line.at("all_inputs"), line.at("unnamed_paths")};
    } else if (line.contains("stage")) {
      m_stage = line.at("stage");
    } else {
      m_has_ended = line.at("end");
    }
  }

  TestLedger finish(const Json& header) && {
    if (!m_has_ended) {
      throw UserError("it is cut short");
    }
    m_ledger.void_until = header.at("void_until");
    header.at("includes").get_to(m_ledger.includes);
    header.at("runs").get_to(m_ledger.runs);
    return std::move(m_ledger);
  }

private:
  [[nodiscard]] TestPass read_pass(const Json& json) const {
    TestPass pass{.declared = inputs_at(json.at(0)),
                  .traced = inputs_at(json.at(1)),
                  .kind = k_pass_kinds.require(json.at(2).get<std::string>(), "outcome"),
                  .message = json.at(3),
                  .seconds = json.at(4),
                  .time = json.at(6),
                  .tier = k_tiers.require(json.at(7).get<std::string>(), "tier"),
                  .select = optional_text(json.at(8)),
                  .devices = json.at(9),
                  .environment = json.at(10),
                  .failures = json.at(11)};
    const auto limit = [](const Json& number) {
      return number.is_null() ? std::nullopt : std::optional(number.get<double>());
    };
    for (const Json& metric : json.at(5)) {
      pass.metrics.push_back(
          {metric.at(0), metric.at(1), metric.at(2), limit(metric.at(3)), limit(metric.at(4))});
    }
    return pass;
  }

  [[nodiscard]] std::vector<TestInputs> inputs_at(const Json& numbers) const {
    std::vector<TestInputs> all;
    all.reserve(numbers.size());
    for (const Json& number : numbers) {
      all.push_back(m_inputs.at(number.get<std::size_t>()));
    }
    return all;
  }

  TestLedger m_ledger;
  std::vector<TestInputs> m_inputs;
  std::string m_stage;
  bool m_has_ended = false;
};

}  // namespace

std::string to_json_lines(const TestLedger& ledger) {
  return LedgerWriter().write(ledger);
}

TestLedger ledger_from_json_lines(std::string_view bytes) {
  const std::vector<std::string_view> lines = split(trim_end(bytes), '\n');
  return read_versioned(lines.front(), k_ledger_schema, k_ledger, [&](const Json& header) {
    LedgerReader reader;
    for (std::size_t i = 1; i < lines.size(); ++i) {
      reader.read(Json::parse(lines[i]));
    }
    return std::move(reader).finish(header);
  });
}

}  // namespace ci_driver::results
