#include "bisect_trials.hpp"

#include <algorithm>
#include <limits>

#include "ci_driver/app/history.hpp"
#include "ci_driver/app/plan.hpp"
#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/environment_part.hpp"
#include "ci_driver/matrix/load.hpp"
#include "ci_driver/matrix/step.hpp"
#include "ci_driver/run/schedule.hpp"
#include "project_identity.hpp"

namespace ci_driver::app {
namespace {

constexpr std::size_t k_attempts_of_a_commit = 30;
constexpr std::size_t k_largest_matrix_at_a_commit = 16 * k_mebibyte;

bool has_metric(const results::Result& result, const auto& is_sought) {
  return std::ranges::any_of(result.stages, [&](const results::StageResult& stage) {
    return std::ranges::any_of(stage.metrics, is_sought);
  });
}

/// Such a result was judged against the level of its day, and not that of the good commit.
bool rests_on_a_level(const results::Result& result) {
  return has_metric(
      result, [](const results::Metric& metric) { return metric.max_regression.has_value(); });
}

CellFingerprints fingerprints_in(const plan::Plan& plan, const std::vector<std::size_t>& cells,
                                 const std::string& commit) {
  CellFingerprints fingerprints;
  for (const std::size_t cell : cells) {
    fingerprints[plan.cells[cell].id] = plan.cells[cell].fingerprint.value_or(commit);
  }
  return fingerprints;
}

/// The result that stands for a cell which never started.
results::Result not_built(const report::Row& row) {
  results::Result result{};
  result.cell = row.cell.id;
  result.started = seconds_since_1970();
  worsen(result, results::Status::failed, row.detail);
  return result;
}

}  // namespace

BisectTrials::BisectTrials(const Project& project, const BisectRequest& request,
                           const BisectRunner& run, std::string good)
    : m_project(project),
      m_request(request),
      m_run(run),
      m_good(std::move(good)),
      m_checkout(project),
      m_kept(project.environment.home / "bisections/v1" /
             project_identity(project, project.environment)) {
  Blobs unused;
  m_environment =
      facts::list_environment(project.environment.home, project.past.passes.inherited(), unused);
  for (const fs::path& folder : expand_path(m_kept, "*")) {
    if (seconds_since_1970() - seconds_modified(folder) > project.matrix.reuse_for.count()) {
      remove_tree(folder);
    }
  }
}

/// A commit from before the matrix is tried with the present one.
matrix::Matrix BisectTrials::matrix_in_checkout() const {
  const auto& file = m_project.matrix_file;
  if (!file || !fs::exists(m_checkout.workspace() / *file)) {
    return m_project.matrix;
  }
  Diagnostics diagnostics;
  auto matrix = matrix::load(
      *file, read_input(m_checkout.workspace() / *file, "the matrix", k_largest_matrix_at_a_commit),
      diagnostics);
  if (!matrix) {
    throw UserError("{} has {}", *file, count_of(diagnostics.count(Severity::error), "error"));
  }
  // The commit is judged as it was in its own day.
  for (matrix::QuarantineEntry& entry : matrix->quarantine) {
    entry.ends = std::numeric_limits<double>::infinity();
  }
  return std::move(*matrix);
}

BisectTrials::Planned BisectTrials::plan_at(const std::string& commit, bool may_reuse) {
  m_checkout.switch_to(commit);
  Environment environment = m_project.environment;
  environment.variables = without_git_locations(std::move(environment.variables));
  Project project = open_project(
      std::move(environment), {m_checkout.workspace(), matrix_in_checkout(), m_project.matrix_file},
      m_project.event);
  project.matrix.trigger = find_trigger(project, m_request.choices);
  std::vector<std::size_t> cells =
      select_cells(project.matrix, m_request.run.selection.cells, std::nullopt);
  const bool is_partial = !may_reuse || m_request.run.selection.is_partial();
  PlanToRun to_run =
      plan_run(project, {.may_reuse = may_reuse, .is_change_unknown = true}, is_partial);
  return {std::move(project), std::move(to_run), std::move(cells)};
}

CellFingerprints BisectTrials::fingerprints_at(const std::string& commit) {
  throw_if_interrupted();
  try {
    const auto [project, to_run, cells] = plan_at(commit, false);
    return fingerprints_in(to_run.plan, cells, commit);
  } catch (const std::runtime_error& error) {
    throw_if_interrupted();
    m_obstacle = printable(error.what());
    log::warning("{:.10} cannot be tested: {}", commit, m_obstacle);
    return {};
  }
}

fs::path BisectTrials::folder_of(const std::string& cell, const std::string& fingerprint) const {
  constexpr std::size_t digits = 32;
  const matrix::Cell* definition = m_project.matrix.find_cell(cell);
  const bool has_levels = !definition || judges_regressions(m_project.matrix, *definition);
  return m_kept / Hasher()
                      .add("cell", cell)
                      .add("fingerprint", fingerprint)
                      .add("levels", has_levels ? m_good : "")
                      .add("tests", shell_join(m_request.run.selection.tests))
                      .add("environment", m_project.past.passes.environment())
                      .hex()
                      .substr(0, digits);
}

void BisectTrials::add_recorded(const std::string& cell, const std::string& fingerprint,
                                std::vector<results::Result>& results) {
  history::History history(history_sources(m_project));
  history.update_offline();
  for (const history::RecordRef& record :
       history.with_fingerprint(cell, fingerprint, k_attempts_of_a_commit)) {
    const auto attempt = history.read(record);
    const bool has_verdict = attempt && (attempt->status == results::Status::passed ||
                                         attempt->status == results::Status::failed);
    // A pass may be of other files than its fingerprint's, and a record leaves out reused tests.
    if (!has_verdict || attempt->partial || attempt->has_carried_work ||
        (!attempt->why_not_reusable.empty() && attempt->tests.flaky == 0)) {
      continue;
    }
    const auto& parts = attempt->fingerprint.parts;
    if (attempt->scope == k_local_scope && !(m_environment && has(parts, *m_environment))) {
      continue;
    }
    try {
      if (results::Result result = history.read_result(*attempt);
          !result.stages.empty() && !rests_on_a_level(result)) {
        results.push_back(std::move(result));
      }
    } catch (const InfraError& error) {
      log::debug("{}", error.what());
    }
  }
}

BisectTrials::Known& BisectTrials::known_of(const std::string& cell,
                                            const std::string& fingerprint) {
  const auto [entry, is_new] = m_known.try_emplace({cell, fingerprint});
  Known& known = entry->second;
  if (is_new && m_request.is_fresh) {
    remove_tree(folder_of(cell, fingerprint));
  } else if (is_new) {
    add_recorded(cell, fingerprint, known.results);
    known.recorded = known.results.size();
    for (const fs::path& file : expand_path(folder_of(cell, fingerprint), "*.json")) {
      try {
        auto result = results::result_from_json(try_read_file(file).value_or(""), file.native());
        // There may be enough measurements by now.
        if (!has_metric(result, &results::Metric::is_unjudged)) {
          known.results.push_back(std::move(result));
        }
      } catch (const UserError& error) {
        log::debug("{}", error.what());
      }
    }
  }
  return known;
}

std::span<const results::Result> BisectTrials::results_of(const std::string& cell,
                                                          const std::string& fingerprint,
                                                          Among among) {
  const Known& known = known_of(cell, fingerprint);
  return std::span(known.results).subspan(among == Among::trials ? known.recorded : 0);
}

void BisectTrials::keep(const results::Result& result, const std::string& fingerprint) {
  known_of(result.cell, fingerprint).results.push_back(result);
  write_file(folder_of(result.cell, fingerprint) / fmt::format("{:.6f}.json", result.started),
             to_json(result));
}

CellFingerprints BisectTrials::run(const std::string& commit, const Strings& cells) {
  auto [project, to_run, selected] = plan_at(commit, true);
  const CellFingerprints planned_as = fingerprints_in(to_run.plan, selected, commit);
  RunRequest request = m_request.run;
  request.results = project.workspace / k_state_folder / "results";
  request.snapshot = to_run.snapshot;
  request.is_in_copy = true;
  request.keeps_passes = true;
  request.selection.cells = cells;
  request.selection.is_fresh = true;
  remove_tree(request.results);

  const RunOutcome outcome = m_run(project, to_run.plan, request);
  throw_if_interrupted();
  for (const report::Row& row : outcome.verdict.rows) {
    if (row.state == report::State::fault || row.state == report::State::cancelled) {
      throw InfraError("{} did not finish at {:.10}: {}\nthe same command goes on from here",
                       row.cell.id, commit, printable(row.detail));
    }
  }
  bool has_learnt = false;
  for (const report::Row& row : outcome.verdict.rows) {
    has_learnt |= row.stored && row.stored->result.later_fingerprint() != row.cell.fingerprint;
  }
  CellFingerprints fingerprints = has_learnt ? fingerprints_at(commit) : planned_as;
  for (const std::string& cell : cells) {
    const auto row = std::ranges::find(outcome.verdict.rows, cell,
                                       [](const report::Row& one) { return one.cell.id; });
    results::Result result{};
    result.cell = cell;  // A cell with none of the chosen tests is not run, and has not failed.
    if (row != outcome.verdict.rows.end()) {
      result = row->stored ? row->stored->result : not_built(*row);
    }
    keep(result, value_or(fingerprints, cell, commit));
  }
  return fingerprints;
}

}  // namespace ci_driver::app
