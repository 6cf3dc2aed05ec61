#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/inputs/wheel_tags.hpp"

namespace ci_driver::inputs {

/// Asks the interpreter. Throws an InfraError if it does not answer.
[[nodiscard]] Python ask_python(const std::string& program, const fs::path& dir,
                                const StringMap& env);

/// Rewrites the scripts of an environment that was made at `made_at`. It replaces them, since they
/// may be links into the store.
void relocate(const fs::path& venv, const std::string& made_at);

/// The versions of what is installed, by package.
[[nodiscard]] StringMap installed_versions(const fs::path& venv);

}  // namespace ci_driver::inputs
