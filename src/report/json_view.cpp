#include "json_view.hpp"

#include "ci_driver/report/views.hpp"
#include "ci_driver/results/metric_text.hpp"

namespace ci_driver::report {
namespace {

Json number_or_null(std::optional<double> number) {
  return number ? Json(*number) : Json();
}

/// As in a result, the two lists are null unless they are complete.
void put_observed(Json& cell, const Verdict& verdict, const Row& row) {
  const results::Observation* observation = observation_of(row);
  const bool is_complete = observation && observation->gap.empty();
  cell.update(is_complete ? to_json(opened_by(verdict, row))
                          : Json{{"undeclared", nullptr}, {"listed", nullptr}});
  cell["not_observed"] = observation && !is_complete ? Json(observation->gap) : Json();
}

Json json_of(const Verdict& verdict) {
  Json cells = Json::array();
  for (const Row& row : verdict.rows) {
    const bool is_here = row.stored && (row.state != State::reused || is_cut_off(row));
    cells.push_back(
        {{"id", row.cell.id},
         {"state", replace_all(k_states(row.state), " ", "-")},
         {"detail", row.detail},
         {"cut_off", is_cut_off(row)},
         {"result",
          is_here ? Json((row.stored->folder / results::k_result_file).string()) : Json()}});
    put_observed(cells.back(), verdict, row);
  }
  return {{"schema", 1},
          {"gate", verdict.is_green() ? "green" : "red"},
          {"problems", verdict.problems},
          {"cells", std::move(cells)}};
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
                    {"history", failure.history},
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
               {"with_reused_tests", coverage.with_reused_tests},
               {"not_judged", coverage.not_judged},
               {"notes", coverage.notes}});
  return json;
}

Json json_of(const results::Misses& misses) {
  return {{"would_reuse", misses.would_reuse}, {"missed", misses.missed}};
}

Json json_of(const Verdict& verdict, const CutoffFindings& cutoff) {
  Json json{
      {"tests_run", cutoff.tests_run},
      {"tests_reused", cutoff.tests_reused},
      {"cells", Json::array()},
      {"gpu_seconds_saved", cutoff.gpu_seconds_saved},
      {"miss_rate",
       {{"tests", json_of(cutoff.miss_rate.tests)}, {"cells", json_of(cutoff.miss_rate.cells)}}},
      {"misses", Json::array()},
      {"unreproducible", Json::array()}};
  for (const std::size_t row : cutoff.cut_off) {
    json["cells"].push_back(verdict.rows[row].cell.id);
  }
  for (const auto& [row, stage, test] : cutoff.misses) {
    json["misses"].push_back({{"cell", verdict.rows[row].cell.id},
                              {"stage", test.empty() ? Json() : Json(stage)},
                              {"test", test.empty() ? Json() : Json(test)}});
  }
  for (const std::size_t row : cutoff.unreproducible) {
    const auto& [file, count] = *verdict.rows[row].stored->result.unreproducible;
    json["unreproducible"].push_back(
        {{"cell", verdict.rows[row].cell.id}, {"file", file}, {"count", count}});
  }
  return json;
}

}  // namespace

Json json_of(const Report& report) {
  const auto& [verdict, baseline, findings, coverage, links] = report;
  Json json = json_of(verdict);
  json["commit"] = verdict.commit;
  json["outdated"] = verdict.outdated;
  json["baseline"] = baseline ? Json{{"commit", baseline->commit}, {"run", baseline->run}} : Json();
  json["tests"] = to_json(findings.tests);
  json["failures"] = json_of(verdict, findings.failures);
  json["known_failures"] = json_of(verdict, findings.known);
  json["faults"] = json_of(verdict, findings.faults);
  json["flaky"] = json_of(verdict, findings.flaky);
  json["quarantined"] = json_of(verdict, findings.quarantined);
  json["sick_runners"] = Json::array();
  for (const auto& [runner, device, why] : findings.sick_machines) {
    json["sick_runners"].push_back(
        {{"runner", runner}, {"device", device.empty() ? Json() : Json(device)}, {"why", why}});
  }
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
                               {"baseline", number_or_null(before)},
                               {"carried", metric.is_carried}});
    if (metric.max_regression) {
      json["metrics"].back().update({{"max_regression", *metric.max_regression},
                                     {"regressed", metric.has_regressed()},
                                     {"against_level", format_against_level(metric)}});
    }
  }
  json["unmeasured_metrics"] = Json::array();
  for (const auto& [row, name] : findings.unmeasured_metrics) {
    json["unmeasured_metrics"].push_back({{"cell", verdict.rows[row].cell.id}, {"name", name}});
  }
  json["cutoff"] = json_of(verdict, findings.cutoff);
  json["undeclared"] = json_of(findings.observed.undeclared);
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
