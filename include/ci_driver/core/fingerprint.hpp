#pragma once

#include <string>
#include <vector>

#include "ci_driver/base/names.hpp"

namespace ci_driver {

enum class PartKind { reads, definition, needs, packages, environment };
inline constexpr Names<PartKind, 5> k_part_kinds{
    {"reads", "definition", "needs", "packages", "environment"}};

/// One ingredient of a fingerprint, such as a group of files.
struct FingerprintPart {
  PartKind kind = PartKind::definition;
  std::string name;
  std::string digest;

  bool operator==(const FingerprintPart&) const = default;
};

/// The hash of all that decides a cell's outcome. Reuse compares only `digest`; the parts explain
/// why two digests differ.
struct Fingerprint {
  std::string digest = {};
  std::vector<FingerprintPart> parts = {};

  bool operator==(const Fingerprint&) const = default;
};

}  // namespace ci_driver
