#pragma once

#include <string_view>

#include "ci_driver/base/strings.hpp"

// The shapes in which a secret comes out of a program. They include all that GitHub's runner masks.
namespace ci_driver::run {

/// `text` as it is, in base64, and escaped for a URL, JSON, XML, an expression or a shell.
[[nodiscard]] Strings encodings_of(std::string_view text);

/// The pieces of a secret that a program may print alone, such as its lines.
[[nodiscard]] Strings pieces_of(std::string_view secret);

/// The forms that are distinctive enough to show that a file holds the secret. A short word, or the
/// header line of a key, is left out, since many files have it by chance.
[[nodiscard]] Strings telltales_of(std::string_view secret);

}  // namespace ci_driver::run
