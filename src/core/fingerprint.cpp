#include "ci_driver/core/fingerprint.hpp"

#include <algorithm>

namespace ci_driver {

std::string Fingerprint::listing(PartKind kind, std::string_view name) const {
  const auto found = std::ranges::find_if(
      parts, [&](const FingerprintPart& part) { return part.kind == kind && part.name == name; });
  return found == parts.end() ? "" : found->digest;
}

}  // namespace ci_driver
