#pragma once

#include <string>
#include <string_view>

#include <git2.h>

#include "ci_driver/base/handle.hpp"

namespace ci_driver::git {

using CommitHandle = Handle<git_commit, git_commit_free>;
using IndexHandle = Handle<git_index, git_index_free>;
using TreeHandle = Handle<git_tree, git_tree_free>;

/// Starts libgit2, once.
void start_library();

/// Throws an InfraError, "cannot <what>: <libgit2's reason>", if `code` is an error.
void check(int code, std::string_view what);

/// Calls a libgit2 function whose first argument receives an object, and owns the object.
template <typename Owner, typename... Parameters, typename... Arguments>
Owner acquire(std::string_view what, int (*function)(typename Owner::pointer*, Parameters...),
              Arguments... arguments) {
  typename Owner::pointer raw = nullptr;
  check(function(&raw, arguments...), what);
  return Owner(raw);
}

[[nodiscard]] git_oid parse_id(const std::string& hex);
[[nodiscard]] std::string hex_of(const git_oid& id);
[[nodiscard]] std::string_view bytes_of(const git_oid& id);

}  // namespace ci_driver::git
