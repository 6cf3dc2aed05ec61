#include <array>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/regex.hpp"
#include "ci_driver/base/unicode.hpp"
#include "syntax.hpp"

namespace ci_driver::expr {
namespace {

constexpr std::size_t k_most_arguments = 255;
/// GitHub allows an evaluation 1 MiB of UTF-16, which two such texts fill.
constexpr std::size_t k_longest_text = std::size_t{256} << 10U;

/// Nested calls can double a text at each level.
void limit_size(const std::string& text) {
  if (text.size() > k_longest_text) {
    throw UserError("a text grows past the limit of {} KiB", k_longest_text >> 10U);
  }
}

Value test_texts(const Value& text, const Value& part,
                 bool (*test)(std::string_view, std::string_view)) {
  return text.is_primitive() && part.is_primitive() &&
         test(fold_case(text.text()), fold_case(part.text()));
}

Value call_contains(const Arguments& arguments) {
  const Value whole = arguments[0];
  const Value wanted = arguments[1];
  if (const Array* items = whole.array()) {
    return std::ranges::any_of(*items,
                               [&](const Value& item) { return std::is_eq(item.compare(wanted)); });
  }
  return test_texts(whole, wanted, contains);
}

Value call_starts_with(const Arguments& arguments) {
  return test_texts(arguments[0], arguments[1], [](std::string_view text, std::string_view part) {
    return text.starts_with(part);
  });
}

Value call_ends_with(const Arguments& arguments) {
  return test_texts(arguments[0], arguments[1], [](std::string_view text, std::string_view part) {
    return text.ends_with(part);
  });
}

Value call_format(const Arguments& arguments) {
  const std::string pattern = arguments[0].text();
  std::vector<std::optional<std::string>> texts(arguments.size() - 1);
  std::string result;
  for (std::string_view rest = pattern; !rest.empty();) {
    const bool doubled = rest.starts_with("{{") || rest.starts_with("}}");
    if (doubled || (rest.front() != '{' && rest.front() != '}')) {
      result += rest.front();
      rest.remove_prefix(doubled ? 2 : 1);
      continue;
    }
    const std::size_t close = rest.find('}');
    const auto index = rest.front() == '{' && close != std::string_view::npos
                           ? parse_unsigned(rest.substr(1, close - 1))
                           : std::nullopt;
    if (!index) {
      throw UserError("the format '{}' has a stray brace; write '{{{{' for one", pattern);
    }
    if (*index >= texts.size()) {
      throw UserError("the format '{}' has {{{}}}, and no argument for it", pattern, *index);
    }
    if (!texts[*index]) {
      texts[*index] = arguments[*index + 1].text();
    }
    limit_size(result += *texts[*index]);
    rest.remove_prefix(close + 1);
  }
  return result;
}

Value call_join(const Arguments& arguments) {
  const Value subject = arguments[0];
  if (!subject.array()) {
    return subject.is_primitive() ? subject.text() : "";
  }
  const Value given = arguments.size() > 1 ? arguments[1] : ",";
  const std::string separator = given.is_primitive() ? given.text() : ",";
  std::string result;
  for (const Value& item : *subject.array()) {
    result += &item == subject.array()->data() ? "" : separator;
    limit_size(result += item.text());
  }
  return result;
}

Value call_to_json(const Arguments& arguments) {
  std::string json = to_json(arguments[0]);
  limit_size(json);
  return json;
}

Value call_case(const Arguments& arguments) {
  for (std::size_t i = 0; i + 1 < arguments.size(); i += 2) {
    const Value test = arguments[i];
    if (test.kind() != Value::Kind::boolean) {
      throw UserError("a test in case() must be true or false, not {}", to_json(test));
    }
    if (test.truthy()) {
      return arguments[i + 1];
    }
  }
  return arguments[arguments.size() - 1];
}

void check_case(const Node& call) {
  if (call.operands.size() % 2 == 0) {
    throw SyntaxError(call.offset, call.length,
                      "case() takes pairs of a test and a value, then a default");
  }
}

Value call_matches(const Arguments& arguments) {
  return Regex(arguments[1].text()).found_in(arguments[0].text());
}

void check_matches(const Node& call) {
  const Node& given = call.operands[1];
  try {
    if (given.kind == Node::Kind::literal) {
      std::ignore = Regex(given.value.text());
    }
  } catch (const UserError& error) {
    throw SyntaxError(given.offset, given.length, error.what());
  }
}

Value call_split(const Arguments& arguments) {
  return words(arguments[0].text(), ", \t\r\n");
}

Value only_on_github(const Arguments& /*arguments*/) {
  throw UserError("only GitHub can evaluate this");
}

using enum Function::Home;

constexpr std::array<Function, 15> k_functions{{
    {"case", 3, k_most_arguments, call_case, both, false, check_case},
    {"contains", 2, 2, call_contains},
    {"endsWith", 2, 2, call_ends_with},
    {"format", 1, k_most_arguments, call_format},
    {"fromJSON", 1, 1, [](const Arguments& arguments) { return from_json(arguments[0].text()); }},
    {"hashFiles", 1, k_most_arguments, only_on_github, github},
    {"join", 1, 2, call_join},
    {"matches", 2, 2, call_matches, ours, false, check_matches},
    {"split", 1, 1, call_split, ours},
    {"startsWith", 2, 2, call_starts_with},
    {"toJSON", 1, 1, call_to_json},
    {"always", 0, 0, [](const Arguments&) { return Value(true); }, both, true},
    // No stage starts once a run is cancelled.
    {"cancelled", 0, 0, [](const Arguments&) { return Value(false); }, both, true},
    {"failure", 0, 0, [](const Arguments& call) { return Value(call.context.failed); }, both, true},
    {"success", 0, 0, [](const Arguments& call) { return Value(!call.context.failed); }, both,
     true},
}};

}  // namespace

std::span<const Function> functions() {
  return k_functions;
}

}  // namespace ci_driver::expr
