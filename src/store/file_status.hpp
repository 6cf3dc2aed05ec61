#pragma once

#include <array>
#include <cstdint>
#include <filesystem>

#include <sys/stat.h>

namespace ci_driver::store {

inline constexpr std::int64_t k_billion = 1'000'000'000;

[[nodiscard]] inline std::int64_t nanoseconds(const timespec& time) {
  return (time.tv_sec * k_billion) + time.tv_nsec;
}

/// Since 1970; or zero for a file that is not there.
[[nodiscard]] inline double seconds_modified(const std::filesystem::path& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return static_cast<double>(nanoseconds(status.st_mtim)) / k_billion;
}

/// For `utimensat`: sets the time of modification alone.
[[nodiscard]] inline std::array<timespec, 2> modified_at(std::int64_t time) {
  const std::int64_t fraction = ((time % k_billion) + k_billion) % k_billion;
  return {timespec{0, UTIME_OMIT},
          timespec{(time / k_billion) - (time % k_billion < 0 ? 1 : 0), fraction}};
}

}  // namespace ci_driver::store
