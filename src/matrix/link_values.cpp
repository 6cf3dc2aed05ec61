#include <ranges>

#include <fmt/core.h>

#include "ci_driver/matrix/actions.hpp"
#include "ci_driver/matrix/step.hpp"
#include "passes.hpp"

namespace ci_driver::matrix {
namespace {

/// Collects what the expressions of one job read, through its recipes and `values`.
class ReadsCollector {
public:
  explicit ReadsCollector(const Matrix& matrix) : m_matrix(matrix) {}

  JobReads of(const Job& job) && {
    const Platform& platform = *job.platform;
    add_passed_through(job.with());
    if (!job.is_workflow_call()) {
      add_passed_through(platform.container);
      for (const ActionSteps* steps : {&platform.setup, &job.setup, &job.after()}) {
        add_passed_through({.items = *steps});
      }
      for (const Named<LocatedTemplate>& variable : env_of(m_matrix, job)) {
        m_reads.in_stages.add(variable.value.value);
      }
    }
    // GitHub has `steps`, `needs` and the rest of its own. A cache's key never covers the event.
    m_reads.in_workflow.keep_only(job.is_cache()
                                      ? Strings{"params", "values"}
                                      : Strings{"params", "values", "schedule", "github"});
    if (job.condition) {
      m_reads.in_condition.add(job.condition->value);
    }
    follow_values(m_reads.in_condition);
    m_reads.in_stages.add(m_reads.in_condition);
    add(job.stages);
    follow_values(m_reads.in_stages);
    m_reads.all = m_reads.in_stages;
    m_reads.all.add(m_reads.in_workflow);
    follow_values(m_reads.all);
    return std::move(m_reads);
  }

private:
  /// A value reads only earlier ones, so one pass from the end finds them all.
  void follow_values(Reads& reads) const {
    for (const auto& [name, span, text] : std::views::reverse(m_matrix.values)) {
      if (reads.has({"values", name})) {
        reads.add(text.value);
      }
    }
  }

  void add(const std::vector<Stage>& stages) {
    for (const Stage& stage : stages) {
      m_reads.in_stages.add(reads_of(stage));
      const Recipe* recipe =
          stage.recipe ? find_named(m_matrix.recipes, stage.recipe->value) : nullptr;
      if (recipe && m_recipes.insert(recipe).second) {
        add(*recipe);
      }
    }
  }

  void add(const Recipe& recipe) {
    for (const Named<Argument>& input : recipe.inputs) {
      for (const LocatedTemplate& item : input.value.items) {
        m_reads.in_stages.add(item.value);
      }
    }
    add(recipe.stages);
  }

  void add_passed_through(const yaml::Node& node) {
    for_each_passed_through(node, [&](const expr::Template& text, const Span& /*span*/) {
      m_reads.in_workflow.add(text);
    });
  }

  const Matrix& m_matrix;
  JobReads m_reads;
  std::set<const Recipe*> m_recipes;
};

/// Notes which values of its needs the cell reads, in the cells that give them.
void link_outputs(Matrix& matrix, Cell& cell) {
  const Reads& reads = cell.reads();
  cell.reads_late_values = reads.has({"steps"});
  if (cell.job->is_cache() || !reads.has({"needs"})) {
    return;
  }
  for (const Dependency& edge : cell.dependencies) {
    if (!edge.is_need() && edge.kind != Dependency::Kind::judged) {
      continue;
    }
    Cell& need = matrix.cells[edge.target];
    if (need.job->is_cache()) {
      continue;
    }
    const bool is_result_read = reads.has({"needs", need.job->name, "result"});
    cell.reads_late_values |= is_result_read;
    if (edge.is_need() && !need.job->is_workflow_call()) {
      const Strings names = reads.members_of({"needs", need.job->name, "outputs"});
      need.read_values.insert(names.begin(), names.end());
      need.is_ending_read |= is_result_read && need.may_end_as_skipped;
      cell.reads_late_values |= !names.empty();
    }
  }
}

bool may_end_as_skipped(const Matrix& matrix, const Cell& cell) {
  const Strings attempt{"github", "run_attempt"};
  if (cell.job->is_cache() || (!cell.reads_late_values && !cell.reads().has(attempt))) {
    return false;
  }
  return cell.job_reads->in_condition.has(attempt) ||
         std::ranges::all_of(steps_of(matrix, cell), &Step::has_condition);
}

/// Of a job that is only waited for, GitHub tells at most whether it failed.
void refuse_results_that_do_not_arrive(const Matrix& matrix, const Cell& cell,
                                       Diagnostics& diagnostics) {
  const Strings named = cell.reads().members_of({"needs"});
  if (named.empty() || cell.job->waits_for.empty()) {
    return;
  }
  std::set<std::string> needed;
  for (const std::size_t need : cell.needs()) {
    needed.insert(matrix.cells[need].job->name);
  }
  for (const Dependency& edge : cell.dependencies) {
    const bool is_awaited = edge.kind == Dependency::Kind::awaited;
    if (!is_awaited && edge.kind != Dependency::Kind::judged) {
      continue;
    }
    const Cell& other = matrix.cells[edge.target];
    const std::string& name = other.job->name;
    if ((is_awaited || other.may_end_as_skipped) && !needed.contains(name) &&
        has(named, lower_ascii(name))) {
      diagnostics.error(
          cell.job->waits_for.front().span,
          fmt::format("'{}' only waits for '{}', so it cannot read its result", cell.job->name,
                      name),
          is_awaited ? "name it in 'needs'; 'if-needs' applies to 'waits-for' only in a job that "
                       "needs no job"
                     : "name it in 'needs'; only its own result tells whether it was skipped");
    }
  }
}

}  // namespace

void link_values(Matrix& matrix, Diagnostics& diagnostics) {
  std::map<const Job*, std::shared_ptr<const JobReads>> by_job;
  for (Cell& cell : matrix.cells) {
    auto& reads = by_job[cell.job.get()];
    if (!reads) {
      reads = std::make_shared<const JobReads>(ReadsCollector(matrix).of(*cell.job));
      matrix.reads.add(reads->all);
    }
    cell.job_reads = reads;
    link_outputs(matrix, cell);
    cell.may_end_as_skipped = may_end_as_skipped(matrix, cell);
    refuse_results_that_do_not_arrive(matrix, cell, diagnostics);
  }
  for (const Rule& rule : matrix.rules) {
    if (rule.condition) {
      Reads reads;
      reads.add(rule.condition->value);
      reads.keep_only({"github", "params"});  // Rules take `pr` from the plan's facts.
      matrix.reads.add(reads);
    }
  }
}

}  // namespace ci_driver::matrix
