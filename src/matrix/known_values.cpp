#include "known_values.hpp"

#include <fmt/core.h>

#include "ci_driver/base/suggest.hpp"
#include "ci_driver/matrix/context.hpp"
#include "switches.hpp"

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
    for (const auto& [name, span, values] : job->axes()) {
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

void KnownValues::check(const LocatedTemplate& text, bool is_condition,
                        Diagnostics& diagnostics) const {
  for (const expr::Template::Part& part : text.value.parts()) {
    if (!part.expression) {
      continue;
    }
    const auto span_of = [&](std::size_t offset, std::size_t length) {
      return yaml::locate(text.span, text.value.source(), part.offset + offset, length);
    };
    for (const expr::Comparison& comparison : part.expression->comparisons()) {
      check(comparison, span_of(comparison.offset, comparison.length), diagnostics);
    }
    for (const expr::Reference& reference : part.expression->switches(is_condition)) {
      const std::size_t start = reference.root().offset;
      check_switch(reference, span_of(start, reference.end - start), diagnostics);
    }
  }
}

void KnownValues::check_switch(const expr::Reference& reference, const Span& span,
                               Diagnostics& diagnostics) const {
  const std::string path = join(names_of(reference.path), ".");
  const auto known = m_values.find(lower_ascii(path));
  if (known == m_values.end()) {
    return;
  }
  if (const auto off = std::ranges::find_if(known->second, spells_false);
      off != known->second.end()) {
    diagnostics.error(
        span, fmt::format("'{}' may be the text {}, which counts as true", path, spell(*off)),
        fmt::format("give it true and false, without quotes, or write {} != {}", path,
                    spell(*off)));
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
