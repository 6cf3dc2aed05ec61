#include "ci_driver/matrix/actions.hpp"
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
        m_reads.all.add(variable.value.value);
      }
    }
    // GitHub has `steps`, `needs` and the rest of its own. A cache's key never covers the event.
    m_reads.in_workflow.keep_only(job.is_cache()
                                      ? Strings{"params", "values"}
                                      : Strings{"params", "values", "schedule", "github"});
    m_reads.all.add(m_reads.in_workflow);
    add(job.condition);
    add(job.stages);
    // A value reads only earlier ones, so one pass from the end finds them all.
    for (auto value = m_matrix.values.rbegin(); value != m_matrix.values.rend(); ++value) {
      if (m_reads.all.has({"values", value->name})) {
        m_reads.all.add(value->value.value);
      }
    }
    return std::move(m_reads);
  }

private:
  void add(const std::optional<LocatedTemplate>& text) {
    if (text) {
      m_reads.all.add(text->value);
    }
  }

  void add(const std::vector<Stage>& stages) {
    for (const Stage& stage : stages) {
      m_reads.all.add(reads_of(stage));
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
        m_reads.all.add(item.value);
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
  for (const std::size_t index : cell.followed()) {
    Cell& need = matrix.cells[index];
    if (need.job->is_cache()) {
      continue;
    }
    const bool gives_values = !need.job->is_workflow_call() && has(cell.needs(), index);
    const Strings names =
        gives_values ? reads.members_of({"needs", need.job->name, "outputs"}) : Strings();
    need.read_values.insert(names.begin(), names.end());
    cell.reads_late_values |= !names.empty() || reads.has({"needs", need.job->name, "result"});
  }
}

}  // namespace

void link_values(Matrix& matrix) {
  std::map<const Job*, std::shared_ptr<const JobReads>> by_job;
  for (Cell& cell : matrix.cells) {
    auto& reads = by_job[cell.job.get()];
    if (!reads) {
      reads = std::make_shared<const JobReads>(ReadsCollector(matrix).of(*cell.job));
      matrix.reads.add(reads->all);
    }
    cell.job_reads = reads;
    link_outputs(matrix, cell);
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
