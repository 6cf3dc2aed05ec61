// Refuses text that the matrix's author did not choose, wherever it could become code.

#include "ci_driver/matrix/actions.hpp"
#include "ci_driver/matrix/free_text.hpp"
#include "passes.hpp"
#include "script.hpp"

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
      const yaml::Node* shell = step.find("shell");
      const bool is_shell = !shell || language_of(shell->text) == Language::shell;
      for (const yaml::Entry& entry : step.entries) {
        if (entry.name != "env" && entry.name != "if") {
          check_passed_through(entry.value, entry.name, entry.name == "run" && !is_shell);
        }
      }
    }
  }

  void check_container(const yaml::Node& container) {
    for (const yaml::Entry& entry : container.entries) {
      if (entry.name != "env") {
        check_passed_through(entry.value, entry.name, false);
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
    const bool is_shell = stage.run && language_of(stage.shell) == Language::shell;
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
      // `needs[matrix.x].path` has always been allowed, and reads no output.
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

  /// `generate` hands GitHub's own free text to a shell in a variable, but not to other languages.
  /// An action gets it as the author wrote it.
  void check_passed_through(const yaml::Node& node, const std::string& key, bool is_other_code) {
    const auto is_refused = [&](const expr::Reference& reference) {
      const bool is_githubs = origin_by_name(reference) != TextOrigin::matrix;
      return (!is_githubs || is_other_code) &&
             origin_of(m_matrix, reference) == TextOrigin::outsider;
    };
    for_each_passed_through(node, [&](const expr::Template& text, const Span& span) {
      refuse_if({text, span}, fmt::format("'{}'", key), is_refused);
    });
  }

  void refuse_if(const LocatedTemplate& text, std::string_view place, const auto& is_refused) {
    for (const auto& [before, expression, offset] : text.value.parts()) {
      for (const expr::Reference& reference :
           expression ? expression->carried() : std::vector<expr::Reference>()) {
        if (!is_refused(reference)) {
          continue;
        }
        const std::size_t start = reference.root().offset;
        m_diagnostics.error(
            yaml::locate(text.span, text.value.source(), offset + start, reference.end - start),
            fmt::format("'{}' is free text, which cannot go into {}",
                        join(names_of(reference.path), "."), place),
            expr::same_name(reference.root().name, "params")
                ? "pass it in 'env' and read the variable, or give the parameter 'options'"
                : "pass it in 'env', and read the variable");
      }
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
