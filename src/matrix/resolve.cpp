#include "ci_driver/matrix/resolve.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/matrix/secret_variables.hpp"

namespace ci_driver::matrix {
namespace {

using expr::Truth;

Unknown unknown_of(const expr::Expression& expression, const expr::Context& context) {
  Unknown unknown{std::string(trim(expression.source())), {}};
  for (const expr::Reference& reference : expression.references()) {
    unknown.reads.push_back(to_json(reference.resolve(context)));
  }
  return unknown;
}

/// For a text that cannot be rendered: each of its expressions, with the values that it reads.
void add_all_expressions(std::vector<Unknown>& unknowns, const LocatedTemplate& text,
                         const expr::Context& context) {
  for (const expr::Template::Part& part : text.value.parts()) {
    if (part.expression) {
      unknowns.push_back(unknown_of(*part.expression, context));
    }
  }
}

/// `text` with `value` in place of the expression of `varied`.
std::string render_with(const expr::Template& text, const expr::Template::Part& varied,
                        const expr::Value& value, const expr::Context& context) {
  std::string rendered;
  for (const expr::Template::Part& part : text.parts()) {
    rendered += part.text;
    if (&part == &varied) {
      rendered += interpolate(value);
    } else if (part.expression) {
      const expr::Array values = part.expression->outcomes(context);
      rendered += values.empty() ? "" : interpolate(values.front());
    }
  }
  return rendered;
}

/// Adds to `into` the expressions of `text` that are unknown, or else all. A lone reference is left
/// out, since its stand-in in the rendered text already says which it is.
void add_unknowns(auto& into, const LocatedTemplate& text, const expr::Context& context,
                  bool all = false) {
  for (const expr::Template::Part& part : text.value.parts()) {
    if (!part.expression || part.expression->is_reference() ||
        (!all && part.expression->is_known(context))) {
      continue;
    }
    into.unknowns.push_back(unknown_of(*part.expression, context));
    for (const expr::Value& value : part.expression->outcomes(context)) {
      into.alternatives.push_back(render_with(text.value, part, value, context));
    }
  }
}

bool has_patterns(const EachList& list) {
  return std::ranges::any_of(list.entries, std::bind_front(&EachList::is_pattern, &list));
}

class StepResolver {
public:
  StepResolver(const Step& step, const expr::Context& context, bool reads_late_values)
      : m_step(step), m_context(context), m_reads_late_values(reads_late_values) {}

  std::optional<ResolvedStep> resolve() && {
    m_resolved = {m_step.truth(m_context.with_failed(false)),
                  m_step.truth(m_context.with_failed(true)), m_step.limits()};
    if (std::max(m_resolved.after_success, m_resolved.after_failure) == Truth::no) {
      return std::nullopt;
    }
    m_resolved.prepares = m_step.prepares();
    m_resolved.test_reuse = m_step.test_reuse(m_context);
    if (m_reads_late_values) {
      m_resolved.sources = m_step.sources();
    }
    add_condition();
    try {
      add_commands();
    } catch (const UserError&) {
      if (m_is_certain && !has_unknown_expression() && !m_reads_late_values) {
        throw;
      }
      add_sources();
    }
    return std::move(m_resolved);
  }

private:
  void add_condition() {
    m_is_certain =
        m_resolved.after_success != Truth::maybe && m_resolved.after_failure != Truth::maybe;
    if (m_is_certain) {
      return;
    }
    m_step.for_each_condition(
        m_context, [&](const LocatedTemplate& text, const expr::Context& scope) {
          m_resolved.unknowns.push_back(unknown_of(*text.value.sole_expression(), scope));
        });
    // A recipe's condition may read inputs, and there need be no command to account for them.
    m_step.for_each_text(m_context, [&](const LocatedTemplate& text, const expr::Context& scope) {
      add_unknowns(m_resolved, text, scope);
    });
  }

  void add_commands() {
    m_resolved.names = m_step.names(m_context);
    m_resolved.lists = m_step.each(m_context);
    bool has_unknown_entry = false;
    m_step.for_each_entry(m_context, [&](const LocatedTemplate& text, const expr::Context& scope) {
      add_unknowns(m_resolved, text, scope);
      has_unknown_entry |= !text.value.is_known(scope);
    });
    const bool over_files = std::ranges::any_of(m_resolved.lists, has_patterns);
    const std::vector<Item> items = combine(m_resolved.lists);
    for (const Item& item : items) {
      expr::Context context = item.in(m_context);
      if (over_files || has_unknown_entry) {
        context.unknown.emplace_back("each");
      }
      ResolvedCommand command{item.label, m_step.invocation(context)};
      m_step.for_each_text(context, [&](const LocatedTemplate& text, const expr::Context& scope) {
        add_unknowns(command, text, scope, over_files);
      });
      m_resolved.commands.push_back(std::move(command));
    }
    if (items.empty() && has_unknown_entry) {
      add_sources();
    }
  }

  [[nodiscard]] bool has_unknown_expression() const {
    ResolvedCommand found{"", {}};
    const auto visit = [&](const LocatedTemplate& text, const expr::Context& scope) {
      add_unknowns(found, text, scope);
    };
    m_step.for_each_entry(m_context, visit);
    m_step.for_each_text(m_context, visit);
    return !found.unknowns.empty();
  }

  /// Where the stand-ins give no command, the step's texts stand for it as they were written.
  void add_sources() {
    const auto visit = [&](const LocatedTemplate& text, const expr::Context& scope) {
      m_resolved.unknowns.push_back({text.value.source(), {}});
      m_resolved.alternatives.push_back(text.value.source());
      add_all_expressions(m_resolved.unknowns, text, scope);
    };
    m_step.for_each_entry(m_context, visit);
    m_step.for_each_text(m_context, visit);
  }

  const Step& m_step;
  const expr::Context& m_context;
  bool m_reads_late_values;
  ResolvedStep m_resolved{};
  bool m_is_certain = true;  ///< Whether it is known when the step runs.
};

}  // namespace

ResolvedCell resolve(const Matrix& matrix, const Cell& cell, const expr::Context& context) {
  ResolvedCell resolved;
  for (const Named<LocatedTemplate>& variable : env_of(matrix, *cell.job)) {
    try {
      resolved.env[variable.name] = render_without_secrets(variable.value, context);
    } catch (const UserError&) {
      if (variable.value.value.is_known(context)) {  // Else it may be only the stand-ins that fail.
        throw;
      }
      resolved.env[variable.name] = variable.value.value.source();
      add_all_expressions(resolved.unknowns, variable.value, context);
    }
    if (cell.reads_late_values) {
      resolved.sources.push_back(variable.name + "=" + variable.value.value.source());
    }
    add_unknowns(resolved, variable.value, context);
  }
  for (const Step& step : steps_of(matrix, cell)) {
    if (auto may_run = StepResolver(step, context, cell.reads_late_values).resolve()) {
      resolved.steps.push_back(std::move(*may_run));
    }
  }
  return resolved;
}

bool measures_coverage(const Matrix& matrix, const Cell& cell, const EvalContext& eval_context) {
  return std::ranges::any_of(steps_of(matrix, cell), [&](const Step& step) {
    return step.has_coverage() && step.applies(full_context(matrix, cell, eval_context));
  });
}

std::vector<ResolvedCommand> resolve_commands(const Step& step, const expr::Context& context,
                                              const RunTimeValues& values) {
  std::vector<EachList> lists = step.each(context);
  if (values.expand && !lists.empty()) {
    const std::vector<Item> samples = combine(lists);
    const std::string dir = samples.empty() ? "" : step.invocation(samples.front().in(context)).dir;
    for (EachList& list : lists) {
      list.entries = values.expand(list, dir);
    }
  }
  std::vector<ResolvedCommand> commands;
  for (const Item& item : combine(lists)) {
    const std::string temp = values.temp(commands.size(), item.label);
    commands.push_back({item.label, step.invocation(item.in(context).set("temp", temp))});
  }
  return commands;
}

}  // namespace ci_driver::matrix
