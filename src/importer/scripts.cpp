#include "scripts.hpp"

#include "ci_driver/base/regex.hpp"
#include "ci_driver/expr/template.hpp"
#include "ci_driver/matrix/free_text.hpp"
#include "ci_driver/matrix/shell.hpp"

namespace ci_driver::importer {
namespace {

using matrix::Quoting;
using matrix::TextOrigin;

bool is_plain_text(const Term& value) {
  return std::ranges::all_of(value.parts(), [](const Term& part) {
    return !part.constant() || part.constant()->text().empty() ||
           is_plain_word(part.constant()->text());
  });
}

bool activates_venv(const std::string& line) {
  static const Regex activates(R"(^(source|\.)\s+\S*/bin/activate"?$)");
  return activates.found_in(line);
}

/// A step with no `shell` gets `bash -e`. Only a pipeline tells that from a stage's default, which
/// adds `pipefail`.
bool may_have_pipeline(const std::string& script) {
  static const Regex sign(
      R"((^|[^|])\|($|[^|])|\b(source|eval|shopt|SHELLOPTS|BASH_ENV|pipefail)\b|set [-+]o|(^|[\s;&(])\.\s+[^-\s])");
  return std::ranges::any_of(lines_of(script), [](const std::string& line) {
    return !line.starts_with('#') && !activates_venv(line) && sign.found_in(line);
  });
}

std::optional<std::string> named_shell(const std::string& name) {
  if (name == "bash") {
    return std::nullopt;
  }
  if (name == "python") {
    return "python {0}";  // A matrix's `python` is python3.
  }
  if (name != "sh" && (!contains(name, "{0}") || name.find_first_of("\"'$") != std::string::npos ||
                       contains(name, "pwsh"))) {
    throw Inexact("no stage can have the shell `{}`", name);
  }
  return name;
}

class ScriptTranslator {
public:
  ScriptTranslator(const Step& step, const Site& site, const Outline& outline,
                   Translator& translator, const Parameters& parameters, Strings& notes)
      : m_step(step),
        m_site(site),
        m_outline(outline),
        m_translator(translator),
        m_parameters(parameters),
        m_notes(notes),
        m_is_shell(!step.node.find("shell") ||
                   matrix::is_plain_shell(member(step.node, "shell").text)) {}

  Script translate() && {
    const Node& source = m_site.part == Part::stages ? m_step.open : m_step.node;
    for (const Term& part : Term::text_of({term_in(member(source, "run"))}).parts()) {
      add_original(part);
    }
    if (const Node* shell = m_step.node.find("shell")) {
      m_script.shell = named_shell(shell->text);
    } else if (m_outline.cells.has_container()) {
      m_script.shell = "sh";
    } else if (may_have_pipeline(m_outline_of_script) || m_may_paste_pipeline) {
      m_script.shell = "bash -e {0}";
    }
    if (m_splits_words && m_site.part != Part::stages) {  // actionlint reads these scripts.
      m_script.text =
          fmt::format("# shellcheck disable=SC2086\n{{\n{}\n}}\n", trim_end(m_script.text));
    }
    return std::move(m_script);
  }

private:
  /// The script so far, with a word where the next value goes.
  [[nodiscard]] matrix::ShellScript scanned() const {
    return matrix::scan_shell(m_outline_of_script + "_");
  }
  [[nodiscard]] Quoting quoting() const { return scanned().ends_in; }
  [[nodiscard]] bool is_in_code() const {
    return matrix::language_of_last_word(scanned().open_command) != matrix::Language::other;
  }
  /// The shell expands `{1..N}` before variables, and no variable can be the name in `${NAME}`.
  [[nodiscard]] bool can_read_variable() const {
    static const Regex opens_range(R"(\{(\w+\.\.)?\z)");
    return m_is_shell && quoting() != Quoting::verbatim_text &&
           !m_outline_of_script.ends_with("${") &&
           (quoting() != Quoting::none || !opens_range.found_in(m_outline_of_script));
  }

  /// Whether the script may give the variable another value than it had when the step began.
  [[nodiscard]] bool may_set(const std::string& name) const {
    const Regex sets(fmt::format(
        R"((?:^|[^\w.-]){0}\+?=|\b(?:for|read|unset)\b[^;|]*\s{0}\b|(?:^|[;&(]|then|do)\s*(?:source|eval|\.)\s)",
        name));
    return std::ranges::any_of(lines_of(m_outline_of_script), [&](const std::string& line) {
      return !line.starts_with('#') && !activates_venv(line) && sets.found_in(line);
    });
  }

  void paste(const Term& term, const std::string& outline) {
    m_script.text += term.as_template();
    m_outline_of_script += outline;
  }

  /// Outside quotes it has none either, so that the shell splits it into words as it did the pasted
  /// text.
  void read_variable(const std::string& name) {
    if (!can_read_variable()) {
      throw Inexact("'{}' pastes a value where no variable can stand in for it",
                    title_of(m_step.node));
    }
    m_splits_words |= quoting() == Quoting::none;
    m_script.text +=
        matrix::word_of_variable(name, quoting() == Quoting::none ? Quoting::expanding : quoting());
    m_outline_of_script += "_";
  }

  void add_original(const Term& part) {
    if (part.is_under("arguments")) {
      const StringMap& arguments =
          m_step.action.name.empty() ? m_outline.job.origin.arguments : m_step.action.arguments;
      paste(m_translator.translate(part, m_site), arguments.at(part.path().back()));
      return;
    }
    if ((part.is_under("env") || part.is_under("steps")) && is_word(part.path().back(), "_-") &&
        m_site.part == Part::stages) {
      check_what_was_written(part.path().back());
    }
    const Term value = m_translator.variables().inlined(part, m_site.position);
    if (part.is_under("env") && is_as_good_as_pasted(part.path()[1], value)) {
      read_variable(part.path()[1]);
      return;
    }
    for (const Term& inner : value.parts()) {
      const bool is_word = m_outline.cells.is_always_word(inner);
      for (const Term& translated : m_translator.translate(inner, m_site).parts()) {
        add_translated(translated, is_word);
      }
    }
  }

  /// Whether the shell's own variable gives the script what `${{ env.NAME }}` did.
  [[nodiscard]] bool is_as_good_as_pasted(const std::string& name, const Term& value) const {
    const bool is_plain =
        is_plain_text(value) && std::ranges::all_of(value.parts(), [&](const Term& part) {
          return !part.reads("matrix") || m_outline.cells.is_always_word(part);
        });
    return m_site.part == Part::stages && can_read_variable() && is_word(name, "_") && is_plain &&
           !value.is_under("env") && value != Term() && !may_set(name) &&
           !has_word(replace_all(m_step.script(), "=", "= "), name + "=");
  }

  [[nodiscard]] TextOrigin origin_of(const Term& term) const {
    TextOrigin origin = TextOrigin::matrix;
    const auto dialect = m_site.part == Part::stages ? expr::Expression::Dialect::ours
                                                     : expr::Expression::Dialect::github;
    const bool is_stage = m_site.part == Part::stages;
    for (const expr::Reference& reference :
         expr::Expression::parse(term.source(), dialect).carried()) {
      const Term name = Term::at(names_of(reference.path));
      const bool is_hidden = is_stage && (name.is_under("secrets") || name.is_under("variables"));
      const bool is_output = is_stage || name.is_under("needs");
      origin = std::max(
          {origin,
           is_output ? matrix::origin_by_name(reference) : matrix::origin_in_workflow(reference),
           is_hidden || m_parameters.is_free_text(name) ? TextOrigin::outsider
                                                        : TextOrigin::matrix});
    }
    return is_stage && term.reads("secrets") ? TextOrigin::outsider : origin;
  }

  void add_translated(const Term& term, bool is_word) {
    if (term.constant()) {
      paste(term, term.constant()->text());
      return;
    }
    if (term.is_under("variables")) {
      std::string name = term.path().back();
      note_unquoted(Term::at({"env", name}));
      if (may_set(name)) {
        name = m_translator.variable_for(Term::at({"env", "THE_" + name}));
        m_script.env[name] = node_of(term);
      }
      read_variable(name);
      return;
    }
    const TextOrigin origin = origin_of(term);
    // A matrix would quote the value for the inner shell too, which GitHub did not.
    const bool is_in_quotes = can_read_variable() && quoting() != Quoting::none && !is_in_code();
    // In an Actions step, `generate` makes one word of a cell's value.
    const bool would_be_one_word = m_site.part != Part::stages && can_read_variable() &&
                                   !is_in_quotes && !is_word &&
                                   (term.reads("matrix") || term.reads("platform") ||
                                    term.reads("params") || term.reads("values"));
    if (!would_be_one_word &&
        (origin == TextOrigin::matrix || (origin == TextOrigin::run && is_in_quotes))) {
      const std::string choices =
          term.source() + (term.reads("matrix") ? all_text(m_outline.cells.matrices()) : "");
      m_may_paste_pipeline |=
          may_have_pipeline(choices) || may_have_pipeline(m_parameters.texts_of(term));
      paste(term, "_");
      return;
    }
    check_defaults(term);
    if (!term.reads("secrets") && !term.is_under("github")) {
      note_unquoted(term);
    }
    const std::string name = m_translator.variable_for(term);
    m_script.env[name] = node_of(term);
    read_variable(name);
  }

  void note_unquoted(const Term& term) {
    if (quoting() == Quoting::none && !term.is_under("env.RUNNER_TEMP")) {
      add_unique(m_notes, fmt::format("'{}' reads `{}` from a variable, so quotes and `$` in that "
                                      "value mean nothing to the shell.",
                                      title_of(m_step.node), term.source()));
    }
  }

  /// `NAME="a b"` or `NAME=$HOME` in an earlier script, which only pasting brings to life.
  void check_what_was_written(const std::string& name) const {
    const auto was_written = [&](std::string_view in_double, std::string_view in_single) {
      return Regex(fmt::format(
                       R"((?m)(?:"{0}=[^"\n]*(?:{1})|'{0}=[^'\n]*(?:{2})).*GITHUB_(?:ENV|OUTPUT))",
                       name, in_double, in_single))
          .found_in(all_text(member(m_outline.job.node, "steps")));
    };
    const bool is_bare = quoting() == Quoting::none;
    if ((is_bare && was_written(R"('|\\")", "\"")) ||
        ((is_bare || quoting() == Quoting::expanding) && was_written(R"(\\\$)", R"(\$\{?[\w(])"))) {
      throw Inexact("'{}' pastes shell code from `{}`", title_of(m_step.node), name);
    }
  }

  void check_defaults(const Term& term) const {
    const auto is_code = [](const std::string& text) {
      return text.find_first_of("\"'`$;|&<>\\") != std::string::npos;
    };
    if (term.has([&](const Term& inner) {
          const bool has_code_in_cell =
              inner.is_under("matrix") && is_code(all_text(m_outline.cells.matrices()));
          return has_code_in_cell || is_code(m_parameters.texts_of(inner)) ||
                 (inner.constant() && is_code(inner.constant()->text()) &&
                  !term.applies("fromJSON") && !term.applies("toJSON"));
        })) {
      throw Inexact("'{}' pastes shell code from `{}`", title_of(m_step.node), term.source());
    }
  }

  const Step& m_step;
  const Site& m_site;
  const Outline& m_outline;
  Translator& m_translator;
  const Parameters& m_parameters;
  Strings& m_notes;
  bool m_is_shell;
  Script m_script;
  bool m_splits_words = false;
  bool m_may_paste_pipeline = false;
  std::string m_outline_of_script;  ///< The script so far, with a word for each unknown value.
};

}  // namespace

Script translate_script(const Step& step, const Site& site, const Outline& outline,
                        Translator& translator, const Parameters& parameters, Strings& notes) {
  return ScriptTranslator(step, site, outline, translator, parameters, notes).translate();
}

std::string script_to_pass_on(const StringMap& variables_by_name, std::string_view file) {
  std::string arguments;
  for (const auto& [name, variable] : variables_by_name) {
    arguments += fmt::format(" {} \"${{{}}}\"", name, variable);
  }
  // No value can hold a random delimiter, and so none can set another name.
  return fmt::format(
      "end=$(cat /proc/sys/kernel/random/uuid)\n"
      R"(printf "%s<<$end\n%s\n$end\n"{} >> "${}")"
      "\n",
      arguments, file);
}

}  // namespace ci_driver::importer
