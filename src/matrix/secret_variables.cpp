#include "ci_driver/matrix/secret_variables.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/matrix/context.hpp"
#include "passes.hpp"

namespace ci_driver::matrix {
namespace {

bool is_of_secrets(const expr::Reference& reference) {
  return expr::same_name(reference.root().name, "secrets");
}

bool has_secret_reference(const expr::Template::Part& part) {
  return part.expression && std::ranges::any_of(part.expression->references(), is_of_secrets);
}

std::string secret_stand_in(const expr::Expression& expression, const expr::Context& context) {
  std::string text(trim(expression.source()));
  for (const expr::Reference& reference : expression.references()) {
    if (!is_of_secrets(reference)) {
      text += fmt::format(", {} is {}", join(names_of(reference.path), "."),
                          to_json(reference.resolve(context)));
    }
  }
  return "<" + text + ">";
}

/// Checks one job's variables, and those of the recipes that it calls.
class SecretsChecker {
public:
  SecretsChecker(const Matrix& matrix, const Job& job, Diagnostics& diagnostics)
      : m_matrix(matrix), m_job(job), m_diagnostics(diagnostics) {}

  void check(const Env& env) {
    for (const Named<LocatedTemplate>& variable : env) {
      for (const expr::Template::Part& part : variable.value.value.parts()) {
        if (has_secret_reference(part)) {
          check(variable.value, part);
        }
      }
    }
  }

  void check(const std::vector<Stage>& stages) {
    for (const Stage& stage : stages) {
      check(stage.env);
      const Recipe* recipe =
          stage.recipe ? find_named(m_matrix.recipes, stage.recipe->value) : nullptr;
      if (recipe && m_recipes.insert(recipe).second) {
        check(recipe->stages);
      }
    }
  }

private:
  void check(const LocatedTemplate& text, const expr::Template::Part& part) {
    for (const expr::Reference& reference : part.expression->references()) {
      if (is_of_secrets(reference)) {
        const std::size_t start = reference.root().offset;
        check(reference, yaml::locate(text.span, text.value.source(), part.offset + start,
                                      reference.end - start));
      }
    }
  }

  void check(const expr::Reference& reference, const Span& span) {
    const auto is_meant = [&](const LocatedString& secret) {
      return reference.covers(secret.value);
    };
    if (m_job.is_cache()) {
      m_diagnostics.error(span, fmt::format("cache '{}' cannot read a secret", m_job.name),
                          "only a job has 'secrets'");
    } else if (reference.path.size() == 1) {
      m_diagnostics.error(span, "'secrets' can only be read by a fixed name",
                          "write 'secrets.NAME'");
    } else if (std::ranges::none_of(m_job.secrets, is_meant)) {
      m_diagnostics.error(
          span,
          fmt::format("job '{}' does not list the secret {}", m_job.name, reference.path[1].name),
          "add it to the job's 'secrets'");
    }
  }

  const Matrix& m_matrix;
  const Job& m_job;
  Diagnostics& m_diagnostics;
  std::set<const Recipe*> m_recipes;
};

}  // namespace

bool reads_secrets(const LocatedTemplate& text) {
  return std::ranges::any_of(text.value.parts(), has_secret_reference);
}

std::string render_without_secrets(const LocatedTemplate& text, const expr::Context& context) {
  if (!reads_secrets(text)) {
    return render(text, context);
  }
  std::string rendered;
  try {
    for (const expr::Template::Part& part : text.value.parts()) {
      rendered += part.text;
      if (part.expression) {
        rendered += has_secret_reference(part) ? secret_stand_in(*part.expression, context)
                                               : interpolate(part.expression->evaluate(context));
      }
    }
  } catch (const UserError& error) {
    throw UserError("{}: {}", text.span.where(), error.what());
  }
  return rendered;
}

std::string render_with_secrets(const LocatedTemplate& text, expr::Context context,
                                const expr::Value& secrets) {
  try {
    return render(text, context.set("secrets", secrets));
  } catch (const UserError&) {  // The reason may quote a part of the secret, which no mask knows.
    throw UserError("{}: the expression fails; the reason is left out, as it may quote a secret",
                    text.span.where());
  }
}

Strings secrets_read_by_env(const Cell& cell) {
  Strings names = values_of(cell.job->secrets);
  std::erase_if(names, [&](const std::string& name) {
    return !cell.job_reads->in_stages.has({"secrets", name});
  });
  return names;
}

void check_secret_variables(const Matrix& matrix, Diagnostics& diagnostics) {
  for (const auto& job : matrix.jobs) {
    SecretsChecker checker(matrix, *job, diagnostics);
    checker.check(job->env);
    checker.check(job->stages);
  }
}

}  // namespace ci_driver::matrix
