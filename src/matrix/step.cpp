#include "ci_driver/matrix/step.hpp"

#include <span>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/matrix/free_text.hpp"
#include "ci_driver/matrix/named_files.hpp"
#include "ci_driver/matrix/secret_variables.hpp"
#include "measure.hpp"
#include "recipe_call.hpp"
#include "script.hpp"

namespace ci_driver::matrix {
namespace {

/// An entry that holds an output or a ref is a pattern only if its own text makes it one.
EachList each_list(const Named<LocatedTemplates>& written, const expr::Context& context) {
  EachList list{written.name, render_list(written.value, context)};
  for (const LocatedTemplate& entry : written.value) {
    const auto is_pattern = [](const expr::Template::Part& part) {
      return EachList::looks_like_pattern(part.text);
    };
    if (gives_foreign_text(entry) && std::ranges::none_of(entry.value.parts(), is_pattern)) {
      std::ranges::move(render_list({entry}, context), std::inserter(list.given, list.given.end()));
    }
  }
  return list;
}

Patterns with_all_below(const LocatedTemplates& texts, const expr::Context& context) {
  Patterns patterns;
  for (const std::string& text : render_list(texts, context)) {
    patterns.push_back(Pattern::parse(text).and_below());
  }
  return patterns;
}

std::string selection_of(const ReuseTests& reuse, const expr::Context& context) {
  if (reuse.select_is_list || reuse.select.empty()) {
    return shell_join(render_list(reuse.select, context));
  }
  return std::string(trim(render(reuse.select.front(), context)));
}

/// Applies a stage's `reuse-tests` to those of its steps that have tests, or else to the last.
void narrow_steps(std::span<Step> steps, const ReuseTests& reuse) {
  const auto has_tests = [](const Step& step) {
    return !step.prepares() && (step.fans_out() || step.has_junit());
  };
  const bool any_has_tests = std::ranges::any_of(steps, has_tests);
  for (Step& step : steps) {
    if (any_has_tests ? has_tests(step) : &step == &steps.back()) {
      step.narrow_by(reuse);
    }
  }
}

void add_steps(const Matrix& matrix, const Platform& platform, const std::vector<Stage>& stages,
               std::vector<Step::Frame>& frames, std::vector<Step>& steps) {
  for (const Stage& stage : stages) {
    const Recipe* recipe = stage.recipe ? find_named(matrix.recipes, stage.recipe->value) : nullptr;
    const std::size_t first = steps.size();
    frames.push_back({&stage, recipe});
    if (recipe) {
      add_steps(matrix, platform, recipe->stages, frames, steps);
    } else {
      steps.emplace_back(platform, frames);
    }
    frames.pop_back();
    if (stage.reuse_tests) {
      narrow_steps(std::span(steps).subspan(first), *stage.reuse_tests);
    }
  }
}

}  // namespace

Step Step::with_commit_files(Substitute substitute) const {
  Step step = *this;
  step.m_commit_file = std::move(substitute);
  return step;
}

std::vector<expr::Context> Step::contexts(const expr::Context& outermost) const {
  std::vector<expr::Context> all{outermost};
  for (const auto& [stage, recipe] : m_frames) {
    if (recipe) {
      all.push_back(context_inside(*recipe, *stage, all.back(), m_commit_file));
    }
  }
  return all;
}

bool Step::ends(std::size_t frame) const {
  for (; frame + 1 < m_frames.size(); ++frame) {
    if (m_frames[frame + 1].stage != &m_frames[frame].recipe->stages.back()) {
      return false;
    }
  }
  return true;
}

bool Step::starts(std::size_t frame) const {
  for (; frame + 1 < m_frames.size(); ++frame) {
    if (m_frames[frame + 1].stage != &m_frames[frame].recipe->stages.front()) {
      return false;
    }
  }
  return true;
}

Strings Step::sources() const {
  Strings all;
  for (const auto& [stage, recipe] : m_frames) {
    all.push_back("id " + (stage->id ? stage->id->value : ""));
    all.push_back("env " + join(names_of(stage->env), " "));
    for (const Named<Argument>& argument : stage->with) {
      all.push_back(fmt::format("with {} {}", argument.name, argument.value.items.size()));
    }
    all.push_back(fmt::format("dir {} junit {} coverage {}", stage->dir.has_value(),
                              stage->junit.size(), stage->coverage.size()));
    for (const LocatedTemplate* text : texts_of(*stage)) {
      all.push_back(text->value.source());
    }
    for (const Named<LocatedTemplates>& list : stage->each) {
      for (const LocatedTemplate& entry : list.value) {
        all.push_back(fmt::format("each {} {}", list.name, entry.value.source()));
      }
    }
  }
  return all;
}

bool Step::has_late_tests() const {
  return std::ranges::any_of(m_frames, [&](const Frame& frame) {
    const Reads reads = reads_of(*frame.stage);
    const std::optional<LocatedTemplate>& condition = frame.stage->condition;
    const bool may_depend_on_needs =
        fans_out() || (condition && contains(lower_ascii(condition->value.source()), "needs"));
    return reads.has({"steps"}) || (may_depend_on_needs && reads.has_late_values_of_needs());
  });
}

Strings Step::foreign_lists() const {
  Strings names;
  for (const Named<LocatedTemplates>& list : m_frames.back().stage->each) {
    if (std::ranges::any_of(list.value,
                            [](const auto& entry) { return gives_foreign_text(entry); })) {
      names.push_back(list.name);
    }
  }
  return names;
}

Strings Step::names(const expr::Context& context) const {
  const auto scopes = contexts(context);
  Strings names;
  for (std::size_t i = 0; i < m_frames.size(); ++i) {
    const Stage& stage = *m_frames[i].stage;
    if (i > 0 && m_frames[i - 1].recipe->stages.size() == 1) {
      continue;
    }
    if (stage.name) {
      names.push_back(render(*stage.name, scopes[i]));
    } else if (stage.recipe) {
      names.push_back(stage.recipe->value);
    } else {
      names.push_back(abbreviate(first_line(trim(stage.run->value.source())), 48));
    }
  }
  return names;
}

bool Step::has_condition() const {
  return std::ranges::any_of(m_frames,
                             [](const Frame& frame) { return frame.stage->condition.has_value(); });
}

expr::Truth Step::truth(const expr::Context& context) const {
  expr::Truth truth = expr::Truth::yes;
  bool minds_failure = true;
  if (has_condition()) {
    for_each_condition(context, [&](const LocatedTemplate& condition, const expr::Context& scope) {
      if (truth != expr::Truth::no) {
        truth = std::min(truth, truth_of(condition, scope));
      }
      minds_failure &= condition.value.sole_expression()->status_calls().empty();
    });
  }
  return context.failed && minds_failure ? expr::Truth::no : truth;
}

std::string Step::conditions() const {
  Strings sources;
  for (const Frame& frame : m_frames) {
    if (frame.stage->condition) {
      sources.emplace_back(trim(frame.stage->condition->value.sole_expression()->source()));
    }
  }
  return join(sources, ", ");
}

bool Step::fans_out() const {
  return std::ranges::any_of(m_frames,
                             [](const Frame& frame) { return !frame.stage->each.empty(); });
}

std::vector<EachList> Step::each(const expr::Context& context) const {
  if (!fans_out()) {
    return {};
  }
  const auto scopes = contexts(context);
  std::vector<EachList> lists;
  for (std::size_t i = 0; i < m_frames.size(); ++i) {
    for (const Named<LocatedTemplates>& list : m_frames[i].stage->each) {
      lists.push_back(each_list(list, scopes[i]));
    }
  }
  return lists;
}

Limits Step::limits() const {
  Limits chosen;
  for (const Frame& frame : m_frames) {
    const auto inherit = [&](auto member) {
      if (!(chosen.*member)) {
        chosen.*member = frame.stage->limits.*member;
      }
    };
    inherit(&Limits::timeout);
    inherit(&Limits::idle_timeout);
    inherit(&Limits::retries);
    inherit(&Limits::min_tests);
    inherit(&Limits::allow_failure);
  }
  return chosen;
}

bool Step::has_junit() const {
  for (std::size_t i = 0; i < m_frames.size(); ++i) {
    if (!m_frames[i].stage->junit.empty() && ends(i)) {
      return true;
    }
  }
  return false;
}

bool Step::has_coverage() const {
  return std::ranges::any_of(m_frames,
                             [](const Frame& frame) { return !frame.stage->coverage.empty(); });
}

bool Step::prepares() const {
  return std::ranges::any_of(m_frames, [](const Frame& frame) { return frame.stage->prepares; });
}

std::optional<TestReuse> Step::test_reuse(const expr::Context& context) const {
  if (!m_reuse) {
    return std::nullopt;
  }
  const std::string keys = m_reuse->keys ? path_from_root(render(*m_reuse->keys, context)) : "";
  return TestReuse{.covers = with_all_below(m_reuse->covers, context),
                   .keys = keys.empty() ? std::nullopt : std::optional(keys),
                   .traces = with_all_below(m_reuse->traces, context),
                   .select = selection_of(*m_reuse, context)};
}

Strings Step::files_to_quote(const expr::Context& context) const {
  const expr::Value item = expr::Reference{{{"each", 0, 0}}, 0}.resolve(context);
  const expr::Object values = item.object() ? *item.object() : expr::Object{{"", item}};
  Strings files;
  for (const auto& [name, value] : values) {
    const std::string text = value.text();
    if (text.empty() || shell_quote(text) == text || has(context.unknown, "each")) {
      continue;
    }
    // What the matrix itself spells out may be meant as several words.
    const std::vector<EachList> lists = each(context);
    const EachList* list = find_named(lists, name);
    if (!list || list->is_pattern(text) || !has(list->entries, text)) {
      files.push_back(text);
    }
  }
  return files;
}

bool Step::is_built_in() const {
  return m_frames.size() > 1 && m_frames[m_frames.size() - 2].recipe->is_built_in;
}

Invocation Step::invocation(const expr::Context& context) const {
  const auto scopes = contexts(context);
  Invocation result;
  result.shell = m_frames.back().stage->shell;
  render_script(*m_frames.back().stage->run, scopes.back(),
                {files_to_quote(context), foreign_lists()}, result);
  for (std::size_t i = 0; i < m_frames.size(); ++i) {
    const Stage& stage = *m_frames[i].stage;
    if (stage.dir) {
      result.dir = fs::path(result.dir) / render(*stage.dir, scopes[i]);
    }
    for (const Named<LocatedTemplate>& variable : stage.env) {
      const std::string value = render_without_secrets(variable.value, scopes[i]);
      if (result.env.try_emplace(variable.name, value).second && reads_secrets(variable.value)) {
        result.secret_env.push_back({variable.name, &variable.value, scopes[i]});
      }
    }
    // What a calling stage collects is there once the recipe's last stage has run.
    if (ends(i)) {
      std::ranges::move(render_list(stage.junit, scopes[i]), std::back_inserter(result.junit));
      std::ranges::move(render_list(stage.coverage, scopes[i]),
                        std::back_inserter(result.coverage));
      for (const Named<Metric>& metric : stage.metrics) {
        if (!find_named(result.measures, metric.name)) {
          result.measures.push_back(measure_of(metric, *m_platform, scopes[i]));
        }
      }
    }
  }
  if (std::string select = m_reuse ? selection_of(*m_reuse, context) : ""; !select.empty()) {
    result.env[k_select_variable] = std::move(select);
  }
  return result;
}

void Step::for_each_condition(const expr::Context& context, const TextVisitor& visit) const {
  const auto scopes = contexts(context);
  for (std::size_t i = 0; i < m_frames.size(); ++i) {
    if (const std::optional<LocatedTemplate>& condition = m_frames[i].stage->condition) {
      visit(*condition, scopes[i]);
    }
  }
}

void Step::for_each_entry(const expr::Context& context, const TextVisitor& visit) const {
  if (!fans_out()) {
    return;
  }
  const auto scopes = contexts(context);
  for (std::size_t i = 0; i < m_frames.size(); ++i) {
    for (const Named<LocatedTemplates>& list : m_frames[i].stage->each) {
      for (const LocatedTemplate& entry : list.value) {
        visit(entry, scopes[i]);
      }
    }
  }
}

void Step::for_each_text(const expr::Context& context, const TextVisitor& visit) const {
  const auto scopes = contexts(context);
  for (std::size_t i = 0; i < m_frames.size(); ++i) {
    for (const LocatedTemplate* text : texts_of(*m_frames[i].stage)) {
      visit(*text, scopes[i]);
    }
    if (const Recipe* recipe = m_frames[i].recipe) {
      for (const Named<Argument>& input : recipe->inputs) {
        for (const LocatedTemplate& text : input.value.items) {
          visit(text, scopes[i]);
        }
      }
    }
  }
}

std::vector<Step> steps_of(const Matrix& matrix, const Cell& cell) {
  std::vector<Step::Frame> frames;
  std::vector<Step> steps;
  add_steps(matrix, cell.platform(), cell.job->stages, frames, steps);
  return steps;
}

}  // namespace ci_driver::matrix
