#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace ci_driver {

/// A file whose parts can be read in any order, wherever it is kept.
struct ByteSource {
  std::uint64_t size = 0;
  /// Reads `count` bytes, which is at least one, from `offset`. They must lie within `size`. Throws
  /// an InfraError.
  std::function<std::string(std::uint64_t offset, std::uint64_t count)> read;
};

}  // namespace ci_driver
