#include <cmath>
#include <fstream>
#include <unordered_map>

#include <fmt/format.h>

#include "ci_driver/base/mustache.hpp"
#include "ci_driver/base/number.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/base/visible_text.hpp"
#include "ci_driver/report/templates.hpp"
#include "ci_driver/report/views.hpp"
#include "ci_driver/results/metric_text.hpp"
#include "json_view.hpp"
#include "undeclared_view.hpp"

namespace ci_driver::report {
namespace {

constexpr std::size_t k_excerpt_bytes = 8192;
constexpr std::size_t k_most_failures = 2000;
constexpr std::string_view k_data_mark = "\"the data goes here\"";

std::string end_of_log(const results::ResultFolder& stored, const std::string& name) {
  const auto file = name.empty() ? std::nullopt : stored.file(name);
  const std::uint64_t size = file ? size_or_zero(*file) : 0;
  std::string text(std::min<std::uint64_t>(size, k_excerpt_bytes), '\0');
  std::ifstream(file.value_or(""), std::ios::binary)
      .seekg(static_cast<std::streamoff>(size - text.size()))
      .read(text.data(), std::ssize(text));
  return valid_utf8(strip_controls(size > text.size() ? text.substr(text.find('\n') + 1) : text));
}

/// There may be a million cases, but far fewer names. A cell lists each case as the distance from
/// the last one's name, a letter for its outcome, and its milliseconds.
class TestTable {
public:
  Json add(const results::Result& result) {
    std::string steps;
    std::string outcomes;
    std::string times;
    std::ptrdiff_t last = 0;
    for (const results::StageResult& stage : result.stages) {
      for (const results::TestCase& test : stage.cases) {
        const auto [entry, is_new] = m_numbers.try_emplace(test.name, std::ssize(m_names));
        if (is_new) {
          m_names.push_back(test.name);
        }
        steps.append(fmt::format_int(entry->second - std::exchange(last, entry->second)).c_str()) +=
            ' ';
        outcomes += std::string_view("pfskrq").at(static_cast<std::size_t>(test.outcome));
        times.append(
            fmt::format_int(std::lround(std::clamp(test.seconds, 0.0, 1e6) * 1000)).c_str()) += ' ';
      }
    }
    return {{"steps", steps}, {"outcomes", outcomes}, {"times", times}};
  }

  Json take_names() { return std::move(m_names); }

private:
  std::unordered_map<std::string_view, std::ptrdiff_t> m_numbers;
  Json m_names = Json::array();
};

void add_result(Json& cell, const results::ResultFolder& stored, TestTable& tests) {
  const results::Result& result = stored.result;
  cell.update({{"started", result.started},
               {"seconds", result.seconds},
               {"host", result.host},
               {"stages", Json::array()},
               {"cases", tests.add(result)}});
  for (const auto* stages : {&result.supplies, &result.stages}) {
    for (const results::StageResult& stage : *stages) {
      cell["stages"].push_back(
          {{"name", stage.name},
           {"status", results::k_statuses(stage.status)},
           {"reason", stage.reason},
           {"supply", stages == &result.supplies},
           {"started", stage.started},
           {"seconds", stage.seconds},
           {"log", stage.status > results::Status::passed ? end_of_log(stored, stage.log) : ""}});
    }
  }
}

Json grid_json(const Verdict& verdict) {
  const Grid grid = grid_of(verdict);
  Json json{{"platforms", grid.platforms}, {"idle", grid.idle}, {"lines", Json::array()}};
  for (const Grid::Line& line : grid.lines) {
    Json entries = Json::array();
    for (const std::string& platform : grid.platforms) {
      const auto found = line.by_platform.find(platform);
      entries.push_back(found == line.by_platform.end()
                            ? Json()
                            : Json{{"cell", found->second.row},
                                   {"shards", found->second.shards},
                                   {"seconds", found->second.seconds.value_or(0)},
                                   {"tests", found->second.tests.describe()}});
    }
    json["lines"].push_back({{"name", line.name}, {"entries", entries}});
  }
  return json;
}

/// The page is given these as text, so that it shows what the other views show.
Json metric_texts(const Measurement& entry) {
  return {
      {"value",
       format_quantity(entry.metric) + (entry.metric.is_carried ? " (carried forward)" : "")},
      {"limit", format_limits(entry.metric) +
                    (entry.metric.max_regression ? "; " + format_against_level(entry.metric) : "")},
      {"change", entry.change() ? format_change(*entry.change()) + "%" : ""}};
}

Json data_of(const Report& report) {
  Json data = json_of(report);
  for (const char* key : {"failures", "known_failures", "faults", "flaky", "quarantined"}) {
    Json& list = data[key];
    const std::size_t count = list.size();
    list.erase(list.begin() + static_cast<std::ptrdiff_t>(std::min(count, k_most_failures)),
               list.end());
    data["counts"][key] = count;
  }
  TestTable tests;
  for (std::size_t i = 0; i < report.verdict.rows.size(); ++i) {
    const Row& row = report.verdict.rows[i];
    Json& cell = data["cells"][i];
    for (const char* key : {"result", "undeclared", "listed"}) {
      cell.erase(key);
    }
    cell["gpu"] = text_or_null(row.cell.gpu);
    cell["url"] = report.links.to_log(row);
    if (row.stored) {
      add_result(cell, *row.stored, tests);
    }
  }
  for (std::size_t i = 0; i < report.findings.metrics.size(); ++i) {
    data["metrics"][i]["shown"] = metric_texts(report.findings.metrics[i]);
  }
  if (report.coverage) {
    for (const FileFigures& file : report.coverage->files) {
      data["coverage"]["files"].push_back({{"path", file.path},
                                           {"hit", file.lines.hit},
                                           {"total", file.lines.total},
                                           {"uncovered", format_stretches(file.uncovered, 40)}});
    }
  }
  data["name"] = report.verdict.name;
  data["totals"] = describe_totals(report.verdict);
  data["spending"] = describe(report.findings.spending);
  data["savings"] = describe_savings(report.findings.cutoff);
  data["miss_rate"] = report.findings.cutoff.miss_rate.describe();
  data["undeclared"] = page_data_of(report.findings.observed.undeclared);
  data["run_url"] = report.links.to_run(report.links.run);
  data["grid"] = grid_json(report.verdict);
  data["names"] = tests.take_names();
  return data;
}

}  // namespace

std::string render_page(const Report& report, const Templates& templates) {
  // The data is too large to be copied about by the template engine. Inside a script, only `<` can
  // end it.
  return replace_all(
      fill_template(templates.page,
                    {{"data", k_data_mark}, {"gate", report.verdict.is_green() ? "green" : "red"}}),
      k_data_mark, replace_all(compact(data_of(report)), "<", "\\u003c"));
}

}  // namespace ci_driver::report
