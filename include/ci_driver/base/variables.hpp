#pragma once

#include <string_view>

/// Classifies the environment variables that ci-driver inherits from a user's shell.
namespace ci_driver {

/// Whether the variable only describes the terminal or the login, or only steers ci-driver itself,
/// so that no build or test should depend on it. docs/reuse.md has the list.
[[nodiscard]] bool is_harmless_variable(std::string_view name);

/// Whether the variable changes what compilers or build tools produce.
[[nodiscard]] bool steers_compilers(std::string_view name, std::string_view value);

}  // namespace ci_driver
