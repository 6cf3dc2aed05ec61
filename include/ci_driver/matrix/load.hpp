#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::matrix {

/// Reads and checks a matrix file's bytes. Every finding goes to `diagnostics`, and there is a
/// Matrix only if none is an error.
[[nodiscard]] std::optional<Matrix> load(std::string file_name, std::string_view bytes,
                                         Diagnostics& diagnostics);

/// Like `load`, and also warns of patterns that match none of the repository's `files`.
[[nodiscard]] std::optional<Matrix> check(std::string file_name, std::string_view bytes,
                                          const Strings& files, Diagnostics& diagnostics);

}  // namespace ci_driver::matrix
