#include "stale_entries.hpp"

#include <algorithm>
#include <ctime>
#include <vector>

#include <fmt/core.h>

#include "ci_driver/base/file_status.hpp"
#include "ci_driver/process/signals.hpp"

namespace ci_driver::observe {
namespace {

using namespace std::chrono_literals;

/// Looking at 200,000 files would take most of the time that observing has. A copy or a `chown`
/// changes them all, and so shows in any sample.
constexpr std::size_t k_sample_size = 5000;

/// The clock that files get their times from. It is up to a tick behind the precise one.
timespec time_for_files() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return now;
}

bool is_racy(const git::IndexEntry& entry, const git::IndexFile& index) {
  return entry.modified.seconds >= index.written().seconds;
}

}  // namespace

bool is_stale(const git::IndexEntry& entry, const struct stat& status,
              const git::IndexFile& index) {
  if (entry.is_assumed_unchanged || entry.is_pending || !S_ISREG(entry.mode) ||
      !S_ISREG(status.st_mode) || entry.differs_in_size(status)) {
    return false;
  }
  return is_racy(entry, index) || !entry.matches(status);
}

Duration StaleEntries::cost(const git::IndexFile& index) const {
  const Duration for_each_entry = any_status_differs ? 2500ns : 1000ns;
  constexpr Duration for_each_file = 10us;
  constexpr Duration for_each_byte = 4ns;
  return (for_each_entry * index.below("").size()) + (for_each_file * count) +
         (for_each_byte * bytes);
}

StaleEntries find_stale_entries(const git::IndexFile& index, const fs::path& root,
                                std::string_view prefix) {
  const std::uint32_t now = git::IndexEntry::Time::of(time_for_files()).seconds;
  StaleEntries stale;
  const auto look_at = [&](const std::vector<const git::IndexEntry*>& entries) {
    const std::size_t step = (entries.size() / k_sample_size) + 1;
    for (std::size_t i = 0; i < entries.size(); i += step) {
      const struct stat status = status_of(fmt::format("{}/{}", root.native(), entries[i]->path));
      const std::uint32_t modified = git::IndexEntry::Time::of(status.st_mtim).seconds;
      // No refresh helps a file that is dated in the future.
      if (!is_stale(*entries[i], status, index) || modified > now) {
        continue;
      }
      if (modified == now) {
        stale.any_of_this_second = true;
        continue;
      }
      stale.count += step;
      stale.bytes += step * static_cast<std::uint64_t>(status.st_size);
      stale.any_status_differs |= !entries[i]->matches(status);
      stale.last_change =
          std::max(stale.last_change, git::IndexEntry::Time::of(status.st_ctim).seconds);
    }
  };
  // The index itself shows which entries are racy, so a few are not lost in the sample.
  std::vector<const git::IndexEntry*> racy;
  std::vector<const git::IndexEntry*> others;
  for (const git::IndexEntry& entry : index.below(prefix)) {
    (is_racy(entry, index) ? racy : others).push_back(&entry);
  }
  look_at(racy);
  look_at(others);
  return stale;
}

void wait_for_next_second() {
  constexpr Duration longest_tick = 10ms;
  process::sleep_for(1s - std::chrono::nanoseconds(time_for_files().tv_nsec) + longest_tick);
}

}  // namespace ci_driver::observe
