#include "ci_driver/base/regex.hpp"

#include <re2/re2.h>

#include "ci_driver/base/error.hpp"

namespace ci_driver {

Regex::Regex(const std::string& pattern) : m_compiled(std::make_shared<RE2>(pattern, RE2::Quiet)) {
  if (!m_compiled->ok()) {
    throw UserError("bad regex: {}", m_compiled->error());
  }
}

int Regex::groups() const {
  return m_compiled->NumberOfCapturingGroups();
}

bool Regex::found_in(std::string_view text) const {
  return RE2::PartialMatch(text, *m_compiled);
}

std::optional<std::string> Regex::capture(std::string_view text) const {
  std::string group;
  return RE2::PartialMatch(text, *m_compiled, &group) ? std::optional(group) : std::nullopt;
}

}  // namespace ci_driver
