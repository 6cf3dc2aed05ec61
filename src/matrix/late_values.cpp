#include "ci_driver/matrix/late_values.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::matrix {
namespace {

expr::Value object_of(const StringMap& texts) {
  return expr::Object(texts.begin(), texts.end());
}

/// Adds the outputs of `giver` to those of the other cells of its job. As on GitHub, an empty value
/// gives way. GitHub then takes whichever cell ended last, which would make the outcome a race.
void merge_outputs(const Cell& giver, const StringMap& outputs, const Strings& read_names,
                   StringMap& merged) {
  for (const auto& [name, value] : outputs) {
    const bool is_read = has(read_names, "*") || has(read_names, lower_ascii(name));
    if (!is_read || value.empty()) {
      continue;
    }
    if (const std::string& earlier = merged.try_emplace(name, value).first->second;
        earlier != value) {
      throw UserError(
          "the cells of '{}' give different values for its output '{}'; need one cell, as in "
          "'needs: {}', or let each cell write a name of its own",
          giver.job->name, printable(name), giver.id);
    }
  }
}

}  // namespace

void add_needs(const Matrix& matrix, const Cell& cell, const std::map<std::size_t, Ended>& needs,
               expr::Context& context) {
  std::map<std::string, Ended> jobs;
  for (const auto& [index, ended] : needs) {
    const Cell& need = matrix.cells[index];
    if (!need.job->is_cache()) {
      Ended& job = jobs[need.job->name];
      job.ending = std::max(job.ending, ended.ending);
      merge_outputs(need, ended.outputs,
                    cell.reads().members_of({"needs", need.job->name, "outputs"}), job.outputs);
    }
  }
  expr::Value all = context.get("needs");
  for (const auto& [name, job] : jobs) {
    all = all.with(Strings{name, "result"}, k_endings(job.ending))
              .with(Strings{name, "outputs"}, object_of(job.outputs));
  }
  context.set("needs", all);
  std::erase_if(context.unknown,
                [](const std::string& name) { return name.starts_with("needs."); });
}

StepOutcomes::StepOutcomes(expr::Context& context) : m_context(context) {
  std::erase(m_context.unknown, "steps");
}

void StepOutcomes::add(const Step& step, const Ended& ended, bool is_excused) {
  const std::vector<Step::Frame>& frames = step.frames();
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const Stage& stage = *frames[i].stage;
    if (!stage.id) {
      continue;
    }
    Outcome& outcome = m_outcomes[&stage];
    if (step.starts(i)) {
      outcome = {};
    }
    outcome.ended.ending = std::max(outcome.ended.ending, ended.ending);
    outcome.conclusion =
        std::max(outcome.conclusion,
                 is_excused && ended.ending == Ending::failure ? Ending::success : ended.ending);
    for (const auto& [name, value] : ended.outputs) {
      outcome.ended.outputs[name] = value;
    }
    const expr::Object members{{"outputs", object_of(outcome.ended.outputs)},
                               {"outcome", k_endings(outcome.ended.ending)},
                               {"conclusion", k_endings(outcome.conclusion)}};
    const std::string name = i == 0 ? "steps" : steps_name_of(*frames[i - 1].recipe);
    m_context.set(name, m_context.get(name).with(Strings{stage.id->value}, members));
  }
}

std::string steps_name_of(const Recipe& recipe) {
  return "steps of " + recipe.name;
}

}  // namespace ci_driver::matrix
