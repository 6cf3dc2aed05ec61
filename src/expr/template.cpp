#include "ci_driver/expr/template.hpp"

#include "ci_driver/base/error.hpp"

namespace ci_driver::expr {
namespace {

constexpr std::string_view k_open = "${{";
constexpr std::string_view k_close = "}}";

std::size_t find_close(std::string_view source, std::size_t open) {
  bool in_string = false;
  for (std::size_t at = open; at < source.size(); ++at) {
    if (source[at] == '\'') {
      in_string = !in_string;
    } else if (!in_string && source.substr(at).starts_with(k_close)) {
      return at;
    }
  }
  throw SyntaxError(
      open, k_open.size(),
      in_string ? "a string in this '${{' is never closed" : "this '${{' is never closed");
}

Expression parse_between(std::string_view source, std::size_t start, std::size_t end,
                         Expression::Dialect dialect) {
  const std::string_view inner = source.substr(start, end - start);
  if (trim(inner).empty()) {
    throw SyntaxError(start, inner.size(), "the expression is empty");
  }
  try {
    return Expression::parse(inner, dialect);
  } catch (SyntaxError& error) {
    error.offset += start;
    throw;
  }
}

}  // namespace

Template Template::parse(std::string_view source, Dialect dialect) {
  Template result;
  result.m_source = source;
  std::size_t at = 0;
  for (auto open = source.find(k_open); open != std::string_view::npos;
       open = source.find(k_open, at)) {
    const std::size_t start = open + k_open.size();
    const std::size_t close = find_close(source, open);
    result.m_parts.push_back({std::string(source.substr(at, open - at)),
                              parse_between(source, start, close, dialect), start});
    at = close + k_close.size();
  }
  if (at < source.size()) {
    result.m_parts.push_back({std::string(source.substr(at))});
  }
  return result;
}

Template Template::parse_condition(std::string_view source, Dialect dialect) {
  source = trim_end(source);
  if (!contains(source, k_open)) {
    Template result;
    result.m_source = source;
    result.m_parts.push_back({"", parse_between(source, 0, source.size(), dialect), 0});
    return result;
  }
  Template result = parse(source, dialect);
  if (!result.sole_expression()) {
    throw SyntaxError(0, source.size(),
                      "text beside '${{ }}' makes this always true; leave the braces out");
  }
  return result;
}

const Expression* Template::sole_expression() const {
  const bool alone = m_parts.size() == 1 && m_parts[0].text.empty() && m_parts[0].expression;
  return alone ? &*m_parts[0].expression : nullptr;
}

bool Template::is_constant() const {
  return m_parts.empty() || !m_parts.front().expression;
}

bool Template::is_known(const Context& context) const {
  return std::ranges::all_of(m_parts, [&](const Part& part) {
    return !part.expression || part.expression->is_known(context);
  });
}

std::vector<Reference> Template::carried() const {
  std::vector<Reference> all;
  for (const Part& part : m_parts) {
    if (part.expression) {
      std::ranges::move(part.expression->carried(), std::back_inserter(all));
    }
  }
  return all;
}

Value Template::evaluate(const Context& context) const {
  const Expression* sole = sole_expression();
  return sole ? sole->evaluate(context) : Value(render(context));
}

std::string Template::render(const Context& context) const {
  std::string text;
  for (const Part& part : m_parts) {
    text += part.text;
    if (part.expression) {
      text += interpolate(part.expression->evaluate(context));
    }
  }
  return text;
}

std::string interpolate(const Value& value) {
  if (!value.array()) {
    return value.text();
  }
  Strings items;
  for (const Value& item : *value.array()) {
    items.push_back(item.text());
  }
  return shell_join(items);
}

}  // namespace ci_driver::expr
