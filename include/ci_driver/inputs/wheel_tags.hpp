#pragma once

#include <optional>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::inputs {

/// The properties of a Python interpreter that decide which wheels it can install.
struct Python {
  std::string implementation = "cp";
  std::uint64_t minor = 0;  ///< Of Python 3.
  bool is_free_threaded = false;
  std::string arch = "x86_64";
  std::optional<std::uint64_t> glibc = {};  ///< The minor version; nothing for musl.
  /// Tells this installation from any other.
  std::string identity = {};
  std::string home = {};  ///< What `~` means to it.

  /// "cp311 on x86_64 with glibc 2.36"
  [[nodiscard]] std::string describe() const;
};

/// What a wheel's file name says.
struct WheelName {
  std::string package;  ///< As `canonical_name` gives it.
  std::string version;
  Strings pythons;
  Strings abis;
  Strings platforms;
};

/// As packaging tools compare names: `IREE.base_compiler` is `iree-base-compiler`.
[[nodiscard]] std::string canonical_name(std::string_view name);
[[nodiscard]] std::optional<WheelName> parse_wheel_name(std::string_view file);

/// For each of `packages`, chooses the wheel among `files` that best matches `python`. With no
/// `packages`, it chooses one for every package there. If a package has none, it throws a UserError
/// that lists the files.
[[nodiscard]] Strings choose_wheels(const Strings& files, const Strings& packages,
                                    const Python& python);

}  // namespace ci_driver::inputs
