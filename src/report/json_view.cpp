#include "json_view.hpp"

#include "ci_driver/report/views.hpp"

namespace ci_driver::report {
namespace {

Json number_or_null(std::optional<double> number) {
  return number ? Json(*number) : Json();
}

Json json_of(const Verdict& verdict) {
  Json cells = Json::array();
  for (const Row& row : verdict.rows) {
    const bool is_here = row.stored && row.state != State::reused;
    cells.push_back(
        {{"id", row.cell.id},
         {"state", replace_all(k_states(row.state), " ", "-")},
         {"detail", row.detail},
         {"result",
          is_here ? Json((row.stored->folder / results::k_result_file).string()) : Json()}});
  }
  return {{"schema", 1},
          {"gate", verdict.is_green() ? "green" : "red"},
          {"problems", verdict.problems},
          {"cells", cells}};
}

Json json_of(const Verdict& verdict, const std::vector<Failure>& failures) {
  Json list = Json::array();
  for (const Failure& failure : failures) {
    Strings cells;
    std::ranges::transform(failure.rows, std::back_inserter(cells),
                           [&](std::size_t row) { return verdict.rows[row].cell.id; });
    list.push_back({{"name", failure.name},
                    {"kind", failure.is_test ? "test" : "stage"},
                    {"stage", failure.stage_id},
                    {"message", failure.message},
                    {"cells", cells},
                    {"where", describe_place(verdict, failure)},
                    {"passes_on", failure.passes_on},
                    {"allowed", failure.is_allowed},
                    {"reproduce", verdict.rows[failure.rows.front()].stored->result.reproduce}});
  }
  return list;
}

Json json_of(const results::Ratio& ratio) {
  return {{"hit", ratio.hit}, {"total", ratio.total}, {"percent", number_or_null(ratio.percent())}};
}

Json json_of(const CoverageFindings& coverage) {
  Json json;
  for (std::size_t i = 0; i < coverage.totals.size(); ++i) {
    (json[matrix::k_coverage_figures.at(i)] = json_of(coverage.totals.at(i)))["change"] =
        number_or_null(coverage.change(i));
  }
  json["changed_lines"] = coverage.changed ? json_of(*coverage.changed) : Json();
  json["changed_files"] = Json::array();
  for (const FileFigures& file : coverage.changed_files) {
    json["changed_files"].push_back({{"path", file.path},
                                     {"hit", file.lines.hit},
                                     {"total", file.lines.total},
                                     {"uncovered", file.uncovered}});
  }
  json.update({{"unmeasured", coverage.unmeasured},
               {"carried", coverage.reused_results},
               {"absent", coverage.absent},
               {"notes", coverage.notes}});
  return json;
}

}  // namespace

Json json_of(const Report& report) {
  const auto& [verdict, baseline, findings, coverage, links] = report;
  Json json = json_of(verdict);
  json["commit"] = verdict.commit;
  json["outdated"] = verdict.outdated;
  json["baseline"] = baseline ? Json{{"commit", baseline->commit}, {"run", baseline->run}} : Json();
  json["tests"] = {{"passed", findings.tests.passed},
                   {"failed", findings.tests.failed},
                   {"skipped", findings.tests.skipped},
                   {"flaky", findings.tests.flaky}};
  json["failures"] = json_of(verdict, findings.failures);
  json["known_failures"] = json_of(verdict, findings.known);
  json["faults"] = json_of(verdict, findings.faults);
  json["flaky"] = json_of(verdict, findings.flaky);
  json["never_run"] = Json::array();
  for (const auto& [name, why] : findings.never_run) {
    json["never_run"].push_back({{"name", name}, {"reason", why}});
  }
  json["metrics"] = Json::array();
  for (const auto& [row, metric, before] : findings.metrics) {
    json["metrics"].push_back({{"cell", verdict.rows[row].cell.id},
                               {"name", metric.name},
                               {"value", metric.value},
                               {"unit", metric.unit},
                               {"min", number_or_null(metric.min)},
                               {"max", number_or_null(metric.max)},
                               {"baseline", number_or_null(before)}});
  }
  json["gpu"] = {{"seconds", findings.spending.gpu_seconds},
                 {"spared_cells", findings.spending.spared_cells},
                 {"spared_seconds", findings.spending.spared_seconds}};
  json["coverage"] = coverage ? json_of(*coverage) : Json();
  return json;
}

std::string to_json(const Verdict& verdict) {
  return pretty(json_of(verdict));
}

std::string to_json(const Report& report) {
  return pretty(json_of(report));
}

}  // namespace ci_driver::report
