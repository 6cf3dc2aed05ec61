// Refuses text that the matrix's author did not choose, wherever it could become code.

#include "ci_driver/matrix/actions.hpp"
#include "ci_driver/matrix/free_text.hpp"
#include "ci_driver/matrix/shell.hpp"
#include "passes.hpp"

namespace ci_driver::matrix {
namespace {

class FreeTextChecker {
public:
  FreeTextChecker(const Matrix& matrix, Diagnostics& diagnostics)
      : m_matrix(matrix), m_diagnostics(diagnostics) {}

  void check(const std::vector<Stage>& stages) {
    for (const Stage& stage : stages) {
      check(stage);
    }
  }

  /// A recipe pastes its inputs into its scripts, mixed with the caller's own words.
  void check(const std::vector<Named<Argument>>& arguments) {
    for (const Named<Argument>& argument : arguments) {
      for (const LocatedTemplate& item : argument.value.items) {
        check(item, "a recipe's input", TextOrigin::matrix);
      }
    }
  }

  void check_action_steps(const ActionSteps& steps) {
    for (const yaml::Node& step : steps) {
      for (const yaml::Entry& entry : step.entries) {
        if (entry.name != "env" && entry.name != "if") {
          check_passed_through(entry.value, entry.name);
        }
      }
      if (const yaml::Node* run = step.find("run")) {
        for_each_passed_through(*run, [&](const expr::Template& text, const Span& span) {
          check_action_script({text, span}, step);
        });
      }
    }
  }

  void check_container(const yaml::Node& container) {
    for (const yaml::Entry& entry : container.entries) {
      if (entry.name != "env") {
        check_passed_through(entry.value, entry.name);
      }
    }
  }

private:
  void check(const Stage& stage) {
    std::set<const LocatedTemplate*> done;
    for (const Named<LocatedTemplate>& variable : stage.env) {
      done.insert(&variable.value);
    }
    check(stage.with);
    for (const Named<Argument>& argument : stage.with) {
      for (const LocatedTemplate& item : argument.value.items) {
        done.insert(&item);
      }
    }
    // Only for a shell can ci-driver keep a value out of the code.
    const bool is_shell = stage.run && is_plain_shell(stage.shell);
    const TextOrigin in_script = is_shell ? TextOrigin::run : TextOrigin::matrix;
    if (stage.run) {
      check(*stage.run, "a script", in_script);
      done.insert(&*stage.run);
    }
    for (const Named<LocatedTemplates>& list : stage.each) {
      for (const LocatedTemplate& entry : list.value) {
        check(entry, "'each'", in_script);
      }
    }
    if (stage.reuse_tests) {
      for (const LocatedTemplate& word : stage.reuse_tests->select) {
        check(word, "'select'", TextOrigin::matrix);
      }
    }
    if (stage.name) {
      check(*stage.name, "a stage's name", TextOrigin::run);
    }
    for (const LocatedTemplate* text : texts_of(stage)) {
      if (!done.contains(text)) {
        check(*text, "this key", TextOrigin::run);
      }
    }
  }

  void check(const LocatedTemplate& text, std::string_view place, TextOrigin allowed) {
    refuse_if(text, place, [&](const expr::Reference& reference) {
      // `needs[matrix.x].path` names all of `needs`, but reads no output.
      const bool is_path = expr::same_name(reference.root().name, "needs") &&
                           reference.path.size() < 3 && !may_read_outputs(text);
      const bool is_unknown = expr::same_name(reference.root().name, "pr");  // Reported as that.
      return origin_of(m_matrix, reference) > allowed && !is_path && !is_unknown;
    });
  }

  static bool may_read_outputs(const LocatedTemplate& text) {
    const std::string source = lower_ascii(text.value.source());
    return !contains(source, ".path") || contains(source, "outputs") || contains(source, "tojson");
  }

  /// An action gets GitHub's own free text as the author wrote it, but none of ours.
  void check_passed_through(const yaml::Node& node, const std::string& key) {
    const auto is_refused = [&](const expr::Reference& reference) {
      return origin_by_name(reference) == TextOrigin::matrix &&
             origin_of(m_matrix, reference) == TextOrigin::outsider;
    };
    for_each_passed_through(node, [&](const expr::Template& text, const Span& span) {
      refuse_if({text, span}, fmt::format("'{}'", key), is_refused);
    });
  }

  /// `generate` hands free text to a shell in a variable. That does no good where the shell expands
  /// none, or passes the word on as code.
  void check_action_script(const LocatedTemplate& run, const yaml::Node& step) {
    const yaml::Node* shell = step.find("shell");
    const bool is_shell = !shell || is_plain_shell(shell->text);
    std::string outline;
    for (const expr::Template::Part& part : run.value.parts()) {
      outline += part.text + "_";
      const ShellScript so_far = scan_shell(outline);
      const bool takes_variable = is_shell && so_far.ends_in != Quoting::verbatim_text &&
                                  language_of_last_word(so_far.open_command) == Language::other;
      refuse_if(run, part, "this place of a script", [&](const expr::Reference& reference) {
        return (!takes_variable && origin_in_workflow(reference) != TextOrigin::matrix) ||
               is_free_variable(reference, step);
      });
    }
  }

  /// Whether it reads a variable of `env` that the step sets from free text.
  [[nodiscard]] bool is_free_variable(const expr::Reference& reference,
                                      const yaml::Node& step) const {
    const yaml::Node* env = step.find("env");
    if (!env || !expr::same_name(reference.root().name, "env")) {
      return false;
    }
    const auto is_free = [&](const expr::Reference& source) {
      return origin_in_workflow(source) != TextOrigin::matrix ||
             origin_of(m_matrix, source) == TextOrigin::outsider;
    };
    bool found = false;
    if (const auto* value = reference.path.size() == 1 ? env : env->find(reference.path[1].name)) {
      for_each_passed_through(*value, [&](const expr::Template& text, const Span& /*span*/) {
        found |= std::ranges::any_of(text.carried(), is_free);
      });
    }
    return found;
  }

  void refuse_if(const LocatedTemplate& text, std::string_view place, const auto& is_refused) {
    for (const expr::Template::Part& part : text.value.parts()) {
      refuse_if(text, part, place, is_refused);
    }
  }

  void refuse_if(const LocatedTemplate& text, const expr::Template::Part& part,
                 std::string_view place, const auto& is_refused) {
    for (const expr::Reference& reference :
         part.expression ? part.expression->carried() : std::vector<expr::Reference>()) {
      if (!is_refused(reference)) {
        continue;
      }
      const std::size_t start = reference.root().offset;
      m_diagnostics.error(
          yaml::locate(text.span, text.value.source(), part.offset + start, reference.end - start),
          fmt::format("'{}' is free text, which cannot go into {}",
                      join(names_of(reference.path), "."), place),
          expr::same_name(reference.root().name, "params")
              ? "pass it in 'env' and read the variable, or give the parameter 'options'"
              : "pass it in 'env', and read the variable");
    }
  }

  const Matrix& m_matrix;
  Diagnostics& m_diagnostics;
};

}  // namespace

void check_free_text(const Matrix& matrix, Diagnostics& diagnostics) {
  FreeTextChecker checker(matrix, diagnostics);
  for (const Recipe& recipe : matrix.recipes) {
    if (!recipe.is_built_in) {
      checker.check(recipe.inputs);
      checker.check(recipe.stages);
    }
  }
  for (const auto& platform : matrix.platforms) {
    checker.check_action_steps(platform->setup);
    checker.check_container(platform->container);
  }
  for (const auto& job : matrix.jobs) {
    checker.check(job->stages);
    checker.check_action_steps(job->setup);
    checker.check_action_steps(job->after());
  }
}

}  // namespace ci_driver::matrix
