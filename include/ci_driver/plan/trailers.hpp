#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::plan {

/// What a pull request's description asks for. The selectors are ones that the matrix knows.
struct Trailers {
  std::optional<std::string> skip_ci;  ///< Its reason.
  std::optional<Strings> exactly;
  Strings extra;
  Strings skip;
  Strings warnings;
};

/// Throws a UserError for trailers that contradict each other, and for an unknown name unless the
/// matrix says to warn.
[[nodiscard]] Trailers read_trailers(std::string_view description, const matrix::Matrix& matrix);

/// A description with its code fences, quotes, indented code and HTML comments blanked out.
[[nodiscard]] Strings visible_lines(std::string_view description);

}  // namespace ci_driver::plan
