#pragma once

#include <set>
#include <string>

#include "library.hpp"

namespace ci_driver::git {

/// Restores the `!name` rules that libgit2 drops. It drops such a rule unless the same ignore file
/// also ignores the name, and so would hide a file that git shows. The restored rules override all
/// others, so at worst a file that git ignores is counted.
class Negations {
public:
  /// Restores the negations in `info/exclude` and in the tracked `.gitignore` files.
  Negations(git_repository* repository, git_index* index);

  /// Restores the negations in any further `.gitignore` files among `paths`. Returns whether there
  /// were any.
  bool restore_from(const std::set<std::string>& paths);

private:
  bool restore_if_new(std::string_view path);

  git_repository* m_repository;
  std::set<std::string> m_seen;
};

}  // namespace ci_driver::git
