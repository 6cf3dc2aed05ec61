#pragma once

#include <cstddef>
#include <cstdint>

namespace ci_driver {

// The limits of a tree that is stored, packed or unpacked: its bytes, and its files and folders.
inline constexpr std::uint64_t k_largest_tree = std::uint64_t{256} << 30U;
inline constexpr std::size_t k_most_nodes = 1'000'000;

}  // namespace ci_driver
