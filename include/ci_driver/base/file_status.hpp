#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <fcntl.h>
#include <sys/stat.h>

namespace ci_driver {

/// Calls `lstat`, and returns all zeros if the file is missing. A relative `path` starts at
/// `folder`.
[[nodiscard]] struct stat status_of(const std::string& path, int folder = AT_FDCWD);

/// Nanoseconds since 1970. They run out in 2262, so a later date counts as that year.
[[nodiscard]] std::int64_t nanoseconds(const timespec& time);

/// A file's modification time in seconds since 1970, or zero if it is missing.
[[nodiscard]] double seconds_modified(const std::string& path);

/// The argument for `utimensat` that sets only the modification time, to `time` nanoseconds since
/// 1970.
[[nodiscard]] std::array<timespec, 2> modified_at(std::int64_t time);

/// Converts seconds to nanoseconds, rounding up to whole microseconds. A double holds a time since
/// 1970 no more precisely than that.
[[nodiscard]] std::int64_t nanoseconds_at_least(double seconds);

/// Whether a hard link can lead from one absolute path to the other, as far as their mounts show.
/// A path that is yet to be made counts as its nearest parent.
[[nodiscard]] bool are_on_one_mount(const std::string& first, const std::string& second);

}  // namespace ci_driver
