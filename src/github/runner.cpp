#include "ci_driver/github/runner.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/hash.hpp"

namespace ci_driver::github {
namespace {

std::string escape(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    escaped += has(special, c) ? fmt::format("%{:02X}", c) : std::string(1, c);
  }
  return escaped;
}

}  // namespace

std::string command(std::string_view name, std::string_view data, const StringMap& properties) {
  Strings pairs;
  for (const auto& [key, value] : properties) {
    pairs.push_back(key + "=" + escape(value, "%\r\n:,"));
  }
  return fmt::format("::{}{}{}::{}\n", name, pairs.empty() ? "" : " ", join(pairs, ","),
                     escape(data, "%\r\n"));
}

std::string format_variable(std::string_view name, std::string_view value) {
  if (!has(value, '\n')) {
    return fmt::format("{}={}\n", name, value);
  }
  // No text holds its own hash.
  return fmt::format("{0}<<{1}\n{2}\n{1}\n", name, sha256(value), value);
}

StringMap parse_variables(std::string_view text) {
  StringMap variables;
  const auto lines = split(text, '\n');
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (line->empty()) {
      continue;
    }
    const std::size_t at = std::min(line->find('='), line->find("<<"));
    if (at == std::string_view::npos || at == 0) {
      throw UserError("line {} is neither NAME=VALUE nor NAME<<DELIMITER",
                      line - lines.begin() + 1);
    }
    std::string& value = variables[std::string(line->substr(0, at))];
    if ((*line)[at] == '=') {
      value = line->substr(at + 1);
      continue;
    }
    const std::string_view delimiter = line->substr(at + 2);
    const auto end = std::find(line + 1, lines.end(), delimiter);
    if (delimiter.empty() || end == lines.end()) {
      throw UserError("the delimiter of line {} never comes", line - lines.begin() + 1);
    }
    value = join(Strings(line + 1, end), "\n");
    line = end;
  }
  return variables;
}

void append_summary(const fs::path& file, std::string_view markdown) {
  constexpr std::string_view notice = "\n\n(Cut at GitHub's limit for a step summary.)\n";
  constexpr std::size_t limit = k_mebibyte - notice.size();
  const std::size_t used = size_or_zero(file);
  if (used + markdown.size() <= limit) {
    append_file(file, markdown);
  } else if (used <= limit) {
    const std::string_view fitting = markdown.substr(0, limit - used);
    append_file(file, std::string(fitting.substr(0, fitting.rfind('\n') + 1)).append(notice));
  }
}

}  // namespace ci_driver::github
