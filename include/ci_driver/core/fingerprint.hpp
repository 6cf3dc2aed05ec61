#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/names.hpp"

namespace ci_driver {

enum class PartKind { reads, definition, needs, packages, environment };
inline constexpr Names<PartKind, 5> k_part_kinds{
    {"reads", "definition", "needs", "packages", "environment"}};

/// Names the `definition` part that has the order of the cell's stages, needs and packages.
inline constexpr std::string_view k_order_part = "order";
/// Names the `packages` part that has what an attempt found in its virtual environment.
inline constexpr std::string_view k_installed_part = "installed";

/// One ingredient of a fingerprint, such as the files that the cell reads.
struct FingerprintPart {
  PartKind kind = PartKind::definition;
  /// Empty for the main part of its kind. For `environment`, the name identifies the machine.
  std::string name;
  /// Of the part's `Listing`.
  std::string digest;

  bool operator==(const FingerprintPart&) const = default;
};

/// The hash of all that decides a cell's outcome. Reuse compares only `digest`; the parts explain
/// why two digests differ. The inherited variables and the installed packages are parts too,
/// although `digest` does not cover them.
struct Fingerprint {
  std::string digest = {};
  std::vector<FingerprintPart> parts = {};

  /// The digest of a part's listing, or an empty string if there is no such part.
  [[nodiscard]] std::string listing(PartKind kind, std::string_view name = {}) const;

  bool operator==(const Fingerprint&) const = default;
};

}  // namespace ci_driver
