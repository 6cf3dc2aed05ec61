#pragma once

#include <string_view>

/// What ci-driver knows about the variables that a user's shell hands down.
namespace ci_driver {

/// Whether the variable only describes the terminal or the login, or only steers ci-driver itself,
/// so that no build or test should depend on it. docs/reuse.md has the list.
[[nodiscard]] bool is_harmless_variable(std::string_view name);

/// Whether compilers or build tools would take the variable as an order to build something else.
[[nodiscard]] bool steers_compilers(std::string_view name, std::string_view value);

}  // namespace ci_driver
