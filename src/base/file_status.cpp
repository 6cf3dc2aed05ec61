#include "ci_driver/base/file_status.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <tuple>

namespace ci_driver {
namespace {

constexpr std::int64_t k_billion = 1'000'000'000;
constexpr std::int64_t k_last_second = (std::numeric_limits<std::int64_t>::max() / k_billion) - 1;

/// Two mounts of one file system have one device, and btrfs has a device for each subvolume.
auto mount_of(std::filesystem::path path) {
  struct statx status{};
  while (::statx(AT_FDCWD, path.c_str(), 0, STATX_MNT_ID, &status) != 0 &&
         path.has_relative_path()) {
    path = path.parent_path();
  }
  return std::tuple(status.stx_dev_major, status.stx_dev_minor, status.stx_mnt_id);
}

}  // namespace

struct stat status_of(const std::string& path, int folder) {
  struct stat status{};
  ::fstatat(folder, path.c_str(), &status, AT_SYMLINK_NOFOLLOW);
  return status;
}

std::int64_t nanoseconds(const timespec& time) {
  return (std::clamp(time.tv_sec, -k_last_second, k_last_second) * k_billion) + time.tv_nsec;
}

double seconds_modified(const std::string& path) {
  return static_cast<double>(nanoseconds(status_of(path).st_mtim)) / k_billion;
}

std::array<timespec, 2> modified_at(std::int64_t time) {
  const std::int64_t fraction = ((time % k_billion) + k_billion) % k_billion;
  return {timespec{0, UTIME_OMIT},
          timespec{(time / k_billion) - (time % k_billion < 0 ? 1 : 0), fraction}};
}

std::int64_t nanoseconds_at_least(double seconds) {
  return static_cast<std::int64_t>(std::ceil(std::min<double>(seconds, k_last_second + 1) * 1e6)) *
         1000;
}

bool are_on_one_mount(const std::string& first, const std::string& second) {
  return mount_of(first) == mount_of(second);
}

}  // namespace ci_driver
