#pragma once

#include "ci_driver/github/rest.hpp"

namespace ci_driver::github {

/// A pull request comment that each run edits in place, so that there is only ever one.
struct StickyComment {
  std::string topic;  ///< One word, which tells it from the writer's other comments.
  std::uint64_t run = 0;
  std::size_t attempt = 1;
  std::string markdown;
  /// If set, the comment replaces an earlier run's, but is not created where there is none.
  bool only_replaces = false;
};

/// The limit for `StickyComment::markdown`. It leaves room for a marker within GitHub's 65,536
/// bytes.
inline constexpr std::size_t k_longest_comment = 65'000;

enum class Posted { created, updated, unchanged, outdated, left_out };

/// Creates or updates the comment, unless a newer run has written it. Throws an InfraError.
[[nodiscard]] Posted post(const Rest& rest, std::uint64_t pull_request,
                          const StickyComment& comment);

}  // namespace ci_driver::github
