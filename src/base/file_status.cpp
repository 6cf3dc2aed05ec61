#include "ci_driver/base/file_status.hpp"

#include <cmath>

namespace ci_driver {
namespace {

constexpr std::int64_t k_billion = 1'000'000'000;

}  // namespace

struct stat status_of(const std::string& path, int folder) {
  struct stat status{};
  ::fstatat(folder, path.c_str(), &status, AT_SYMLINK_NOFOLLOW);
  return status;
}

std::int64_t nanoseconds(const timespec& time) {
  return (time.tv_sec * k_billion) + time.tv_nsec;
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
  return static_cast<std::int64_t>(std::ceil(seconds * 1e6)) * 1000;
}

}  // namespace ci_driver
