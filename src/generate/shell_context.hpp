#pragma once

#include <string_view>

namespace ci_driver::generate {

enum class Quoting {
  none,
  single,
  expanding,  ///< In double quotes, or a here-document that expands variables.
  verbatim,   ///< In a here-document that does not.
};

/// How a POSIX shell would take text added to the end of `script`.
[[nodiscard]] Quoting quoting_after(std::string_view script);

}  // namespace ci_driver::generate
