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

}  // namespace

void restore_negations(git_repository* repository, git_index* index) {
  std::string rules;
  for (std::size_t i = 0; i < git_index_entrycount(index); ++i) {
    const std::string_view path = git_index_get_byindex(index, i)->path;
    if (!path.ends_with(k_ignore_file) || fs::path(path).filename() != k_ignore_file) {
      continue;
    }
    const auto text = try_read_file(fs::path(git_repository_workdir(repository)) / path);
    for (const std::string& line : words(decode_text(text.value_or("")), "\n")) {
      if (line.starts_with('!') && trim(line) != "!" &&
          line.find_first_of("*?[") == std::string::npos) {
        rules +=
            fmt::format("{0}\n!{0}\n", from_root(path.substr(0, path.size() - k_ignore_file.size()),
                                                 trim_end(line).substr(1)));
      }
    }
  }
  check(git_ignore_add_rule(repository, rules.c_str()), "read the ignore rules");
}

}  // namespace ci_driver::git
