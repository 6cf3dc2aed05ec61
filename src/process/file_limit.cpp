#include "file_limit.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace ci_driver::process {
namespace {

constexpr rlim_t k_enough_files = 65536;
/// Four while it starts, and as many again for its caller and for the callers that wait.
constexpr rlim_t k_files_per_command = 8;

struct FileLimit {
  FileLimit() {
    ::getrlimit(RLIMIT_NOFILE, &inherited);
    const rlimit raised{std::max(inherited.rlim_cur, std::min(inherited.rlim_max, k_enough_files)),
                        inherited.rlim_max};
    const rlim_t files = (::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised : inherited).rlim_cur;
    free_seats = std::max<rlim_t>(files / k_files_per_command, 1);
  }

  rlimit inherited{};
  std::mutex mutex;
  std::condition_variable vacated;
  rlim_t free_seats;
};

FileLimit& file_limit() {
  static FileLimit limit;
  return limit;
}

}  // namespace

rlimit inherited_file_limit() {
  return file_limit().inherited;
}

Seat::Seat() {
  FileLimit& limit = file_limit();
  std::unique_lock lock(limit.mutex);
  limit.vacated.wait(lock, [&] { return limit.free_seats > 0; });
  --limit.free_seats;
}

Seat::~Seat() {
  FileLimit& limit = file_limit();
  const std::scoped_lock lock(limit.mutex);
  ++limit.free_seats;
  limit.vacated.notify_one();
}

}  // namespace ci_driver::process
