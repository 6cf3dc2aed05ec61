#include "ci_driver/report/coverage.hpp"

#include <cmath>
#include <set>

#include <fmt/format.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/number.hpp"

namespace ci_driver::report {
namespace {

using results::Coverage;
using results::Mark;
using results::Ratio;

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
    if (!row.stored || !has_coverage(row.stored->result)) {
      jobs.erase(row.cell.cell_id().unsharded());
    }
  }
  std::erase_if(jobs, [&](const CellId& job) { return !here.contains(job); });
  return jobs;
}

void judge_threshold(CoverageFindings& findings, const std::string& figure, const Ratio& ratio,
                     double least) {
  const std::optional<double> percent = ratio.percent();
  if (percent.value_or(-1) < least) {
    findings.problems.push_back(fmt::format(
        "the coverage of {} is {}, and must be at least {}%", replace_all(figure, "-", " "),
        percent > 0.0 ? format_decimal(*percent, {least}) + "%" : format_percent(ratio), least));
  }
}

void judge_thresholds(CoverageFindings& findings, const plan::Plan& plan, const Totals& totals) {
  for (const auto& [figure, least] : plan.least_coverage) {
    const auto position = static_cast<std::size_t>(
        std::ranges::find(matrix::k_coverage_figures, figure) - matrix::k_coverage_figures.begin());
    if (position < totals.size()) {
      judge_threshold(findings, figure, totals.at(position), least);
    } else if (plan.tier != Tier::presubmit) {
      continue;
    } else if (!findings.changed) {
      findings.problems.emplace_back(
          "the changed lines are unknown, so their threshold cannot be met");
    } else if (findings.changed->total > 0 || totals.front().total == 0) {
      judge_threshold(findings, figure, *findings.changed, least);
    }
  }
}

/// Adds what the baseline has for the absent cells. It says nothing about a file that has changed.
void fill_in(Coverage& coverage, CoverageFindings& findings, const results::Baseline& baseline,
             const Strings& changed) {
  Coverage earlier;
  Strings cells;
  try {
    for (const results::ResultFolder& stored : baseline.results) {
      if (has(findings.absent, stored.result.cell) && has_coverage(stored.result)) {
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

std::optional<CoverageFindings> examine_coverage(const Verdict& verdict, const plan::Plan& plan,
                                                 const results::Baseline* baseline) {
  CoverageFindings findings;
  const auto jobs = baseline ? comparable(verdict, *baseline) : std::set<CellId>();
  Coverage compared;
  Coverage rest;
  for (const Row& row : verdict.rows) {
    add_row(jobs.contains(row.cell.cell_id().unsharded()) ? compared : rest, findings, row, plan);
  }
  const bool is_owed =
      !plan.least_coverage.empty() && std::ranges::any_of(verdict.rows, [](const Row& row) {
        return row.cell.measures_coverage && is_excused(row);
      });
  if (compared.empty() && rest.empty() && findings.problems.empty() && !is_owed) {
    return std::nullopt;
  }
  if (!compared.empty()) {
    compare(findings, totals_of(compared), *baseline, jobs);
    findings.is_compared_in_part = !rest.empty() || !findings.absent.empty();
  }
  merge(compared, std::move(rest));
  findings.totals = totals_of(compared);
  for (const auto& [path, file] : compared) {
    findings.files.push_back(figures_of(path, file.lines, {{0, UINT32_MAX}}));
  }
  if (plan.changed_lines) {
    add_changed(findings, compared, *plan.changed_lines);
  }
  if (baseline && plan.changed && !plan.least_coverage.empty()) {
    fill_in(compared, findings, *baseline, *plan.changed);
  }
  judge_thresholds(findings, plan, totals_of(compared));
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
