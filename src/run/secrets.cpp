#include "ci_driver/run/secrets.hpp"

namespace ci_driver::run {
namespace {

constexpr std::string_view k_add_mask = "::add-mask::";
constexpr std::size_t k_most_held = std::size_t{1} << 20U;

struct Range {
  std::size_t start;
  std::size_t end;
};

/// Sorted, with overlapping ones joined.
std::vector<Range> find_secrets(std::string_view text, const Strings& secrets) {
  std::vector<Range> ranges;
  for (const std::string& secret : secrets) {
    for (auto at = find_quickly(text, secret, 0); at != std::string_view::npos;
         at = find_quickly(text, secret, at + 1)) {
      ranges.push_back({at, at + secret.size()});
    }
  }
  std::ranges::sort(ranges, {}, &Range::start);
  std::vector<Range> joined;
  for (const Range& range : ranges) {
    if (!joined.empty() && range.start < joined.back().end) {
      joined.back().end = std::max(joined.back().end, range.end);
    } else {
      joined.push_back(range);
    }
  }
  return joined;
}

std::string hide(std::string_view text, const std::vector<Range>& ranges) {
  std::string hidden;
  std::size_t at = 0;
  for (const Range& range : ranges) {
    hidden.append(text.substr(at, range.start - at)).append("***");
    at = range.end;
  }
  return hidden.append(text.substr(at));
}

/// Where the longest ending of `text` starts that more text could make into `whole`.
std::size_t possible_start(std::string_view text, std::string_view whole) {
  std::size_t at = text.size() - std::min(text.size(), whole.size() - 1);
  while (!whole.starts_with(text.substr(at))) {
    ++at;
  }
  return at;
}

}  // namespace

void Secrets::add(std::string_view value) {
  constexpr std::size_t shortest_line = 4;  // A lone brace of a JSON key is no secret.
  const std::scoped_lock lock(m_mutex);
  if (!trim(value).empty()) {
    add_unique(m_values, trim(value));
  }
  for (const std::string_view line : split(value, '\n')) {
    if (trim(line).size() >= shortest_line) {
      add_unique(m_values, trim(line));
    }
  }
}

Strings Secrets::values() const {
  const std::scoped_lock lock(m_mutex);
  return m_values;
}

std::string Secrets::mask(std::string_view text) const {
  const std::scoped_lock lock(m_mutex);
  return hide(text, find_secrets(text, m_values));
}

std::size_t MaskedStream::learn_secrets(std::string_view text, bool is_last) {
  for (auto at = find_quickly(text, k_add_mask, 0); at != std::string_view::npos;
       at = find_quickly(text, k_add_mask, at + 1)) {
    const std::string_view rest = text.substr(at + k_add_mask.size());
    if (!is_last && !has(rest, '\n')) {
      return at;
    }
    // `set -x` shows the command too, and the quote that it closes with is no part of the value.
    std::string_view value = trim(first_line(rest));
    if (at > 0 && text[at - 1] == '\'' && value.ends_with('\'')) {
      value.remove_suffix(1);
    }
    m_secrets.add(value);
    m_secrets.add(
        replace_all(replace_all(replace_all(value, "%0D", "\r"), "%0A", "\n"), "%25", "%"));
    if (m_on_new_secret && !value.empty()) {
      m_on_new_secret(value);
    }
  }
  return text.size();
}

void MaskedStream::pass(std::string_view piece, bool is_last) {
  const std::string_view text = m_held.empty() ? piece : m_held.append(piece);
  is_last |= m_held.size() > k_most_held;
  std::size_t cut = learn_secrets(text, is_last);
  const Strings secrets = m_secrets.values();
  std::vector<Range> ranges = find_secrets(text, secrets);
  if (!is_last) {
    const std::size_t quoted = possible_start(text, std::string("'").append(k_add_mask));
    cut = std::min(
        {cut - (cut > 0 && cut < text.size() ? 1 : 0), quoted, possible_start(text, k_add_mask)});
    for (const std::string& secret : secrets) {
      cut = std::min(cut, possible_start(text, secret));
    }
    for (; !ranges.empty() && ranges.back().end > cut; ranges.pop_back()) {
      cut = std::min(cut, ranges.back().start);
    }
  }
  if (ranges.empty()) {
    m_sink(text.substr(0, cut));
  } else {
    m_sink(hide(text.substr(0, cut), ranges));
  }
  m_held = std::string(text.substr(cut));
}

}  // namespace ci_driver::run
