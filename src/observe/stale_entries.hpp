#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/git/index_file.hpp"

namespace ci_driver::observe {

/// Whether git opens the file with this status to see whether it still is what `entry` says.
[[nodiscard]] bool is_stale(const git::IndexEntry& entry, const struct stat& status,
                            const git::IndexFile& index);

/// The files that git would open. In a large index, the figures are estimates from a sample.
struct StaleEntries {
  /// Those that a refresh would put right. It cannot do so for a file of the current second.
  std::size_t count = 0;
  std::uint64_t bytes = 0;
  bool any_status_differs = false;  ///< If not, they are only too new for the index.
  bool any_of_this_second = false;  ///< These are not counted.
  std::uint32_t last_change = 0;    ///< Among those counted, in seconds since 1970.

  /// About how long git takes to refresh `index`, on two cores.
  [[nodiscard]] Duration cost(const git::IndexFile& index) const;
  bool operator==(const StaleEntries&) const = default;
};

/// Looks below `prefix` in the work tree at `root`. It opens no file, and lists no folder.
[[nodiscard]] StaleEntries find_stale_entries(const git::IndexFile& index, const fs::path& root,
                                              std::string_view prefix);

/// Returns once the files that are written from then on have a later second than those so far.
void wait_for_next_second();

}  // namespace ci_driver::observe
