#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/base/strings.hpp"

namespace ci_driver {

/// The choice that `given` is most likely a misspelling of, if any is close.
[[nodiscard]] std::optional<std::string> closest(std::string_view given, const Strings& choices);

/// A hint for an unknown name: "did you mean 'build'? Valid choices: build, lint"
[[nodiscard]] std::string suggest(std::string_view given, const Strings& choices);

}  // namespace ci_driver
