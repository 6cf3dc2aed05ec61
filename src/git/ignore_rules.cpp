#include "ignore_rules.hpp"

#include <fmt/core.h>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::git {
namespace {

constexpr std::string_view k_ignore_file = ".gitignore";

/// A pattern of the `.gitignore` in `folder`, as the root's would have to spell it.
std::string from_root(std::string_view folder, std::string_view pattern) {
  std::string rooted = "/";
  for (const char c : folder) {
    rooted += has(std::string_view("*?[\\"), c) ? std::string{'\\', c} : std::string{c};
  }
  const bool is_anchored = has(pattern.substr(0, pattern.size() - 1), '/');
  return rooted.append(is_anchored ? "" : "**/")
      .append(pattern.substr(pattern.starts_with('/') ? 1 : 0));
}

/// libgit2 keeps a negation that has a wildcard, so such a rule need not be restored.
bool has_unescaped_wildcard(std::string_view pattern) {
  for (std::size_t at = 0; at < pattern.size(); at += pattern[at] == '\\' ? 2U : 1U) {
    if (has(std::string_view("*?["), pattern[at])) {
      return true;
    }
  }
  return false;
}

/// Restores the negations in `file`, whose rules apply below `folder`. Returns whether it had any.
bool restore(git_repository* repository, const fs::path& file, std::string_view folder) {
  std::string rules;
  for (const std::string& line : words(decode_text(try_read_file(file).value_or("")), "\n")) {
    if (line.starts_with('!') && trim(line) != "!" && !has_unescaped_wildcard(line)) {
      rules += fmt::format("{0}\n!{0}\n", from_root(folder, trim_end(line).substr(1)));
    }
  }
  if (!rules.empty()) {
    check(git_ignore_add_rule(repository, rules.c_str()), "read the ignore rules");
  }
  return !rules.empty();
}

}  // namespace

Negations::Negations(git_repository* repository, git_index* index) : m_repository(repository) {
  restore(repository, fs::path(git_repository_commondir(repository)) / "info/exclude", "");
  for (std::size_t i = 0; i < git_index_entrycount(index); ++i) {
    restore_if_new(git_index_get_byindex(index, i)->path);
  }
}

bool Negations::restore_from(const std::set<std::string>& paths) {
  bool found = false;
  for (const std::string& path : paths) {
    found |= restore_if_new(path);
  }
  return found;
}

bool Negations::restore_if_new(std::string_view path) {
  return path.ends_with(k_ignore_file) && fs::path(path).filename() == k_ignore_file &&
         m_seen.emplace(path).second &&
         restore(m_repository, fs::path(git_repository_workdir(m_repository)) / path,
                 path.substr(0, path.size() - k_ignore_file.size()));
}

}  // namespace ci_driver::git
