#include "known_values.hpp"

#include <fmt/core.h>

#include "ci_driver/base/suggest.hpp"
#include "ci_driver/matrix/context.hpp"
#include "ci_driver/matrix/late_values.hpp"
#include "switches.hpp"

namespace ci_driver::matrix {
namespace {

using Kind = expr::Value::Kind;

/// Stands for the path of any `outcome`, `conclusion` or `result`.
constexpr const char* k_any_ending = "an ending";

bool is_ending(const expr::Reference& reference) {
  return reference.path.size() == 3 &&
         has(Strings{"steps", "needs"}, lower_ascii(reference.root().name)) &&
         has(Strings{"outcome", "conclusion", "result"}, lower_ascii(reference.path[2].name));
}

std::string spell(const expr::Value& value) {
  return value.kind() == Kind::string ? fmt::format("'{}'", value.text()) : value.text();
}

std::string hint_for(const expr::Value& literal, const expr::Array& values) {
  Strings texts;
  for (const expr::Value& value : values) {
    if (expr::same_name(value.text(), literal.text())) {
      return fmt::format("write {}: text is never equal to a boolean", spell(value));
    }
    if (!value.text().empty()) {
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
    for (const Located<expr::Object>& included : job->included()) {
      add("matrix", included.value);
    }
  }
  for (const Param& param : matrix.params) {
    const expr::Array options(param.options.begin(), param.options.end());
    for (const expr::Value& value : param.is_boolean() ? expr::Array{true, false} : options) {
      add("params." + lower_ascii(param.name), value);
    }
  }
  add("schedule", "");
  for (const std::string& name : schedule_names(matrix.schedules)) {
    add("schedule", name);
  }
  for (const std::string& ending : k_endings.all()) {
    add(k_any_ending, ending);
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
  const auto known = table.find(is_ending(comparison.reference) ? k_any_ending : lower_ascii(path));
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
  // A platform or a value may be away for a while, but there will be no other tier or ending.
  if (known->first == "tier" || known->first == k_any_ending) {
    diagnostics.error(span, message, hint);
  } else {
    diagnostics.warning(span, message, hint);
  }
}

}  // namespace ci_driver::matrix
