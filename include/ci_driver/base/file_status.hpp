#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <fcntl.h>
#include <sys/stat.h>

namespace ci_driver {

/// Of a link itself, and all zeros for what is not there. A relative `path` starts at `folder`.
[[nodiscard]] struct stat status_of(const std::string& path, int folder = AT_FDCWD);

[[nodiscard]] std::int64_t nanoseconds(const timespec& time);

/// Since 1970; or zero for a file that is not there.
[[nodiscard]] double seconds_modified(const std::string& path);

/// For `utimensat`: sets the time of modification alone, to `time` nanoseconds since 1970.
[[nodiscard]] std::array<timespec, 2> modified_at(std::int64_t time);

/// Rounded up to whole microseconds, which are all that a double holds of a time since 1970.
[[nodiscard]] std::int64_t nanoseconds_at_least(double seconds);

}  // namespace ci_driver
