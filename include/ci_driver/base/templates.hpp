#pragma once

#include <span>
#include <string_view>

namespace ci_driver {

/// A file of `templates/`, built into the binary.
struct Embedded {
  std::string_view path;  ///< Below `templates/`.
  std::string_view text;
};

[[nodiscard]] std::span<const Embedded> embedded_templates();

/// The text of the embedded file at `path`, which must exist.
[[nodiscard]] std::string_view embedded_template(std::string_view path);

}  // namespace ci_driver
