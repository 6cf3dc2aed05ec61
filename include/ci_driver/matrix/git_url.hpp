#pragma once

#include <string>
#include <string_view>

/// The addresses of git repositories.
namespace ci_driver::matrix {

/// Turns `OWNER/NAME` into its URL on GitHub, and leaves anything else as it is.
[[nodiscard]] std::string expand_github_name(const std::string& address);

/// Whether `url` is a path, or uses one of git's own transports. Git takes no such address for an
/// option, or for a command to run, as it would `ext::COMMAND`.
[[nodiscard]] bool is_git_url(std::string_view url);

[[nodiscard]] bool is_relative_git_url(std::string_view url);
[[nodiscard]] bool is_local_git_url(std::string_view url);

/// Where the relative URL of a submodule leads, if its superproject is at `base`.
[[nodiscard]] std::string resolve_git_url(std::string base, std::string_view relative);

}  // namespace ci_driver::matrix
