#pragma once

#include <compare>
#include <cstdint>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/file_status.hpp"

namespace ci_driver {

/// The parts of a file's status that change when it is written or replaced. A folder's change when
/// it gains or loses a name.
struct FileStamp {
  explicit FileStamp(const struct stat& status)
      : inode(status.st_ino),
        size(status.st_size),
        modified(nanoseconds(status.st_mtim)),
        changed(nanoseconds(status.st_ctim)) {}

  /// Whether any write from now on will give the file another stamp. Files' times go in ticks of up
  /// to two seconds, and a second write within one tick leaves no trace.
  [[nodiscard]] bool has_settled() const {
    constexpr double longest_tick = 2;
    return changed < nanoseconds_at_least(seconds_since_1970() - longest_tick);
  }

  auto operator<=>(const FileStamp&) const = default;

  std::uint64_t inode;
  std::int64_t size;
  std::int64_t modified;
  std::int64_t changed;
};

}  // namespace ci_driver
