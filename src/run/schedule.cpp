#include "ci_driver/run/schedule.hpp"

#include <set>

#include "choosing.hpp"
#include "ci_driver/matrix/has_work.hpp"
#include "ci_driver/matrix/selector.hpp"

namespace ci_driver::run {
namespace {

using plan::Action;

class Scheduler {
public:
  Scheduler(const matrix::Matrix& matrix, const plan::Plan& plan, const Settings& settings,
            const Machine& machine)
      : m_matrix(matrix),
        m_plan(plan),
        m_settings(settings),
        m_selection(settings.selection),
        m_machine(machine) {
    m_schedule.record = plan;
  }

  Schedule make() && {
    require_same_matrix(m_matrix, m_plan);
    m_schedule.chosen = m_selection.cells.empty() ? default_cells() : selected();
    if (m_selection.is_partial()) {
      narrow();
    }
    for (const std::size_t cell : m_schedule.chosen) {
      add(cell, "selected for this run");
    }
    m_schedule.cells.assign(m_added.begin(), m_added.end());
    for (const std::size_t cell : m_schedule.cells) {
      note_unpassed(m_matrix.cells[cell]);
    }
    for (std::size_t i = 0; i < m_plan.cells.size(); ++i) {
      if (m_plan.cells[i].action == Action::run && !m_added.contains(i)) {
        leave(i);
      }
    }
    return std::move(m_schedule);
  }

private:
  [[nodiscard]] bool is_idle(std::size_t cell) const {
    return !has_work(m_matrix, m_matrix.cells[cell], m_plan.eval_context());
  }

  /// The folder of a need that does not have to run.
  [[nodiscard]] std::optional<fs::path> delivery(std::size_t need) const {
    const plan::PlannedCell& planned = m_plan.cells[need];
    if (planned.kind == plan::Kind::cache) {
      return m_machine.has_cache(need) ? std::optional(fs::path()) : std::nullopt;
    }
    for (const auto& [result, folder] : m_machine.earlier) {
      if (result.cell == planned.id && result.status == results::Status::passed &&
          !result.partial && result.is_of(planned.fingerprint)) {
        return folder;
      }
    }
    const bool is_reused = planned.cached_pass && (planned.cached_pass->has_outputs ||
                                                   !m_matrix.cells[need].has_outputs());
    return is_reused ? std::optional(fs::path()) : std::nullopt;
  }

  /// The cells for a call without selectors. Tests may be chosen from cells that the plan skips.
  std::vector<std::size_t> default_cells() {
    if (!m_selection.chooses_tests()) {
      return planned_for_here();
    }
    std::vector<std::size_t> cells;
    for (std::size_t i = 0; i < m_matrix.cells.size(); ++i) {
      const matrix::Job& job = *m_matrix.cells[i].job;
      if (!job.is_workflow_call() && (m_selection.only_failed || !job.is_cache())) {
        cells.push_back(i);
      }
    }
    return cells;
  }

  std::vector<std::size_t> planned_for_here() {
    std::vector<std::size_t> cells;
    for (std::size_t i = 0; i < m_plan.cells.size(); ++i) {
      const matrix::Cell& cell = m_matrix.cells[i];
      if (m_plan.cells[i].action != Action::run) {
        continue;
      }
      std::optional<std::string> why =
          cell.job->is_workflow_call() ? "only GitHub runs a workflow" : m_machine.why_unfit(cell);
      for (const std::size_t need : cell.needs()) {
        if (!why && m_unfit.contains(need) && !m_matrix.cells[need].job->is_workflow_call() &&
            !delivery(need)) {
          why = fmt::format("it needs {}", m_matrix.cells[need].id);
        }
      }
      if (why) {
        m_unfit[i] = *why;
      } else if (!cell.job->is_cache()) {  // Hours of building, unless something here needs it.
        cells.push_back(i);
      }
    }
    return cells;
  }

  std::vector<std::size_t> selected() {
    std::set<std::size_t> cells;
    for (const std::string& selector : m_selection.cells) {
      const std::vector<std::size_t> found = cells_named(m_matrix, selector);
      if (std::ranges::all_of(found, [&](std::size_t cell) {
            return m_matrix.cells[cell].job->is_workflow_call();
          })) {
        throw UserError("'{}' is a workflow, which only GitHub can run", selector);
      }
      cells.insert(found.begin(), found.end());
    }
    std::vector<std::size_t> chosen;
    for (const std::size_t cell : cells) {
      if (m_matrix.cells[cell].job->is_workflow_call() || is_idle(cell)) {
        m_schedule.notes.push_back(fmt::format(
            "{} is skipped: {}", m_matrix.cells[cell].id,
            is_idle(cell) ? why_idle(m_matrix, m_matrix.cells[cell], m_plan.eval_context())
                          : "only GitHub runs a workflow"));
      } else {
        chosen.push_back(cell);
      }
    }
    return chosen;
  }

  /// Whether `--test` or `--failed` may choose tests from this cell.
  bool may_have_the_tests(const matrix::Cell& cell, const std::optional<results::LastRun>& last) {
    if (!m_selection.only_failed) {
      const bool is_in_use = last || m_matrix.is_due(*cell.job, m_plan.tier);
      return !m_selection.cells.empty() || (is_in_use && !m_machine.why_unfit(cell));
    }
    if (!last || !last->has_failures()) {
      return false;
    }
    const auto why = m_machine.why_unfit(cell);
    if (why) {
      m_left_failures.push_back(fmt::format("{} failed, but cannot run here: {}", cell.id, *why));
    }
    return !why;
  }

  std::vector<Candidate> candidates() {
    std::vector<Candidate> all;
    for (const std::size_t index : m_schedule.chosen) {
      const matrix::Cell& cell = m_matrix.cells[index];
      auto last_run = m_selection.chooses_tests() ? m_machine.last_run(cell) : std::nullopt;
      if (!m_selection.chooses_tests() || may_have_the_tests(cell, last_run)) {
        const CellPaths paths(m_settings, cell);
        all.push_back({index, cell.cell_id(),
                       outline_of(m_matrix, cell,
                                  context_of(m_matrix, m_plan, m_settings, cell, paths), paths),
                       std::move(last_run)});
      }
    }
    return all;
  }

  Choices choose() {
    const std::vector<Candidate> all = candidates();
    if (m_selection.is_visit) {
      return choose_visit(all, m_selection);
    }
    if (!m_selection.only_failed) {
      return (m_selection.tests.empty() ? choose_stages : choose_tests)(all, m_selection);
    }
    Choices choices = all.empty() ? Choices() : choose_failures(all, m_selection);
    if (!m_left_failures.empty() && !m_settings.context().is_workflow_step) {
      m_left_failures.back() += "; to try anyway, add --no-gpu-check";
    }
    std::ranges::move(m_left_failures, std::back_inserter(choices.notes));
    if (choices.cells.empty() && !choices.notes.empty()) {
      throw UserError("{}", join(choices.notes, "; "));
    }
    return choices;
  }

  void narrow() {
    Choices choices = choose();
    std::ranges::move(choices.notes, std::back_inserter(m_schedule.notes));
    m_schedule.sought = std::move(choices.sought);
    m_schedule.chosen.clear();
    // Dependants come first, so that it is known by then whether a cell is needed.
    std::set<std::size_t> needed;
    for (std::size_t i = m_matrix.cells.size(); i-- > 0;) {
      const auto choice = choices.cells.find(i);
      if (choice != choices.cells.end() || needed.contains(i)) {
        std::ranges::copy(m_matrix.cells[i].needs(), std::inserter(needed, needed.end()));
      }
      if (choice == choices.cells.end()) {
        continue;
      }
      const bool is_whole = choices.whole.contains(i) ||
                            (m_selection.chooses_tests() && must_run_whole(i, needed.contains(i)));
      if (!is_whole) {
        m_schedule.choices[i] = std::move(choice->second);
      }
      if (!is_whole || choices.certain.contains(i)) {
        m_schedule.chosen.insert(m_schedule.chosen.begin(), i);
      }
    }
  }

  /// Chosen tests make only part of a cell's outputs, and a cache that is not stored wastes hours.
  [[nodiscard]] bool must_run_whole(std::size_t index, bool is_needed) const {
    const matrix::Cell& cell = m_matrix.cells[index];
    return (is_needed && cell.delivers()) || (cell.job->is_cache() && m_selection.only_failed);
  }

  void add(std::size_t cell, const std::string& reason) {
    if (!m_added.insert(cell).second) {
      return;
    }
    const matrix::Cell& definition = m_matrix.cells[cell];
    const bool was_planned = m_plan.cells[cell].action == Action::run;
    if (!was_planned) {
      plan::PlannedCell& recorded = m_schedule.record.cells[cell];
      recorded.action = Action::run;
      recorded.reason = reason;
      recorded.untested.reset();
      recorded.cached_pass.reset();
    }
    for (const std::size_t need : definition.needs()) {
      if (m_matrix.cells[need].job->is_workflow_call() || is_idle(need)) {
        continue;
      }
      if (!definition.job->needs_passes() && was_planned && !is_planned(need)) {
        continue;  // The plan has decided that it does without.
      }
      if (const results::Result* result = earlier_result(need);
          result && result->status == results::Status::skipped) {
        add_unique(m_schedule.skipped_needs, need);
        continue;
      }
      // The gate wants a result for a cache that was planned to run, even if it is here by now.
      const bool owes_result = m_plan.cells[need].kind == plan::Kind::cache &&
                               m_plan.cells[need].action == Action::run && !m_settings.only;
      if (const auto folder = delivery(need); folder && !owes_result) {
        m_schedule.delivered[need] = *folder;
      } else if (!m_settings.only) {
        add(need, "needed by " + m_matrix.cells[cell].id);
      }
    }
  }

  [[nodiscard]] bool is_planned(std::size_t cell) const {
    return m_plan.cells[cell].action != Action::skip;
  }

  [[nodiscard]] const results::Result* earlier_result(std::size_t cell) const {
    for (const auto& [result, folder] : m_machine.earlier) {
      if (result.cell == m_plan.cells[cell].id && !result.partial &&
          result.is_of(m_plan.cells[cell].fingerprint)) {
        return &result;
      }
    }
    return nullptr;
  }

  /// How the workflow says that the cell's job ended, if it did not pass. An allowed failure is a
  /// success there.
  [[nodiscard]] std::optional<matrix::Ending> ending_in_workflow(std::size_t cell) const {
    const std::string prefix = m_plan.cells[cell].caller + "=";
    for (const std::string& word : words(value_or(m_settings.env, "CI_DRIVER_UNPASSED"))) {
      if (word.starts_with(prefix)) {
        const auto ending = matrix::k_endings.parse(word.substr(prefix.size()));
        return ending && ending != matrix::Ending::success ? *ending : matrix::Ending::failure;
      }
    }
    return std::nullopt;
  }

  /// Finds out how the cells ended that `follower` follows, where they are not run here.
  void note_unpassed(const matrix::Cell& follower) {
    if (follower.job->needs_passes()) {
      return;
    }
    for (const std::size_t cell : follower.followed()) {
      const results::Result* result = earlier_result(cell);
      const bool has_passed = m_plan.cells[cell].action == Action::reuse ||
                              (result && result->status == results::Status::passed);
      const bool ran_in_workflow = m_settings.only && m_settings.context().is_workflow_step &&
                                   m_plan.cells[cell].action == Action::run;
      const auto ending = ran_in_workflow ? ending_in_workflow(cell) : std::nullopt;
      if (m_added.contains(cell) || has_passed || m_schedule.delivered.contains(cell)) {
        continue;
      }
      if (result) {
        m_schedule.unpassed[cell] = {ending_of(result->status), result->outputs};
      } else if (ending || !ran_in_workflow) {
        m_schedule.unpassed[cell] = {ending.value_or(matrix::Ending::skipped)};
      }
    }
  }

  void leave(std::size_t cell) {
    plan::PlannedCell& recorded = m_schedule.record.cells[cell];
    recorded.action = Action::skip;
    recorded.untested = plan::Untested::machine;
    recorded.reason =
        m_unfit.contains(cell) ? "not run here: " + m_unfit[cell] : "not selected for this run";
    if (m_unfit.contains(cell)) {
      m_schedule.notes.push_back(fmt::format("{} is {}", recorded.id, recorded.reason));
    }
  }

  const matrix::Matrix& m_matrix;
  const plan::Plan& m_plan;
  const Settings& m_settings;
  const Selection& m_selection;
  const Machine& m_machine;
  std::set<std::size_t> m_added;
  std::map<std::size_t, std::string> m_unfit;
  Strings m_left_failures;
  Schedule m_schedule;
};

}  // namespace

matrix::Ending ending_of(results::Status status) {
  switch (status) {
    case results::Status::skipped: return matrix::Ending::skipped;
    case results::Status::passed: return matrix::Ending::success;
    case results::Status::cancelled: return matrix::Ending::cancelled;
    default: return matrix::Ending::failure;
  }
}

void require_same_matrix(const matrix::Matrix& matrix, const plan::Plan& plan) {
  if (!std::ranges::equal(matrix.cells, plan.cells, {}, &matrix::Cell::id,
                          &plan::PlannedCell::id)) {
    throw UserError("the plan has other cells than this matrix has; make it again");
  }
}

Schedule make_schedule(const matrix::Matrix& matrix, const plan::Plan& plan,
                       const Settings& settings, const Machine& machine) {
  return Scheduler(matrix, plan, settings, machine).make();
}

std::optional<std::string> why_unfit(const matrix::Platform& platform, const std::string& arch,
                                     const gpu::Inventory* inventory) {
  if (replace_all(platform.arch, "arm64", "aarch64") != arch) {
    return fmt::format("expected the architecture {}, found {}", platform.arch, arch);
  }
  return platform.gpu && inventory ? gpu_request_of(platform).why_unmet(*inventory) : std::nullopt;
}

gpu::GpuRequest gpu_request_of(const matrix::Platform& platform) {
  return {platform.gpu.value_or(""), platform.gpus, platform.gpu_memory};
}

}  // namespace ci_driver::run
