// GitHub refuses a whole workflow for one error in what is passed through to it, and the gate
// then never reports. These are the rules of its schema, actions/runner's workflow-v1.0.json.
#include <set>

#include "ci_driver/base/error.hpp"
#include "ci_driver/matrix/actions.hpp"
#include "passes.hpp"
#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

/// What GitHub does not have at some place in a workflow.
struct Absent {
  std::string_view names;  ///< Contexts and functions, parted by spaces.
  std::string_view hint = {};
};

constexpr Absent k_in_condition{"secrets", "put the secret in the step's 'env', and test that"};
constexpr Absent k_in_fixed_text{
    "github env vars job steps runner secrets strategy needs inputs matrix tier params schedule "
    "values hashfiles",
    "only 'platform' is known here"};
constexpr Absent k_before_the_job{"env job steps runner secrets hashfiles"};
constexpr Absent k_in_credentials{"job steps runner hashfiles"};
constexpr Absent k_in_container_env{"hashfiles"};

/// The contexts that `text` reads, and `hashfiles` if it calls that; in lower case.
Strings github_names_in(const std::string& text, bool is_condition) {
  Strings names;
  try {
    const expr::Template parsed = parse_passed_through(text, is_condition);
    for (const expr::Template::Part& part : parsed.parts()) {
      if (!part.expression) {
        continue;
      }
      for (const expr::Reference& reference : part.expression->references()) {
        add_unique(names, lower_ascii(reference.root().name));
      }
      if (contains(lower_ascii(part.expression->source()), "hashfiles(")) {
        add_unique(names, "hashfiles");
      }
    }
  } catch (const SyntaxError&) {
    return {};  // `check_expressions` has reported it.
  }
  return names;
}

class PassedThroughChecker {
public:
  explicit PassedThroughChecker(Diagnostics& diagnostics)
      : m_reader(diagnostics), m_diagnostics(diagnostics) {}

  /// `lists` end up in one job of a workflow, under their own ids.
  void check_steps(std::initializer_list<const ActionSteps*> lists) {
    std::set<std::string> ids;
    for (const ActionSteps* steps : lists) {
      for (const Node& step : *steps) {
        check_step(step);
        if (const Node* id = step.find("id"); id && !ids.insert(lower_ascii(id->text)).second) {
          m_diagnostics.error(id->span, fmt::format("another step has the id '{}'", id->text));
        }
      }
    }
  }

  void check_container(const Node& container) {
    for (const auto& [key, span, value] : container.entries) {
      if (key == "env") {
        check_variables(value);
        forbid(key, value, k_in_container_env);
      } else if (key == "credentials") {
        check_credentials(value);
      } else {
        forbid(key, value, k_before_the_job);
      }
      if ((key == "ports" || key == "volumes") &&
          !(value.is_list() && std::ranges::all_of(value.items, &Node::is_scalar))) {
        m_reader.wrong_type(value, "a list of texts");
      }
    }
  }

  /// A `with` or an `env`.
  void check_variables(const Node& map) {
    std::set<std::string> names;
    for (const auto& [name, span, value] : m_reader.entries(map)) {
      if (value.is_list() || value.is_map()) {
        m_reader.wrong_type(value, "text");
      }
      if (!names.insert(lower_ascii(name)).second) {
        m_diagnostics.error(
            span, fmt::format("'{}' is there twice for GitHub, which ignores case here", name));
      }
    }
  }

  void forbid(const std::string& key, const Node& node, const Absent& absent) {
    for (const Node& item : node.items) {
      forbid(key, item, absent);
    }
    for (const yaml::Entry& entry : node.entries) {
      forbid(key, entry.value, absent);
    }
    for (const std::string& name : github_names_in(node.text, key == "if")) {
      if (has(words(absent.names), name)) {
        m_diagnostics.error(node.span, fmt::format("GitHub has no '{}' in '{}'", name, key),
                            std::string(absent.hint));
      }
    }
  }

private:
  void check_step(const Node& step) {
    for (const auto& [key, span, value] : step.entries) {
      if (key == "if") {
        forbid(key, value, k_in_condition);
      } else if (key == "id" || key == "uses" || key == "shell") {
        forbid(key, value, k_in_fixed_text);
      } else if (key == "with" || key == "env") {
        check_variables(value);
      }
      if (value.is_scalar() && !contains(value.text, "${{")) {
        check_literal(key, value);
      }
      check_company(step, key, span);
    }
  }

  void check_company(const Node& step, const std::string& key, const Span& span) {
    const bool is_for_scripts = key == "shell" || key == "working-directory";
    if (is_for_scripts && step.find("uses") && !step.find("run")) {
      m_diagnostics.error(span, fmt::format("'{}' goes with 'run', and not with 'uses'", key));
    } else if (key == "with" && step.find("run") && !step.find("uses")) {
      m_diagnostics.error(span, "'with' goes with 'uses', and not with 'run'");
    }
  }

  void check_literal(const std::string& key, const Node& value) {
    const std::string& text = value.text;
    if (key == "id") {
      check_id(value);
    } else if (key == "timeout-minutes" && parse_decimal(text).value_or(0) <= 0) {
      m_reader.wrong_type(value, "a number of minutes");
    } else if (key == "continue-on-error" && !has(Strings{"true", "false"}, lower_ascii(text))) {
      m_reader.wrong_type(value, "true or false");
    } else if (key == "uses" && has(text, '@') && !has(text.substr(0, text.find('@')), '/')) {
      m_reader.wrong_type(value, "OWNER/REPO@COMMIT");
    } else if ((key == "run" || key == "shell") && text.empty()) {
      m_diagnostics.error(value.span, fmt::format("'{}' is empty", key));
    }
  }

  void check_id(const Node& node) {
    constexpr std::size_t longest = 99;
    const std::string id = lower_ascii(node.text);
    if (!is_word(id, "_-") || is_digit(id.front()) || id.starts_with('-') || id.starts_with("__") ||
        id.size() > longest) {
      m_reader.wrong_type(
          node, "a step's id",
          "start with a letter, and go on with up to 98 letters, digits, '_' or '-'");
    } else if (id == "ci-driver" || id == "ci-driver-held") {
      m_diagnostics.error(node.span, fmt::format("a generated step has the id '{}'", id));
    }
  }

  void check_credentials(const Node& credentials) {
    Fields fields(m_reader, credentials, "'credentials'", credentials.span);
    for (const char* key : {"username", "password"}) {
      if (const Node* value = fields.take(key); value && !value->is_scalar()) {
        m_reader.wrong_type(*value, "text");
      }
    }
    fields.finish();
    forbid("credentials", credentials, k_in_credentials);
  }

  Reader m_reader;
  Diagnostics& m_diagnostics;
};

}  // namespace

void check_passed_through(const Matrix& matrix, Diagnostics& diagnostics) {
  PassedThroughChecker checker(diagnostics);
  checker.forbid("runs-on", matrix.driver.runs_on, k_before_the_job);
  for (const auto& platform : matrix.platforms) {
    checker.check_steps({&platform->setup});
    checker.check_container(platform->container);
  }
  for (const auto& job : matrix.jobs) {
    checker.check_steps({&job->setup, &job->after()});
    checker.check_variables(job->with());
    checker.forbid("with", job->with(), k_before_the_job);
  }
}

}  // namespace ci_driver::matrix
