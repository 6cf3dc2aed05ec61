#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/supply/wheel_tags.hpp"

namespace ci_driver::supply {

/// Asks the interpreter. Throws a Fault if it does not answer.
[[nodiscard]] Python ask_python(const std::string& program, const fs::path& dir,
                                const StringMap& env);

/// Rewrites the scripts of an environment that was made at `made_at`. It replaces them, since they
/// may be links into the store.
void relocate(const fs::path& venv, const std::string& made_at);

/// The versions of what is installed, by package.
[[nodiscard]] StringMap installed_versions(const fs::path& venv);

/// The names, sizes and times of what a `--find-links` folder offers. Empty for a URL.
[[nodiscard]] std::string describe_links(const std::string& place, const fs::path& from);

/// The text of requirements files and of those that they include. Nothing if they take anything
/// from a path or a repository, which may change while they stay the same.
[[nodiscard]] std::optional<std::string> closed_requirements(const Strings& files,
                                                             const fs::path& workspace);

}  // namespace ci_driver::supply
