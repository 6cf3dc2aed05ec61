#include "known_values.hpp"

#include <fmt/core.h>

#include "ci_driver/base/suggest.hpp"
#include "ci_driver/matrix/context.hpp"

namespace ci_driver::matrix {
namespace {

using Kind = expr::Value::Kind;

std::string spell(const expr::Value& value) {
  return value.kind() == Kind::string ? fmt::format("'{}'", value.text()) : value.text();
}

std::string hint_for(const expr::Value& literal, const expr::Array& values) {
  Strings texts;
  for (const expr::Value& value : values) {
    if (expr::same_name(value.text(), literal.text())) {
      return fmt::format("write {}: text is never equal to a boolean", spell(value));
    }
    if (value.kind() != Kind::null) {
      add_unique(texts, value.text());
    }
  }
  return suggest(literal.text(), texts);
}

}  // namespace

KnownValues::KnownValues(const Matrix& matrix) {
  for (const auto& tier : k_tiers.spellings) {
    add("tier", std::string(tier));
  }
  for (const auto& platform : matrix.platforms) {
    add("platform", platform_value(*platform));
  }
  for (const auto& job : matrix.jobs) {
    for (const auto& [name, span, values] : job->axes) {
      for (const expr::Value& value : values) {
        add("matrix." + lower_ascii(name), value);
      }
    }
  }
}

void KnownValues::add(const std::string& path, const expr::Value& value) {
  if (const expr::Object* members = value.object()) {
    for (const auto& [name, member] : *members) {
      add(fmt::format("{}.{}", path, lower_ascii(name)), member);
    }
  } else if (const expr::Array* items = value.array()) {
    std::ranges::copy(*items, std::back_inserter(m_items[path]));
  } else {
    m_values[path].push_back(value);
  }
}

void KnownValues::check(const Text& text, Diagnostics& diagnostics) const {
  for (const expr::Template::Part& part : text.value.parts()) {
    if (!part.expression) {
      continue;
    }
    for (const expr::Comparison& comparison : part.expression->comparisons()) {
      check(comparison,
            yaml::locate(text.span, text.value.source(), part.offset + comparison.offset,
                         comparison.length),
            diagnostics);
    }
  }
}

void KnownValues::check(const expr::Comparison& comparison, const Span& span,
                        Diagnostics& diagnostics) const {
  const std::string path = join(names_of(comparison.reference.path), ".");
  const auto& table = comparison.is_search ? m_items : m_values;
  const auto known = table.find(lower_ascii(path));
  const auto is_literal = [&](const expr::Value& value) {
    return std::is_eq(value.compare(comparison.literal));
  };
  // A name is null for the jobs and platforms that lack it.
  if (known == table.end() || is_literal({}) || std::ranges::any_of(known->second, is_literal)) {
    return;
  }
  const std::string message =
      fmt::format("'{}' {} {}", path, comparison.is_search ? "never holds" : "is never",
                  spell(comparison.literal));
  const std::string hint = hint_for(comparison.literal, known->second);
  // A platform or a value may be away for a while, but there will be no other tier.
  if (known->first == "tier") {
    diagnostics.error(span, message, hint);
  } else {
    diagnostics.warning(span, message, hint);
  }
}

}  // namespace ci_driver::matrix
