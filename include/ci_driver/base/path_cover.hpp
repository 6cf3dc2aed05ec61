#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "ci_driver/base/strings.hpp"

namespace ci_driver {

/// Whether a pattern may take in a folder's files of every kind, and not only of the kind at hand.
using MayTakeWhole = std::function<bool(std::string_view folder)>;

/// A few patterns that match all of these sorted files: the files themselves where they are few,
/// and their folder where they are many. None of them matches the whole repository.
[[nodiscard]] Strings cover_paths(std::span<const std::string_view> files,
                                  const MayTakeWhole& may_take_whole);

/// The pattern for one path, which is spelled by `valid_utf8`. A wildcard stands for what cannot be
/// typed.
[[nodiscard]] std::string pattern_for(std::string_view path);

}  // namespace ci_driver
