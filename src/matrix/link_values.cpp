#include "ci_driver/matrix/actions.hpp"
#include "ci_driver/matrix/late_values.hpp"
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
    for (auto value = m_matrix.values.rbegin(); value != m_matrix.values.rend(); ++value) {
      if (reads.has({"values", value->name})) {
        reads.add(value->value.value);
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
void link_outputs(Matrix& matrix, Cell& cell, Diagnostics& diagnostics) {
  const Reads& reads = cell.reads();
  cell.reads_late_values = reads.has({"steps"});
  if (cell.job->is_cache() || !reads.has({"needs"})) {
    return;
  }
  std::set<std::string> followed;
  for (const Dependency& edge : cell.dependencies) {
    if (!edge.is_need() && edge.kind != Dependency::Kind::judged) {
      continue;
    }
    Cell& need = matrix.cells[edge.target];
    if (need.job->is_cache()) {
      continue;
    }
    followed.insert(need.job->name);
    const bool is_result_read = reads.has({"needs", need.job->name, "result"});
    cell.reads_late_values |= is_result_read;
    if (edge.is_need() && !need.job->is_workflow_call()) {
      const Strings names = reads.members_of({"needs", need.job->name, "outputs"});
      need.read_values.insert(names.begin(), names.end());
      need.is_ending_read |= is_result_read && may_end_as_skipped(need);
      cell.reads_late_values |= !names.empty();
    }
  }
  const Strings named = reads.members_of({"needs"});
  for (const std::size_t index : cell.awaited()) {
    const std::string& name = matrix.cells[index].job->name;
    if (!followed.contains(name) && has(named, lower_ascii(name))) {
      diagnostics.error(
          cell.job->waits_for.front().span,
          fmt::format("'{}' only waits for '{}', so it cannot read its result", cell.job->name,
                      name),
          "name it in 'needs'; 'if-needs' applies to 'waits-for' only in a job that needs no job");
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
    link_outputs(matrix, cell, diagnostics);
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
