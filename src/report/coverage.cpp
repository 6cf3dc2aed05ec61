#include "ci_driver/report/coverage.hpp"

#include <cmath>
#include <set>

#include <fmt/format.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/number.hpp"
#include "ci_driver/results/savings.hpp"

namespace ci_driver::report {
namespace {

using results::Coverage;
using results::FileCoverage;
using results::Mark;
using results::Ratio;

/// In lines. A plan from an untrusted run may claim any range.
constexpr std::uint32_t k_longest_source = 100'000;

bool has_coverage(const results::Result& result) {
  return std::ranges::any_of(
      result.stages, [](const results::StageResult& stage) { return !stage.coverage.empty(); });
}

void add_cell(Coverage& into, const results::ResultFolder& stored) {
  for (const results::StageResult& stage : stored.result.stages) {
    for (const std::string& name : stage.coverage) {
      const auto file = stored.file(name);
      if (!file) {
        throw UserError("the coverage of {} did not arrive", stored.result.cell);
      }
      merge(into, results::coverage_from_json(read_input(*file, "the coverage", 1024 * k_mebibyte),
                                              "the coverage of " + stored.result.cell));
    }
  }
}

Totals totals_of(const Coverage& coverage) {
  Totals totals;
  for (const auto& [path, file] : coverage) {
    totals[0] += ratio_of(file.lines);
    totals[1] += ratio_of(file.functions);
    totals[2] += ratio_of(file.branches);
  }
  return totals;
}

FileFigures figures_of(const std::string& path, const results::Marks& lines,
                       const Stretches& within) {
  FileFigures figures{path, {}, {}};
  for (const auto& [first, last] : within) {
    bool is_in_gap = false;
    for (auto line = std::ranges::lower_bound(lines, first, {}, &Mark::line);
         line != lines.end() && line->line <= last; ++line) {
      ++figures.lines.total;
      figures.lines.hit += line->is_hit ? 1 : 0;
      if (!line->is_hit && is_in_gap) {
        figures.uncovered.back().second = line->line;
      } else if (!line->is_hit) {
        figures.uncovered.emplace_back(line->line, line->line);
      }
      is_in_gap = !line->is_hit;
    }
  }
  return figures;
}

/// A header and its source are one kind.
std::string kind_of(const fs::path& path) {
  const Strings c_family{".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".h", ".hh", ".hpp"};
  return has(c_family, path.extension()) ? ".c" : path.extension().string();
}

void add_changed(CoverageFindings& findings, const Coverage& coverage, const plan::Lines& changed) {
  std::set<std::string> kinds;
  for (const auto& [path, file] : coverage) {
    kinds.insert(kind_of(path));
  }
  findings.changed.emplace();
  for (const auto& [path, stretches] : changed) {
    if (const auto file = coverage.find(path); file == coverage.end()) {
      if (kinds.contains(kind_of(path))) {
        findings.unmeasured.push_back(path);
      }
    } else if (FileFigures figures = figures_of(path, file->second.lines, stretches);
               figures.lines.total > 0) {
      *findings.changed += figures.lines;
      findings.changed_files.push_back(std::move(figures));
    }
  }
  std::ranges::sort(findings.changed_files, {}, [](const FileFigures& file) {
    return std::pair(
        static_cast<std::ptrdiff_t>(file.lines.hit) - static_cast<std::ptrdiff_t>(file.lines.total),
        std::string_view(file.path));
  });
}

/// The jobs, with all their shards, that have coverage both here and in the baseline.
std::set<CellId> comparable(const Verdict& verdict, const results::Baseline& baseline) {
  std::set<CellId> jobs;
  for (const results::ResultFolder& stored : baseline.results) {
    if (has_coverage(stored.result)) {
      jobs.insert(stored.result.cell_id().unsharded());
    }
  }
  std::set<CellId> here;
  for (const Row& row : verdict.rows) {
    here.insert(row.cell.cell_id().unsharded());
    if (!row.stored || !has_coverage(row.stored->result) ||
        has_partial_coverage(row.stored->result)) {
      jobs.erase(row.cell.cell_id().unsharded());
    }
  }
  std::erase_if(jobs, [&](const CellId& job) { return !here.contains(job); });
  return jobs;
}

/// What the thresholds are judged by.
struct Figures {
  Totals totals;
  std::optional<Ratio> changed;
};

Figures figures_to_judge(const Coverage& coverage, const plan::Plan& plan) {
  CoverageFindings findings;
  if (plan.changed_lines) {
    add_changed(findings, coverage, *plan.changed_lines);
  }
  return {totals_of(coverage), findings.changed};
}

/// `best` is the most that the figure could be if the reused tests had run, if that is known.
void judge_threshold(CoverageFindings& findings, const std::string& figure, const Ratio& ratio,
                     const std::optional<Ratio>& best, double least) {
  const std::optional<double> percent = ratio.percent();
  if (percent.value_or(-1) >= least && best && best->total == ratio.total) {
    return;
  }
  if (percent >= least || !best || best->percent().value_or(-1) >= least) {
    findings.not_judged.push_back(figure);
    return;
  }
  findings.problems.push_back(fmt::format(
      "the coverage of {} is {}, and must be at least {}%", replace_all(figure, "-", " "),
      percent > 0.0 ? format_decimal(*percent, {least}) + "%" : format_percent(ratio), least));
}

void judge_thresholds(CoverageFindings& findings, const plan::Plan& plan, const Figures& known,
                      const std::optional<Figures>& best) {
  const auto& [totals, changed] = known;
  for (const auto& [figure, least] : plan.least_coverage) {
    const auto position = static_cast<std::size_t>(
        std::ranges::find(matrix::k_coverage_figures, figure) - matrix::k_coverage_figures.begin());
    if (position < totals.size()) {
      judge_threshold(findings, figure, totals.at(position),
                      best ? std::optional(best->totals.at(position)) : std::nullopt, least);
    } else if (plan.tier != Tier::presubmit) {
      continue;
    } else if (!changed) {
      findings.problems.emplace_back(
          "the changed lines are unknown, so their threshold cannot be met");
    } else if (changed->total > 0 || totals.front().total == 0 || !best ||
               best->changed->total > 0) {
      judge_threshold(findings, figure, *changed, best ? best->changed : std::nullopt, least);
    }
  }
}

/// The file's marks may be the baseline's, so its changed lines get marks of their own.
void mark_all_hit(FileCoverage& file, const plan::Plan& plan, const std::string& path) {
  FileCoverage added;
  if (plan.changed_lines && plan.changed_lines->contains(path)) {
    for (const auto& [first, last] : plan.changed_lines->at(path)) {
      for (std::uint32_t line = first; line <= std::min(last, k_longest_source); ++line) {
        added.lines.push_back({line});
      }
    }
  }
  file.merge(std::move(added));
  for (results::Marks* marks : {&file.lines, &file.functions, &file.branches}) {
    std::ranges::for_each(*marks, [](Mark& mark) { mark.is_hit = true; });
  }
}

/// The figures if the reused tests of `jobs` ran all of each changed file that they may reach. Of
/// the other files, `counted` has the baseline's coverage. Nothing if there is none to go by.
std::optional<Figures> best_figures(Coverage counted, const Coverage& partial,
                                    const std::set<CellId>& jobs, const plan::Plan& plan,
                                    const results::Baseline* baseline) {
  if (!baseline || !plan.changed) {
    return std::nullopt;
  }
  Coverage reached = partial;
  Coverage of_other_jobs;
  std::set<CellId> known_jobs;
  try {
    for (const results::ResultFolder& stored : baseline->results) {
      const CellId job = stored.result.cell_id().unsharded();
      add_cell(jobs.contains(job) ? reached : of_other_jobs, stored);
      if (has_coverage(stored.result)) {
        known_jobs.insert(job);
      }
    }
  } catch (const UserError&) {
    return std::nullopt;  // `fill_in` has noted it.
  }
  if (!std::ranges::includes(known_jobs, jobs)) {
    return std::nullopt;
  }
  for (const std::string& path : *plan.changed) {
    const bool is_new = counted.contains(path) && !of_other_jobs.contains(path);
    if (reached.contains(path) || is_new) {
      FileCoverage& file = counted[path];
      file.merge(std::move(reached[path]));
      mark_all_hit(file, plan, path);
    }
  }
  return figures_to_judge(counted, plan);
}

/// Adds what the baseline has for the cells that gave no coverage, or only a part. It says nothing
/// about a file that has changed.
void fill_in(Coverage& coverage, CoverageFindings& findings, const results::Baseline& baseline,
             const std::set<CellId>& partial_jobs, const Strings& changed) {
  Coverage earlier;
  Strings cells;
  try {
    for (const results::ResultFolder& stored : baseline.results) {
      const bool is_wanted = has(findings.absent, stored.result.cell) ||
                             partial_jobs.contains(stored.result.cell_id().unsharded());
      if (is_wanted && has_coverage(stored.result)) {
        add_cell(earlier, stored);
        cells.push_back(stored.result.cell);
      }
    }
  } catch (const UserError& error) {
    add_unique(findings.notes, fmt::format("in the baseline, {}", error.what()));
    return;
  }
  for (const std::string& path : changed) {
    earlier.erase(path);
  }
  if (!earlier.empty()) {
    merge(coverage, std::move(earlier));
    findings.notes.push_back(
        fmt::format("the thresholds also count the baseline's coverage of {}, which brings the "
                    "lines to {}",
                    join_some(cells, 4), format_percent(totals_of(coverage).front())));
  }
}

/// Whether the change calls for the cell, and nobody chose to leave it out, yet the gate may be
/// green without it.
bool is_excused(const Row& row) {
  const bool has_failed_stage =
      row.stored &&
      std::ranges::any_of(row.stored->result.stages, [](const results::StageResult& stage) {
        return stage.status == results::Status::failed;
      });
  return row.state == State::tolerated || (row.state == State::passed && has_failed_stage) ||
         (row.state == State::untested && row.cell.untested == plan::Untested::disabled);
}

void add_row(Coverage& into, CoverageFindings& findings, const Row& row, const plan::Plan& plan) {
  if (row.stored && has_coverage(row.stored->result)) {
    try {
      add_cell(into, *row.stored);
    } catch (const UserError& error) {
      findings.problems.emplace_back(error.what());
    }
    if (row.state == State::reused) {
      findings.reused_results.push_back(row.cell.id);
    }
  } else if (row.cell.measures_coverage) {
    findings.absent.push_back(row.cell.id);
    // It may be the very coverage that turned the last run's gate red.
    if (row.state == State::reused && !plan.least_coverage.empty()) {
      findings.problems.push_back(fmt::format(
          "the coverage of the reused {} cannot be fetched; re-run all jobs", row.cell.id));
    }
  }
}

void add_partial_row(Coverage& into, CoverageFindings& findings, const Row& row) {
  findings.with_reused_tests.push_back(row.cell.id);
  try {
    if (row.stored) {
      add_cell(into, *row.stored);
    }
  } catch (const UserError& error) {
    findings.problems.emplace_back(error.what());
  }
}

void compare(CoverageFindings& findings, const Totals& own, const results::Baseline& baseline,
             const std::set<CellId>& jobs) {
  Coverage before;
  try {
    for (const results::ResultFolder& stored : baseline.results) {
      if (jobs.contains(stored.result.cell_id().unsharded())) {
        add_cell(before, stored);
      }
    }
    findings.against_baseline.emplace(own, totals_of(before));
  } catch (const UserError& error) {
    findings.notes.push_back(fmt::format("in the baseline, {}", error.what()));
  }
}

}  // namespace

std::optional<double> CoverageFindings::change(std::size_t figure) const {
  const auto now = against_baseline ? against_baseline->first.at(figure).percent() : std::nullopt;
  const auto before =
      against_baseline ? against_baseline->second.at(figure).percent() : std::nullopt;
  return now && before ? std::optional(*now - *before) : std::nullopt;
}

std::set<CellId> jobs_with_partial_coverage(const Verdict& verdict) {
  std::set<CellId> jobs;
  for (const Row& row : verdict.rows) {
    if (row.stored && has_partial_coverage(row.stored->result)) {
      jobs.insert(row.cell.cell_id().unsharded());
    }
  }
  return jobs;
}

std::optional<CoverageFindings> examine_coverage(const Verdict& verdict, const plan::Plan& plan,
                                                 const results::Baseline* baseline) {
  CoverageFindings findings;
  const auto jobs = baseline ? comparable(verdict, *baseline) : std::set<CellId>();
  const std::set<CellId> partial_jobs = jobs_with_partial_coverage(verdict);
  Coverage compared;
  Coverage rest;
  Coverage partial;
  for (const Row& row : verdict.rows) {
    if (const CellId job = row.cell.cell_id().unsharded(); partial_jobs.contains(job)) {
      add_partial_row(partial, findings, row);
    } else {
      add_row(jobs.contains(job) ? compared : rest, findings, row, plan);
    }
  }
  const bool is_owed =
      !plan.least_coverage.empty() && std::ranges::any_of(verdict.rows, [](const Row& row) {
        return row.cell.measures_coverage && is_excused(row);
      });
  if (compared.empty() && rest.empty() && partial_jobs.empty() && findings.problems.empty() &&
      !is_owed) {
    return std::nullopt;
  }
  if (!compared.empty()) {
    compare(findings, totals_of(compared), *baseline, jobs);
    findings.is_compared_in_part =
        !rest.empty() || !findings.absent.empty() || !partial_jobs.empty();
  }
  merge(compared, std::move(rest));
  findings.totals = totals_of(compared);
  for (const auto& [path, file] : compared) {
    findings.files.push_back(figures_of(path, file.lines, {{0, UINT32_MAX}}));
  }
  if (plan.changed_lines) {
    add_changed(findings, compared, *plan.changed_lines);
  }
  if (plan.least_coverage.empty()) {
    return findings;
  }
  merge(compared, partial);
  if (baseline && plan.changed) {
    fill_in(compared, findings, *baseline, partial_jobs, *plan.changed);
  }
  const Figures known = figures_to_judge(compared, plan);
  std::optional<Figures> best = known;
  if (!partial_jobs.empty()) {
    best = best_figures(std::move(compared), partial, partial_jobs, plan, baseline);
  }
  judge_thresholds(findings, plan, known, best);
  return findings;
}

std::string format_percent(const Ratio& ratio) {
  const auto percent = ratio.percent();
  if (!percent || ratio.hit == 0 || ratio.hit == ratio.total) {
    return percent ? fmt::format("{}%", *percent) : "not measured";
  }
  return format_decimal(std::clamp(*percent, 0.1, 99.9)) + "%";
}

std::string format_stretches(const Stretches& stretches, std::size_t most) {
  Strings parts;
  for (const auto& [first, last] : stretches) {
    parts.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return parts.size() > most ? join_some(parts, most) : join(parts, ", ");
}

}  // namespace ci_driver::report
