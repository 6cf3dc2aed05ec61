#include <span>

#include <fmt/format.h>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/number.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/report/views.hpp"

namespace ci_driver::report {
namespace {

Tone tone_of(State state) {
  if (is_red(state)) {
    return Tone::bad;
  }
  const std::array tones{Tone::good, Tone::accent, Tone::faint, Tone::notice, Tone::notice};
  return tones.at(static_cast<std::size_t>(state));
}

/// A compiler's error inside a message says more than the exception that carries it, and a
/// command's last line says more than its exit code.
std::string headline(const std::string& message) {
  const Strings lines = words(message, "\n");
  if (lines.empty()) {
    return "";
  }
  const auto error = std::ranges::find_if(
      lines, [](const std::string& line) { return contains(line, ": error: "); });
  if (error == lines.end() && lines.size() > 1 && lines.front().starts_with("exit code ")) {
    return ": " + abbreviate(fmt::format("{}: {}", lines.front(), trim(lines.back())), 200);
  }
  return ": " + abbreviate(trim(error != lines.end() ? *error : lines.front()), 200);
}

std::string indented(Strings lines, std::size_t most) {
  if (const std::size_t more = lines.size() - std::min(most, lines.size()); more > 0) {
    lines.resize(most);
    lines.push_back(fmt::format("and {} more", more));
  }
  std::string text;
  for (const std::string& line : lines) {
    text += "  " + printable(line) + "\n";
  }
  return text;
}

/// Failures of the same stage in the same cells share a heading, a log and a command.
std::string render_group(const Verdict& verdict, const std::vector<const Failure*>& group,
                         std::string_view remark, const Painter& paint) {
  const Failure& first = *group.front();
  const Row& row = verdict.rows[first.rows.front()];
  Strings cells;
  std::ranges::transform(first.rows, std::back_inserter(cells),
                         [&](std::size_t position) { return verdict.rows[position].cell.id; });
  Strings details;
  for (const Failure* failure : group) {
    if (failure->is_test) {
      details.push_back(
          fmt::format("  {}{}{}", failure->name,
                      failure->passes_on.empty() ? "" : ", " + describe_place(verdict, *failure),
                      headline(failure->message)));
    } else if (failure->is_compiler_error) {
      details.push_back("  " + failure->message);
    }
    if (!failure->history.empty()) {
      details.push_back("    " + join(failure->history, "; "));
    }
  }
  Strings ending;
  if (!first.log.empty()) {
    ending.push_back("log: " + (row.stored->folder / first.log).string());
  }
  // A fault before the first stage leaves nothing of the cell's own to reproduce.
  if (const results::Result& result = row.stored->result;
      !result.reproduce.empty() && !result.is_fault_before_stages()) {
    ending.push_back("to reproduce: " + result.reproduce);
  }
  return fmt::format(
      "\n{}{}\n{}{}{}",
      paint(first.is_allowed ? Tone::notice : Tone::bad, printable(join_some(cells, 6))), remark,
      indented({first.stage}, 1), indented(details, k_most_shown), indented(ending, 2));
}

std::string render_groups(const Verdict& verdict, const std::vector<Failure>& failures,
                          std::string_view remark, const Painter& paint) {
  constexpr std::size_t most_groups = 50;
  std::map<std::pair<std::vector<std::size_t>, std::string_view>, std::size_t> positions;
  std::vector<std::vector<const Failure*>> groups;
  for (const Failure& failure : failures) {
    const std::size_t position =
        positions.try_emplace({failure.rows, failure.stage}, groups.size()).first->second;
    groups.resize(std::max(groups.size(), position + 1));
    groups[position].push_back(&failure);
  }
  std::string text;
  for (const auto& group : std::span(groups).first(std::min(groups.size(), most_groups))) {
    text += render_group(verdict, group, remark, paint);
  }
  return text + (groups.size() > most_groups
                     ? "\nThere are more; `report --html DIR` shows them all.\n"
                     : "");
}

std::string section(std::string_view title, const Strings& lines, std::size_t most,
                    const Painter& paint) {
  return lines.empty() ? ""
                       : fmt::format("\n{}\n{}", paint(Tone::strong, title), indented(lines, most));
}

std::string describe_test(const Verdict& verdict, const Failure& test) {
  return fmt::format("{}, {}{}", test.name, describe_place(verdict, test),
                     test.history.empty() ? "" : "; " + join(test.history, "; "));
}

Strings coverage_lines(const CoverageFindings& coverage) {
  Strings lines;
  for (std::size_t i = 0; i < coverage.totals.size(); ++i) {
    const auto change = coverage.change(i);
    lines.push_back(fmt::format(
        "{}: {}{}", matrix::k_coverage_figures.at(i), format_percent(coverage.totals.at(i)),
        change ? fmt::format(", {} against the baseline", format_change(*change)) : ""));
  }
  if (coverage.changed) {
    lines.push_back(fmt::format("changed lines: {} ({} of {})", format_percent(*coverage.changed),
                                coverage.changed->hit, coverage.changed->total));
  }
  for (const auto& [what, names] :
       {std::pair("not measured", &coverage.unmeasured),
        {"carried forward from", &coverage.reused_results},
        {"none from", &coverage.absent},
        {"not measured, as tests were reused", &coverage.with_reused_tests},
        {"thresholds not judged", &coverage.not_judged}}) {
    if (!names->empty()) {
      lines.push_back(fmt::format("{}: {}", what, join_some(*names, 6)));
    }
  }
  std::ranges::copy(coverage.notes, std::back_inserter(lines));
  for (const FileFigures& file : coverage.changed_files) {
    if (!file.uncovered.empty()) {
      lines.push_back(
          fmt::format("uncovered in {}: {}", file.path, format_stretches(file.uncovered, 12)));
    }
  }
  return lines;
}

std::string render_rest(const Report& report, const Painter& paint, std::size_t most) {
  const auto& [verdict, baseline, findings, coverage, links] = report;
  Strings flaky;
  Strings never_run;
  Strings metrics;
  for (const Failure& test : findings.flaky) {
    flaky.push_back(describe_test(verdict, test));
  }
  for (const auto& [name, why] : findings.never_run) {
    never_run.push_back(name + headline(why));
  }
  for (const Measurement& entry : findings.metrics) {
    metrics.push_back(fmt::format(
        "{}, {}{}", verdict.rows[entry.row].cell.id, entry.metric.describe(),
        entry.change() ? fmt::format(", {}% against the baseline", format_change(*entry.change()))
                       : ""));
  }
  for (const auto& [row, name] : findings.unmeasured_metrics) {
    metrics.push_back(fmt::format("{}, {} is not measured, as tests were reused",
                                  verdict.rows[row].cell.id, name));
  }
  Strings ending;
  if (const std::string spending = describe(findings.spending); !spending.empty()) {
    ending.push_back(spending + ".\n");
  }
  if (!baseline && !findings.failures.empty()) {
    ending.emplace_back("There is no baseline, so a failure may not be this change's.\n");
  }
  Strings sick;
  for (const auto& [runner, device, why] : findings.sick_machines) {
    sick.push_back(fmt::format("{}{}: {}", device.empty() ? "" : device + " of ", runner, why));
  }
  return section("Runners that look sick", sick, most, paint) +
         section("Flaky", flaky, most, paint) + render_quarantined(verdict, findings, paint) +
         section("Skipped on every platform", never_run, most, paint) +
         section("Metrics", metrics, most, paint) +
         section("Coverage", coverage ? coverage_lines(*coverage) : Strings(), 3 * most, paint) +
         (ending.empty() ? "" : "\n" + join(ending, ""));
}

/// Names the untested cells for the last line. Many people read only that line, and a green gate
/// says nothing about these cells.
std::string name_untested(const Verdict& verdict, const Painter& paint) {
  Strings ids;
  for (const Row& row : verdict.rows) {
    if (row.state == State::untested) {
      ids.push_back(row.cell.id);
    }
  }
  return ids.empty() ? ""
                     : "; " + paint(Tone::notice, "not tested: " + printable(join_some(ids, 3)));
}

}  // namespace

std::string describe_totals(const Verdict& verdict) {
  Strings parts;
  for (std::size_t i = 0; i < k_states.spellings.size(); ++i) {
    const auto state = static_cast<State>(i);
    if (const std::size_t count = verdict.count(state); count > 0) {
      parts.push_back(
          fmt::format("{} {}{}", count, state == State::missing ? "with " : "", k_states(state)));
    }
  }
  return parts.empty() ? "no cells" : join(parts, ", ");
}

std::string render_table(const Verdict& verdict, const Painter& paint, bool verbose) {
  Table table({"cell", "result", "time", "tests", "detail"});
  bool has_rows = false;
  for (const Row& row : verdict.rows) {
    if (verbose || row.state != State::skipped || row.cell.action == plan::Action::run) {
      table.add({{row.cell.id},
                 {k_states(row.state), tone_of(row.state)},
                 {row.stored ? format_duration(Duration(row.stored->result.seconds)) : ""},
                 {row.stored ? row.stored->result.tests.describe() : ""},
                 {abbreviate(row.detail, 200)}});
      has_rows = true;
    }
  }
  return has_rows ? table.render(paint) : "";
}

std::string render_failures(const Verdict& verdict, const Findings& findings,
                            const Painter& paint) {
  return render_groups(verdict, findings.failures, "", paint) +
         render_groups(verdict, findings.known, " (the baseline has this too)", paint) +
         render_groups(verdict, findings.faults, " (a fault of the machine)", paint);
}

std::string render_quarantined(const Verdict& verdict, const Findings& findings,
                               const Painter& paint) {
  Strings lines;
  for (const Failure& test : findings.quarantined) {
    lines.push_back(describe_test(verdict, test) + headline(test.message));
  }
  return section("Quarantined tests that failed", lines, k_most_shown, paint);
}

std::string render_cutoff(const Verdict& verdict, const CutoffFindings& cutoff,
                          const Painter& paint) {
  Strings misses;
  for (const auto& [row, stage, test] : cutoff.misses) {
    misses.push_back(
        fmt::format("{}: {}", verdict.rows[row].cell.id, test.empty() ? "the whole cell" : test));
  }
  Strings builds;
  for (const std::size_t row : cutoff.unreproducible) {
    const auto& [file, count] = *verdict.rows[row].stored->result.unreproducible;
    builds.push_back(fmt::format("{}: {}{}", verdict.rows[row].cell.id, file,
                                 count > 1 ? fmt::format(" and {} more", count - 1) : ""));
  }
  std::string text;
  if (!misses.empty()) {
    text +=
        fmt::format("\n{} these failed, and a pull request would not have run them\n{}",
                    paint(Tone::bad, "Missed by early cutoff:"), indented(misses, k_most_shown));
  }
  if (!builds.empty()) {
    text += fmt::format(
        "\n{} the same inputs gave other bytes, so such a build can never be cut off\n{}",
        paint(Tone::notice, "Not reproducible:"), indented(builds, k_most_shown));
  }
  if (const std::string savings = describe_savings(cutoff); !savings.empty()) {
    text += fmt::format("\nEarly cutoff: {}.\n", savings);
  }
  if (const std::string rate = cutoff.miss_rate.describe(); !rate.empty()) {
    text += fmt::format("\nOf what a pull request would have reused, {} failed.\n", rate);
  }
  return text;
}

ObservedFindings shown_at(const ObservedFindings& findings, Verbosity verbosity) {
  if (verbosity.quiet) {
    return {};
  }
  return verbosity.verbose ? findings : without_lone_roots(findings);
}

std::string render_text(const Report& report, const Painter& paint, Verbosity verbosity) {
  const bool verbose = verbosity.verbose;
  const std::size_t most = verbose ? 1000 : k_most_shown;
  const Verdict& verdict = report.verdict;
  std::string text = render_table(verdict, paint, verbose) +
                     render_failures(verdict, report.findings, paint) +
                     render_cutoff(verdict, report.findings.cutoff, paint) +
                     render_observed(shown_at(report.findings.observed, verbosity), paint, most) +
                     render_rest(report, paint, most);
  text += text.empty() ? "" : "\n";
  for (const std::string& problem : verdict.problems) {
    text += fmt::format("{} {}\n", paint(Tone::bad, "problem:"), printable(problem));
  }
  const bool is_green = verdict.is_green();
  const std::size_t problems = verdict.problems.size();
  return text + fmt::format("{}: {}{}{}\n",
                            paint(is_green ? Tone::good : Tone::bad,
                                  is_green ? "The gate is green" : "The gate is red"),
                            problems > 0 ? count_of(problems, "problem") + "; " : "",
                            describe_totals(verdict), name_untested(verdict, paint));
}

}  // namespace ci_driver::report
