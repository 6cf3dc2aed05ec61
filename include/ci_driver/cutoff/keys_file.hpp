#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::cutoff {

/// What a keys file says of one test.
struct KeyLine {
  Strings files = {};  ///< From the workspace's root, without `.` and `..`; sorted.
  std::optional<std::string> key = {};
  std::string other_fields = {};  ///< As JSON. The stage's own tool may read them.

  bool operator==(const KeyLine&) const = default;
};

using KeyLines = std::map<std::string, KeyLine, std::less<>>;  ///< By test.

/// Throws a UserError that names `path` and the line, if the file is empty, cut short or malformed.
[[nodiscard]] KeyLines parse_keys(std::string_view bytes, std::string_view path);

}  // namespace ci_driver::cutoff
