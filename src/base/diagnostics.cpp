#include "ci_driver/base/diagnostics.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "ci_driver/base/unicode.hpp"

namespace ci_driver {
namespace {

/// The span's line up to the span, and from the span on.
std::pair<std::string_view, std::string_view> split_line(const Span& span) {
  const std::string_view text = span.source->text;
  const std::size_t offset = std::min(span.offset, text.size());
  const std::string_view before = text.substr(0, offset);
  return {before.substr(before.rfind('\n') + 1), first_line(text.substr(offset))};
}

std::string render_excerpt(const Span& span, Tone tone, const Painter& paint) {
  constexpr std::size_t most_shown = 160;
  auto [before, after] = split_line(span);
  std::string cut;
  if (before.size() > most_shown) {
    before.remove_prefix(before.size() - (most_shown / 2));
    cut = "...";
  }
  const auto shown = [](std::string_view text) { return printable(replace_all(text, "\t", " ")); };
  const std::string lead = cut + shown(before);
  const std::string rest = abbreviate(after, most_shown);
  const std::size_t marked = display_width(shown(std::string_view(rest).substr(0, span.length)));
  const std::string number = std::to_string(span.line());
  return fmt::format("  {} | {}{}\n  {} | {}{}\n", number, lead, shown(rest),
                     std::string(number.size(), ' '), std::string(display_width(lead), ' '),
                     paint(tone, "^" + std::string(std::max<std::size_t>(marked, 1) - 1, '~')));
}

}  // namespace

std::size_t Span::line() const {
  const std::string_view before = std::string_view(source->text).substr(0, offset);
  return static_cast<std::size_t>(std::ranges::count(before, '\n')) + 1;
}

std::size_t Span::column() const {
  const std::string_view before = split_line(*this).first;
  return before.size() + 1 -
         static_cast<std::size_t>(std::ranges::count_if(before, is_continuation_byte));
}

std::string Span::where() const {
  return fmt::format("{}:{}:{}", source->name, line(), column());
}

Strings values_of(const std::vector<Located<std::string>>& words) {
  Strings values;
  std::ranges::transform(words, std::back_inserter(values), &Located<std::string>::value);
  return values;
}

void Diagnostics::error(const Span& span, std::string message, std::string hint) {
  add({Severity::error, span, std::move(message), std::move(hint)});
}

void Diagnostics::warning(const Span& span, std::string message, std::string hint) {
  add({Severity::warning, span, std::move(message), std::move(hint)});
}

void Diagnostics::add(Diagnostic finding) {
  const auto place = [](const Diagnostic& item) {
    return std::tie(item.span.source->name, item.span.offset);
  };
  const auto same_place = std::ranges::equal_range(m_findings, place(finding), {}, place);
  if (std::ranges::find(same_place, finding.message, &Diagnostic::message) == same_place.end()) {
    m_findings.insert(same_place.end(), std::move(finding));
  }
}

std::size_t Diagnostics::count(Severity severity) const {
  return static_cast<std::size_t>(std::ranges::count(m_findings, severity, &Diagnostic::severity));
}

std::string render(const Diagnostic& finding, const Painter& paint) {
  const bool is_error = finding.severity == Severity::error;
  const Tone tone = is_error ? Tone::bad : Tone::notice;
  std::string text =
      fmt::format("{} {} {}\n{}", paint(Tone::strong, finding.span.where() + ":"),
                  paint(tone, is_error ? "error:" : "warning:"), printable(finding.message),
                  render_excerpt(finding.span, tone, paint));
  if (!finding.hint.empty()) {
    text += fmt::format("  {} {}\n", paint(Tone::accent, "hint:"), printable(finding.hint));
  }
  return text;
}

}  // namespace ci_driver
