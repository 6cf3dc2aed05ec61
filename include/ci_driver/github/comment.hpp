#pragma once

#include "ci_driver/github/rest.hpp"

namespace ci_driver::github {

/// A pull request comment that is kept up to date, of which there is only ever one.
struct StickyComment {
  std::string topic;  ///< One word, which tells it from the writer's other comments.
  std::uint64_t run = 0;
  std::size_t attempt = 1;
  std::string markdown;
  /// Never to be created, only to replace what an earlier run said.
  bool only_replaces = false;
};

/// What `StickyComment::markdown` may take of the 65,536 bytes that are safe.
inline constexpr std::size_t k_longest_comment = 65'000;

enum class Posted { created, updated, unchanged, outdated, left_out };

/// Throws an InfraError.
[[nodiscard]] Posted post(const Rest& rest, std::uint64_t pull_request,
                          const StickyComment& comment);

}  // namespace ci_driver::github
