#include "ci_driver/core/cell_id.hpp"

#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver {
namespace {

/// The position of the first `/NAME=` in `text`, or the text's size.
std::size_t find_axis(std::string_view text) {
  for (std::size_t slash = text.find('/'); slash != std::string_view::npos;
       slash = text.find('/', slash + 1)) {
    const std::size_t end = text.find_first_of("/=", slash + 1);
    if (end != std::string_view::npos && text[end] == '=' &&
        is_word(text.substr(slash + 1, end - slash - 1), "_.-")) {
      return slash;
    }
  }
  return text.size();
}

/// `text` is empty, or starts with `/NAME=`.
CellId::Axes parse_axes(std::string_view text) {
  CellId::Axes axes;
  while (!text.empty()) {
    const std::size_t equals = text.find('=');
    const std::string_view rest = text.substr(equals + 1);
    const std::size_t length = find_axis(rest);
    axes.emplace_back(text.substr(1, equals - 1), rest.substr(0, length));
    text = rest.substr(length);
  }
  return axes;
}

/// Removes a final `shard=N` from `axes`, and returns N.
std::optional<std::size_t> take_shard(CellId::Axes& axes) {
  if (axes.empty() || axes.back().first != "shard") {
    return std::nullopt;
  }
  const auto number = parse_unsigned(axes.back().second);
  if (!number || std::to_string(*number) != axes.back().second) {
    return std::nullopt;
  }
  axes.pop_back();
  return number;
}

}  // namespace

CellId::CellId(std::string job, std::string platform, Axes axes, std::optional<std::size_t> shard)
    : m_job(std::move(job)),
      m_platform(std::move(platform)),
      m_axes(std::move(axes)),
      m_shard(shard),
      m_text(m_platform.empty() ? m_job : m_job + "@" + m_platform) {
  if (const std::string rest = variant(); !rest.empty()) {
    m_text += "/" + rest;
  }
}

CellId CellId::parse(std::string_view text) {
  const std::string_view head = text.substr(0, find_axis(text));
  Axes axes = parse_axes(text.substr(head.size()));
  const auto shard = take_shard(axes);
  const std::size_t at = head.find('@');
  if (at == std::string_view::npos || at + 1 == head.size()) {
    return {std::string(head), "", std::move(axes), shard};
  }
  return {std::string(head.substr(0, at)), std::string(head.substr(at + 1)), std::move(axes),
          shard};
}

std::string CellId::variant() const {
  Strings parts;
  for (const auto& [axis, value] : m_axes) {
    parts.emplace_back(axis).append("=").append(value);
  }
  if (m_shard) {
    parts.push_back("shard=" + std::to_string(*m_shard));
  }
  return join(parts, "/");
}

std::string slug(std::string_view cell_id) {
  constexpr std::size_t longest = 64;
  // `@` comes once, then `/` and `=` in turn, so one dot can stand for each of them.
  std::string name;
  bool is_lossy = cell_id.size() > longest;
  char expected = '@';
  for (const char c : cell_id.substr(0, longest)) {
    if (c == expected) {
      name += '.';
      expected = c == '/' ? '=' : '/';
    } else {
      const bool is_safe = is_word({&c, 1}, "_-");
      name += is_safe ? c : '_';
      is_lossy |= !is_safe;
    }
  }
  return is_lossy ? name + "+" + sha256(cell_id).substr(0, 8) : name;
}

}  // namespace ci_driver
