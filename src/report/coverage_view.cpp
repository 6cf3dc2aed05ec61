#include <fmt/format.h>

#include "ci_driver/base/number.hpp"
#include "ci_driver/report/templates.hpp"
#include "markdown.hpp"

namespace ci_driver::report {
namespace {

constexpr std::size_t k_most_files = 40;

Json figure_values(std::string_view title, const results::Ratio& ratio,
                   std::optional<double> change) {
  std::string trend;
  if (change == 0.0) {
    trend = "no change";
  } else if (change) {
    trend = fmt::format("{} {}", *change > 0 ? "▲" : "▼", format_change(*change));
  }
  return {{"title", title},
          {"percent", format_percent(ratio)},
          {"covered", ratio.total == 0 ? "" : fmt::format("{} of {}", ratio.hit, ratio.total)},
          {"change", trend}};
}

/// The values of templates/report/coverage.md.
Json values_of(const Report& report, std::size_t most) {
  const std::string run = report.links.to_run(report.links.run);
  Json values{
      {"commit", is_hex(report.verdict.commit, 40) ? code(report.verdict.commit.substr(0, 7)) : ""},
      {"page_url", run.empty() ? "" : run + "#artifacts"},
      {"measured", report.coverage.has_value()}};
  if (!report.coverage) {
    return values;
  }
  const CoverageFindings& coverage = *report.coverage;
  const std::array titles{"Lines", "Functions", "Branches"};
  for (std::size_t i = 0; i < titles.size(); ++i) {
    values["figures"].push_back(
        figure_values(titles.at(i), coverage.totals.at(i), coverage.change(i)));
  }
  const bool has_changed = coverage.changed && coverage.changed->total > 0;
  const auto file_values = [&](std::size_t i) {
    const FileFigures& file = coverage.changed_files[i];
    Json json = figure_values(code(file.path, true), file.lines, std::nullopt);
    json["uncovered"] = format_stretches(file.uncovered, 12);
    return json;
  };
  const std::size_t few = std::clamp<std::size_t>(most, 1, 10);
  values.update(
      {{"good", coverage.problems.empty()},
       {"lines", format_percent(coverage.totals.front())},
       {"changed",
        has_changed ? figure_values("Changed lines", *coverage.changed, std::nullopt) : Json()},
       {"change_is_known", coverage.changed.has_value()},
       {"files", listing(coverage.changed_files.size(), std::min(most, k_most_files), file_values)},
       {"unmeasured", code_list(coverage.unmeasured, few)},
       {"carried", code_list(coverage.reused_results, few)},
       {"absent", code_list(coverage.absent, few)},
       {"with_reused_tests", code_list(coverage.with_reused_tests, few)},
       {"not_judged", code_list(coverage.not_judged, matrix::k_coverage_figures.size())},
       {"has_lines", coverage.totals.front().total > 0},
       {"compared", coverage.against_baseline.has_value()},
       {"compared_in_part", coverage.is_compared_in_part},
       {"problems", listing(coverage.problems.size(), few,
                            [&](std::size_t i) { return Json(prose(coverage.problems[i])); })},
       {"notes", listing(coverage.notes.size(), few,
                         [&](std::size_t i) { return Json(prose(coverage.notes[i])); })}});
  return values;
}

}  // namespace

std::string render_coverage(const Report& report, const Templates& templates, std::size_t limit) {
  return fill_within(
      templates.coverage, limit, [&](std::size_t most) { return values_of(report, most); },
      fmt::format(
          "## Coverage: {}\n",
          format_percent(report.coverage ? report.coverage->totals.front() : results::Ratio())));
}

}  // namespace ci_driver::report
