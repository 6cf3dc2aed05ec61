#include "ci_driver/generate/pins.hpp"

#include <fmt/format.h>

#include "ci_driver/matrix/actions.hpp"

namespace ci_driver::generate {
namespace {

/// The pin of each action that a workflow uses, by repository.
std::multimap<std::string, matrix::Pin> pins_in(std::string_view workflow) {
  constexpr std::string_view key = "uses: ";
  std::multimap<std::string, matrix::Pin> pins;
  for (const std::string_view line : split(workflow, '\n')) {
    if (const std::size_t start = line.find(key);
        start != std::string_view::npos && has(line, '@')) {
      const std::string_view pin = line.substr(line.find('@') + 1);
      const std::size_t comment = std::min(pin.find(" #"), pin.size());
      pins.emplace(matrix::action_repository(line.substr(start + key.size())),
                   matrix::Pin{std::string(trim(pin.substr(0, comment))),
                               std::string(trim(pin.substr(std::min(comment + 2, pin.size()))))});
    }
  }
  return pins;
}

std::string comment_of(const matrix::Pin& pin) {
  return pin.version.empty() ? "" : " # " + pin.version;
}

/// Rewrites each line that has the old pin. False if there is none: the pin was built in.
bool replace_pin(std::string& text, const Bump& bump) {
  bool is_found = false;
  Strings lines;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t action = line.find(bump.action);
    const std::size_t at = action == std::string_view::npos
                               ? action
                               : line.find(bump.old_pin, action + bump.action.size());
    if (at == std::string_view::npos || trim(line).starts_with('#')) {
      lines.emplace_back(line);
      continue;
    }
    is_found = true;
    std::string rest(line.substr(at + bump.old_pin.size()));
    // The first word of a comment is the version, and the rest is someone's note.
    const std::size_t hash = rest.find(" #");
    const Strings comment = words(hash == std::string::npos ? "" : rest.substr(hash + 2));
    if (!comment.empty() && std::ranges::any_of(comment.front(), is_digit) &&
        !bump.pin.version.empty()) {
      rest.replace(rest.find(comment.front(), hash), comment.front().size(),
                   words(bump.pin.version).front());
    } else if (trim(rest).empty()) {
      rest.insert(0, comment_of(bump.pin));
    }
    lines.push_back(fmt::format("{}{}{}", line.substr(0, at), bump.pin.commit, rest));
  }
  text = join(lines, "\n");
  return is_found;
}

void add_pin(std::string& text, const Bump& bump) {
  const std::string newline = contains(text, "\r\n") ? "\r\n" : "\n";
  text += text.ends_with('\n') ? "" : newline;
  const std::size_t key = ("\n" + text).find("\nactions:");
  if (key == std::string::npos) {
    text += fmt::format("{0}actions:{0}  {1}{0}", newline, bump.line());
    return;
  }
  const std::size_t next = text.find('\n', key) + 1;
  if (const std::size_t brace = text.find_first_of("{#\n", key); text[brace] == '{') {
    text.insert(brace + 1, fmt::format("{}: {}, ", bump.action, bump.pin.commit));
    return;
  }
  std::size_t indent = 2;
  for (const std::string_view line : split(std::string_view(text).substr(next), '\n')) {
    if (!trim(line).empty() && !trim(line).starts_with('#')) {
      indent = line.starts_with(' ') ? line.find_first_not_of(' ') : indent;
      break;
    }
  }
  text.insert(next, std::string(indent, ' ') + bump.line() + newline);
}

}  // namespace

std::string Bump::line() const {
  return fmt::format("{}: {}{}", action, pin.commit, comment_of(pin));
}

std::vector<Bump> find_bumps(const std::vector<Drift>& drifts) {
  std::vector<Bump> bumps;
  for (const Drift& drift : drifts) {
    const auto wanted = pins_in(drift.wanted);
    const auto present = pins_in(drift.kind == Drift::Kind::changed ? drift.present : "");
    const auto lacks = [](const auto& pins, const auto& entry) {
      return std::ranges::none_of(pins, [&](const auto& other) {
        return other.first == entry.first && other.second.commit == entry.second.commit;
      });
    };
    for (const auto& entry : present) {
      const auto old = std::ranges::find_if(wanted, [&](const auto& other) {
        return other.first == entry.first && lacks(present, other);
      });
      const auto any = old == wanted.end() ? wanted.find(entry.first) : old;
      if (any != wanted.end() && lacks(wanted, entry)) {
        add_unique(bumps, Bump{entry.first, any->second.commit, entry.second});
      }
    }
  }
  return bumps;
}

std::string adopt(std::string text, const std::vector<Bump>& bumps) {
  for (const Bump& bump : bumps) {
    if (!replace_pin(text, bump)) {
      add_pin(text, bump);
    }
  }
  return text;
}

}  // namespace ci_driver::generate
