#include "parameters.hpp"

#include "ci_driver/matrix/trigger.hpp"
#include "scope.hpp"

namespace ci_driver::importer {
namespace {

bool is_input(const Term& term) {
  return (term.is_under("inputs") && term.path().size() == 2) ||
         (term.is_under("github.event.inputs") && term.path().size() == 4);
}

Node parameter_of(const Node& input) {
  const std::string& type = member(input, "type").text;
  const auto is_text = [](const std::string& text) {
    return !text.empty() && !contains(text, "${{");
  };
  const std::string fallback =
      is_text(member(input, "default").text) ? member(input, "default").text : "";
  Strings options;
  add_all(options, texts_in(member(input, "options")));
  Node parameter = compact(Node::map_of({}));
  if (type == "boolean") {
    parameter["default"] = Node::literal(fallback == "true" ? "true" : "false");
  } else if (!fallback.empty()) {
    parameter["default"] = Node::of(fallback);
  }
  if (type == "choice" && !options.empty() && std::ranges::all_of(options, is_text) &&
      (fallback.empty() || has(options, fallback))) {
    parameter["options"] = Node::list_of(options);
  }
  if (const Node* description = input.find("description");
      description && is_text(description->text)) {
    parameter["description"] = compact(Node::of(join(words(description->text), " ")));
  }
  parameter.layout.above = input.layout.above;
  return parameter;
}

Term default_in(const Node& parameter) {
  const Strings options = texts_in(member(parameter, "options"));
  const Term first = Term::of(options.empty() ? "" : options.front());
  return parameter.find("default") ? term_in(member(parameter, "default")) : first;
}

const Node& input_of(const Workflow& root, const std::string& name) {
  return *find_any_case(member(root.on(), "workflow_dispatch.inputs"), name);
}

}  // namespace

std::optional<std::string> Parameters::declare(const Workflow& root, const std::string& input) {
  const std::string key = root.file + " " + lower_ascii(input);
  if (const auto known = m_declared.find(key); known != m_declared.end()) {
    return known->second;
  }
  const Node parameter = parameter_of(input_of(root, input));
  const Node* twin = m_params.find(input);
  if (twin && member(*twin, "default") == member(parameter, "default") &&
      member(*twin, "options") == member(parameter, "options")) {
    return m_declared[key] = input;
  }
  if (m_params.entries.size() == matrix::k_most_params) {
    return std::nullopt;
  }
  const std::string name =
      m_names.claim({input, replace_all(as_name(root.stem()), "-", "_") + "_" + input});
  m_params[name] = parameter;
  return m_declared[key] = name;
}

/// A parameter has its default in every run, while an input is empty unless the run is a dispatch.
Term Parameters::value_of(const Term& reference, const Workflow& root, bool may_have_default,
                          Strings& notes) {
  const std::string& input = reference.path().back();
  const Term fallback = default_in(parameter_of(input_of(root, input)));
  const Term is_dispatch = equals(Term::at({"github", "event_name"}), "workflow_dispatch");
  const auto name = declare(root, input);
  if (!name) {
    add_unique(
        notes,
        fmt::format("GitHub has no room for its input `{}`, which now always has its default.",
                    input));
    return Term::apply("||", {Term::apply("&&", {is_dispatch, fallback}), Term::of("")});
  }
  Term parameter = Term::at({"params", *name});
  if (may_have_default || fallback == Term::of("")) {
    return parameter;
  }
  const Term is_given = disjunction({is_dispatch, Term::apply("!=", {parameter, fallback})});
  m_values[*name] = compact(node_of(Term::apply("case", {is_given, parameter, Term()})));
  return Term::at({"values", *name});
}

std::optional<Term> Parameters::translate(const Term& term, const Workflow& root, bool is_tested,
                                          Strings& notes) {
  if (term.is_at("inputs") || term.is_at("github.event.inputs")) {
    throw Inexact("it reads all of `{}`", term.source());
  }
  const Term& reference =
      term.applies("||") && term.operands().size() == 2 ? term.operands()[0] : term;
  if (!is_input(reference)) {
    return std::nullopt;
  }
  if (is_undeclared_input(reference, root)) {
    return &reference == &term ? std::optional(Term()) : std::nullopt;
  }
  const Node parameter = parameter_of(input_of(root, reference.path().back()));
  const Term fallback = default_in(parameter);
  // The payload has a boolean as text.
  const bool is_text = reference.is_under("github") && member(parameter, "default").is_boolean();
  if (&reference == &term) {
    const Term value =
        value_of(term, root, is_tested && !is_text && fallback.is_always(false), notes);
    return is_text ? Term::text_of({value}) : value;
  }
  if (is_text || Term::text_of({term.operands()[1]}) != Term::text_of({fallback})) {
    return std::nullopt;
  }
  const Term value = value_of(reference, root, true, notes);  // As in `inputs.depth || 'quick'`.
  return parameter.find("options") && value.is_under("params")
             ? value
             : Term::apply("||", {value, term.operands()[1]});
}

Term Parameters::as_named_value(const Term& touched) {
  const std::string name = "touched-" + touched.path().back();
  m_values[name] = node_of(touched);
  return Term::at({"values", name});
}

const Node& Parameters::definition_of(const Term& reference) const {
  const bool is_ours = reference.is_under("params") || reference.is_under("values");
  return member(m_params, is_ours ? reference.path().back() : "");
}

bool Parameters::is_free_text(const Term& reference) const {
  const Node& parameter = definition_of(reference);
  return parameter.is_map() && !parameter.find("options") && !is_boolean(reference);
}

bool Parameters::is_boolean(const Term& reference) const {
  const Node& parameter = definition_of(reference);
  return member(parameter, "default").is_boolean() ||
         (reference.is_under("values") && parameter.is_null());
}

std::string Parameters::texts_of(const Term& reference) const {
  const Node& parameter = definition_of(reference);
  return all_text(member(parameter, "default")) + all_text(member(parameter, "options"));
}

void Parameters::write(Node& matrix) const {
  if (!m_params.is_null()) {
    matrix["params"] = m_params;
  }
  if (!m_values.is_null()) {
    matrix["values"] = m_values;
    if (!m_params.is_null()) {
      remark(matrix["values"],
             "As in the old workflows, an input is empty unless the run was started by hand.");
    }
  }
}

}  // namespace ci_driver::importer
