#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "ci_driver/app/areas.hpp"
#include "ci_driver/app/plan.hpp"
#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/core/cell_id.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/facts/opened_files.hpp"
#include "ci_driver/observe/watcher.hpp"
#include "ci_driver/process/signals.hpp"
#include "clean_copy.hpp"

namespace ci_driver::app {
namespace {

observe::RepositoryFiles files_of_checkout(const Project& project) {
  const facts::Snapshot snapshot = facts::take_snapshot(project.matrix, Tier::presubmit,
                                                        {.workspace = project.workspace,
                                                         .matrix_file = project.matrix_file,
                                                         .context = project.context()});
  if (!snapshot.checkout) {
    throw InfraError("the repository cannot be read; `ci-driver plan` says why");
  }
  return facts::repository_files(snapshot);
}

std::optional<std::string_view> sign_of_publishing(const matrix::Job& job) {
  if (!job.environment().empty()) {
    return "an 'environment'";
  }
  if (!job.secrets.empty()) {
    return "'secrets'";
  }
  if (std::ranges::any_of(job.permissions,
                          [](const auto& scope) { return scope.second == "write"; })) {
    return "a permission to write";
  }
  if (job.is_only_for_git_tags()) {
    return "'when: git-tag'";
  }
  return job.when.empty() && !job.is_cache() ? std::optional("an empty 'when'") : std::nullopt;
}

class FullRun {
public:
  FullRun(const Project& project, RunRequest request, const ShownRun& show)
      : m_matrix(project.matrix),
        m_request(std::move(request)),
        m_show(show),
        m_copy(project),
        m_in_copy(project),
        m_original(project.workspace, files_of_checkout(project)) {
    m_in_copy.workspace = m_copy.workspace();
    m_in_copy.environment.variables = without_git_locations(project.environment.variables);
    // As in a workflow, each cell starts from a checkout and from the results of its needs.
    m_request.watches_all = true;
    m_request.is_in_copy = true;
    m_request.only = true;
    m_request.is_plan_saved = true;
  }

  areas::WatchedRun run() && {
    const std::vector<std::size_t> cells = choose_cells();
    if (cells.empty()) {
      return std::move(m_run);
    }
    process::catch_signals();
    remove_tree(m_request.results);
    m_copy.renew();
    const plan::Plan plan =
        plan_run(m_in_copy, {.selection = cells, .is_change_unknown = true}, false).plan;
    for (std::size_t cell = 0; cell < plan.cells.size(); ++cell) {
      const plan::PlannedCell& planned = plan.cells[cell];
      if (planned.action == plan::Action::skip) {
        m_run.why_not_run.emplace(planned.id, planned.reason);
      } else if (planned.action == plan::Action::run && planned.kind != plan::Kind::workflow) {
        run_in_copy(plan, cell);
      }
    }
    return std::move(m_run);
  }

private:
  std::vector<std::size_t> choose_cells() {
    const Strings& selectors = m_request.selection.cells;
    const std::vector<std::size_t> selected = select_cells(m_matrix, selectors, std::nullopt);
    const run::FitCheck why_unfit =
        run::make_fit_check(m_request.gpu_allocator.host, m_in_copy.context().arch);
    std::vector<std::size_t> cells;
    for (std::size_t i = 0; i < m_matrix.cells.size(); ++i) {
      const matrix::Cell& cell = m_matrix.cells[i];
      if (cell.job->is_workflow_call()) {
        continue;
      }
      std::optional<std::string> why = why_unfit(cell);
      if (const auto sign = selectors.empty() ? sign_of_publishing(*cell.job) : std::nullopt) {
        why = fmt::format("it has {}, as jobs that publish do, so it takes a selector", *sign);
      }
      for (const std::size_t need : cell.needs()) {
        if (!why && m_run.why_not_run.contains(m_matrix.cells[need].id)) {
          why = "it needs " + m_matrix.cells[need].id;
        }
      }
      if (why) {
        m_run.why_not_run[cell.id] = *why;
      } else if (selectors.empty() ? !cell.job->is_cache() : has(selected, i)) {
        cells.push_back(i);
      }
    }
    return cells;
  }

  void run_in_copy(const plan::Plan& plan, std::size_t cell) {
    const plan::PlannedCell& planned = plan.cells[cell];
    for (const std::string& need : planned.needs) {
      if (has(m_not_passed, need)) {
        m_run.why_not_run[planned.id] = fmt::format("it needs {}, which did not pass", need);
        m_not_passed.push_back(planned.id);
        return;
      }
    }
    if (std::exchange(m_is_copy_used, true)) {
      m_copy.renew();
    }
    m_request.selection.cells = {planned.id};
    // An editable install, or a path in a variable, leads a cell back to the original files.
    const auto watch =
        m_original.watch({planned.id, std::vector(m_original.files().paths.size(), false),
                          m_in_copy.environment.variables});
    watch->command_starts("");
    m_show(m_in_copy, plan, m_request);
    watch->command_ended();
    throw_if_interrupted();
    take_result(planned.id, watch->finish());
  }

  void take_result(const std::string& cell, const observe::Sighting& in_original) {
    Strings damaged;
    const auto stored = results::load_results(m_request.results / slug(cell), damaged);
    const auto found = std::ranges::find(
        stored, cell, [](const results::ResultFolder& folder) { return folder.result.cell; });
    if (found == stored.end() || found->result.status > results::Status::passed) {
      m_not_passed.push_back(cell);
    }
    if (found == stored.end()) {
      return;
    }
    std::optional<results::AllOpened> seen = load_opened(*found);
    if (seen) {
      seen->opened.add(in_original.opened);
      seen->gap = seen->gap.empty() ? in_original.gap : seen->gap;
      seen->has_walked |= in_original.has_walked;
      seen->is_checkout_clean = true;  // Edits that are not committed hide nothing.
      save_opened(*seen, found->folder);
    }
    m_run.cells[cell] = {found->result, std::move(seen)};
  }

  const matrix::Matrix& m_matrix;
  RunRequest m_request;
  const ShownRun& m_show;
  CleanCopy m_copy;
  bool m_is_copy_used = false;
  Project m_in_copy;
  observe::Watcher m_original;
  Strings m_not_passed;
  areas::WatchedRun m_run;
};

}  // namespace

areas::WatchedRun watch_every_cell(const Project& project, RunRequest request,
                                   const ShownRun& run) {
  FullRun full_run(project, std::move(request), run);
  prepare_state_folder(project.workspace);
  log::info("each cell runs in a fresh copy of the files that git tracks");
  return std::move(full_run).run();
}

}  // namespace ci_driver::app
