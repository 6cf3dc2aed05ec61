#pragma once

#include <string>
#include <string_view>

#include "ci_driver/base/strings.hpp"
#include "ci_driver/core/opened_paths.hpp"

// From paths to patterns.
namespace ci_driver::areas {

/// The first name of a path.
[[nodiscard]] std::string_view top_of(std::string_view path);
/// The folder that holds a path. Empty for the root.
[[nodiscard]] std::string_view parent_of(std::string_view path);
[[nodiscard]] bool is_below(std::string_view path, std::string_view folder);

/// Whether a pattern can match this path and no other. Control characters and bytes that are not
/// UTF-8 take a wildcard.
[[nodiscard]] bool can_be_named(std::string_view path);

/// A few patterns that match these files, and all that is below these folders.
[[nodiscard]] Strings cover(const OpenedPaths& paths);

}  // namespace ci_driver::areas
