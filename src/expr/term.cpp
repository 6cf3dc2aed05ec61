#include "ci_driver/expr/term.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/expr/template.hpp"
#include "syntax.hpp"

namespace ci_driver::expr {
namespace {

constexpr std::string_view k_text = "text";  // The name of a `text_of`.

int precedence_of(const Term& term) {
  const auto* found = std::ranges::find_if(
      k_operators, [&](const Operator& known) { return term.applies(known.name); });
  return found == k_operators.end() ? k_tightest : found->precedence;
}

Term term_of(const Node& node) {
  if (node.kind == Node::Kind::literal) {
    return Term::of(node.value);
  }
  if (node.kind == Node::Kind::context) {
    return Term::at({lower_ascii(node.value.text())});
  }
  std::vector<Term> operands;
  std::ranges::transform(node.operands, std::back_inserter(operands), term_of);
  const std::string_view name =
      node.function ? node.function->name
                    : std::ranges::find(k_operators, node.kind, &Operator::kind)->name;
  return Term::apply(std::string(name), std::move(operands));
}

Term parse_term(std::string_view source) {
  return term_of(parse_tree(source, Expression::Dialect::github));
}

/// The operation's value, if it needs nothing but its operands and those are constants.
std::optional<Value> fold(std::string_view name, const std::vector<Term>& operands) {
  const Operator* spelling = find_named(k_operators, name);
  const auto all_functions = functions();
  Node node{spelling ? spelling->kind : Node::Kind::call, 0, 0};
  node.function = find_named(all_functions, name);
  // What `.*` gives differs from an array in how it is indexed, and no constant can say that.
  if (node.kind == Node::Kind::every || (node.function && node.function->is_status)) {
    return std::nullopt;
  }
  for (const Term& operand : operands) {
    if (!operand.constant()) {
      return std::nullopt;
    }
    node.operands.push_back({Node::Kind::literal, 0, 0, *operand.constant()});
  }
  try {
    return evaluate_tree(node, {});
  } catch (const UserError&) {
    return std::nullopt;  // As for `hashFiles`. An error is left to whoever evaluates the term.
  }
}

bool is_boolean(const Term& term) {
  if (term.applies("&&") || term.applies("||")) {
    return std::ranges::all_of(term.operands(), is_boolean);
  }
  if (term.constant()) {
    return term.constant()->kind() == Value::Kind::boolean;
  }
  return precedence_of(term) < k_tightest || term.applies("contains") ||
         term.applies("startsWith") || term.applies("endsWith") || term.is_under("touched");
}

/// Turns a comparison of a boolean's text with `true` or `false` into that boolean.
std::optional<Term> without_round_trip(bool is_equality, const Term& text, const Term& word) {
  const std::string spelled = word.constant() && word.constant()->kind() == Value::Kind::string
                                  ? lower_ascii(word.constant()->text())
                                  : "";
  if (!text.applies(k_text) || text.operands().size() != 1 || !is_boolean(text.operands()[0]) ||
      (spelled != "true" && spelled != "false")) {
    return std::nullopt;
  }
  const Term& test = text.operands()[0];
  return is_equality == (spelled == "true") ? test : Term::apply("!", {test});
}

std::string source_of(const Value& value) {
  if (value.kind() == Value::Kind::string) {
    return "'" + replace_all(value.text(), "'", "''") + "'";
  }
  std::string json;
  for (const std::string& line : words(to_json(value), "\n")) {
    json += trim(line);
  }
  return value.is_primitive() ? json : "fromJSON(" + source_of(json) + ")";
}

std::string member_source(const std::string& name) {
  return is_member_name(name) ? "." + name : "[" + source_of(name) + "]";
}

std::string format_source(const std::vector<Term>& parts) {
  std::string format;
  Strings arguments{""};
  for (const Term& part : parts) {
    if (part.constant()) {
      format += replace_all(replace_all(part.constant()->text(), "{", "{{"), "}", "}}");
    } else {
      format += fmt::format("{{{}}}", arguments.size() - 1);
      arguments.push_back(part.source());
    }
  }
  arguments.front() = source_of(format);
  return "format(" + join(arguments, ", ") + ")";
}

}  // namespace

bool is_member_name(std::string_view name) {
  return is_word(name, "_-") && (is_letter(name.front()) || name.front() == '_');
}

Term Term::of(Value value) {
  Term term;
  term.m_constant = std::move(value);
  return term;
}

Term Term::at(Strings path) {
  Term term = operation("", {});
  term.m_path = std::move(path);
  return term;
}

Term Term::operation(std::string name, std::vector<Term> operands) {
  Term term;
  term.m_constant.reset();
  term.m_name = std::move(name);
  term.m_operands = std::move(operands);
  return term;
}

/// `&&` and `||` give one of their operands, so a constant goes only if it cannot be that one.
Term Term::chain(std::string name, const std::vector<Term>& operands) {
  const bool decisive = name == "||";
  std::vector<Term> kept;
  for (const Term& operand : operands) {
    for (const Term& inner : operand.applies(name) ? operand.m_operands : std::vector{operand}) {
      if (!kept.empty() && kept.back().is_always(!decisive)) {
        kept.pop_back();
      }
      if (kept.empty() || !kept.back().is_always(decisive)) {
        kept.push_back(inner);
      }
    }
  }
  if (kept.size() < 2) {
    return kept.empty() ? of(!decisive) : kept.front();
  }
  return operation(std::move(name), std::move(kept));
}

Term Term::apply(std::string name, std::vector<Term> operands) {
  if (name == "&&" || name == "||") {
    return chain(std::move(name), operands);
  }
  if (name == k_text) {
    return text_of(operands);
  }
  if (auto value = fold(name, operands)) {
    return of(std::move(*value));
  }
  if (name == "[]" && !operands[0].m_path.empty() && operands[1].constant() &&
      operands[1].constant()->kind() == Value::Kind::string) {
    operands[0].m_path.push_back(operands[1].constant()->text());
    return operands[0];
  }
  if (name == "==" || name == "!=") {
    if (auto test = without_round_trip(name == "==", operands[0], operands[1])) {
      return *test;
    }
  }
  if (name == "!" && (operands[0].applies("==") || operands[0].applies("!="))) {
    return operation(operands[0].applies("==") ? "!=" : "==", operands[0].m_operands);
  }
  if (name == "fromJSON" && operands[0].parts().size() == 1) {
    operands = operands[0].parts();
  }
  return operation(std::move(name), std::move(operands));
}

Term Term::text_of(const std::vector<Term>& parts) {
  std::vector<Term> joined;
  for (const Term& outer : parts) {
    for (const Term& part : outer.parts()) {
      if (!part.constant()) {
        joined.push_back(part);
      } else if (!joined.empty() && joined.back().constant()) {
        joined.back() = of(joined.back().constant()->text() + part.constant()->text());
      } else if (!part.constant()->text().empty()) {
        joined.push_back(of(part.constant()->text()));
      }
    }
  }
  if (joined.empty() || (joined.size() == 1 && joined[0].constant())) {
    return joined.empty() ? of("") : joined[0];
  }
  return operation(std::string(k_text), std::move(joined));
}

Term Term::parse_value(std::string_view source) {
  const Template parsed = Template::parse(source, Expression::Dialect::github);
  if (const Expression* sole = parsed.sole_expression()) {
    return parse_term(sole->source());
  }
  std::vector<Term> parts;
  for (const Template::Part& part : parsed.parts()) {
    parts.push_back(of(part.text));
    parts.push_back(part.expression ? parse_term(part.expression->source()) : Term());
  }
  return text_of(parts);
}

Term Term::parse_condition(std::string_view source) {
  source = trim_end(source);
  if (source.empty()) {
    return of(true);
  }
  return (contains(source, "${{") ? parse_value(source) : parse_term(source)).as_condition();
}

bool Term::is_under(std::string_view start) const {
  const auto names = split(start, '.');
  return names.size() <= m_path.size() &&
         std::equal(names.begin(), names.end(), m_path.begin(), same_name);
}

bool Term::is_at(std::string_view path) const {
  return is_under(path) && split(path, '.').size() == m_path.size();
}

std::vector<Term> Term::parts() const {
  return applies(k_text) ? m_operands : std::vector{*this};
}

std::vector<Term> Term::conjuncts() const {
  if (is_always(true)) {
    return {};
  }
  return applies("&&") ? m_operands : std::vector{*this};
}

bool Term::has(const std::function<bool(const Term&)>& test) const {
  return test(*this) ||
         std::ranges::any_of(m_operands, [&](const Term& operand) { return operand.has(test); });
}

bool Term::reads(std::string_view start) const {
  return has([&](const Term& term) { return term.is_under(start); });
}

bool Term::reads_status() const {
  return has([all = functions()](const Term& term) {
    const Function* function = find_named(all, term.m_name);
    return function && function->is_status;
  });
}

Term Term::rewritten(const Rule& rule) const {
  if (auto replacement = rule(*this)) {
    return *replacement;
  }
  std::vector<Term> operands;
  operands.reserve(m_operands.size());
  for (const Term& operand : m_operands) {
    operands.push_back(operand.rewritten(rule));
  }
  return operands.empty() ? *this : apply(m_name, std::move(operands));
}

Term Term::as_condition() const {
  if (m_constant || (applies(k_text) && std::ranges::any_of(m_operands, &Term::constant))) {
    return of(!is_always(false));
  }
  if (applies("!")) {
    const Term inner = m_operands[0].as_condition();
    return inner.applies("!") ? inner.m_operands[0] : apply("!", {inner});
  }
  if (!applies("&&") && !applies("||")) {
    return *this;
  }
  std::vector<Term> open;
  for (const Term& operand : m_operands) {
    const Term test = operand.as_condition();
    if (test.is_always(applies("||"))) {
      return test;
    }
    if (!test.constant()) {
      add_unique(open, test);
    }
  }
  return chain(m_name, open);
}

std::string Term::source() const {
  if (m_constant) {
    return source_of(*m_constant);
  }
  if (applies(k_text)) {
    return format_source(m_operands);
  }
  std::string text;
  for (const std::string& name : m_path) {
    text += text.empty() ? name : member_source(name);
  }
  if (m_name.empty()) {
    return text;
  }
  const bool is_call = find_named(k_operators, m_name) == nullptr;
  Strings operands;
  for (const Term& operand : m_operands) {
    const bool is_enclosed = is_call || (applies("[]") && !operands.empty());
    const int inner = precedence_of(operand);
    const bool is_loose = inner < k_tightest && inner <= precedence_of(*this) && !is_enclosed &&
                          !(applies("!") && operand.applies("!"));
    // `a && b || c` is the language's way to choose, and needs no help to be read.
    const bool is_unclear = operand.applies("&&") && applies("||") && is_boolean(operand);
    operands.push_back(is_loose || is_unclear ? "(" + operand.source() + ")" : operand.source());
  }
  if (is_call) {
    return m_name + "(" + join(operands, ", ") + ")";
  }
  if (applies("[]")) {
    const Value* key = m_operands[1].constant();
    const bool is_name = key && key->kind() == Value::Kind::string;
    return operands[0] + (is_name ? member_source(key->text()) : "[" + operands[1] + "]");
  }
  if (operands.size() == 1) {
    return applies("!") ? m_name + operands[0] : operands[0] + m_name;
  }
  return join(operands, " " + m_name + " ");
}

std::string Term::as_template() const {
  std::string text;
  for (const Term& part : parts()) {
    text += part.constant() ? replace_all(part.constant()->text(), "${{", "${{ '${{' }}")
                            : "${{ " + part.source() + " }}";
  }
  return text;
}

}  // namespace ci_driver::expr
