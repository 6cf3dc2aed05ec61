#include "unpacked_copy.hpp"

#include <atomic>
#include <thread>

#include <fcntl.h>
#include <unistd.h>

#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/hash.hpp"
#include "layout.hpp"
#include "locked_folder.hpp"

namespace ci_driver::store {
namespace {

constexpr std::size_t k_most_copies = 16;
/// Holds the floor under the files' times, if they have one.
constexpr const char* k_floor = "time-floor";

bool looks_like(const struct stat& status, const Node& node, TimeFloor floor) {
  return status.st_mode == (S_IFREG | node.mode) && std::cmp_equal(status.st_size, node.size) &&
         nanoseconds(status.st_mtim) == lifted_time(node, floor) && status.st_uid == ::geteuid();
}

}  // namespace

std::string boot_id() {
  return try_read_file("/proc/sys/kernel/random/boot_id").value_or("");
}

UnpackedCopy::UnpackedCopy(fs::path folder, Fd lock, const Entry& entry)
    : m_folder(std::move(folder)),
      m_opened(open_folder(m_folder)),
      m_lock(std::move(lock)),
      m_seal(boot_id() + sha256(entry.index + join(entry.chunks, ""))) {}

std::optional<UnpackedCopy> UnpackedCopy::take(const fs::path& folder, const Entry& entry,
                                               const Index& index, const fs::path& destination) {
  for (std::size_t number = 0; number < k_most_copies; ++number) {
    const fs::path copy = folder / std::to_string(number);
    if (auto lock = try_lock(copy / k_copy_lock)) {
      if (UnpackedCopy unpacked(copy, std::move(*lock), entry);
          unpacked.inspect(index, destination)) {
        return unpacked;
      }
    }
  }
  return std::nullopt;
}

void UnpackedCopy::distrust(const fs::path& folder) {
  fs::remove(folder / k_settled);
}

bool UnpackedCopy::try_remove(const fs::path& folder) {
  const auto lock = fs::exists(folder) ? try_lock(folder / k_copy_lock) : std::nullopt;
  if (lock) {
    distrust(folder);
    remove_locked_folder(folder / k_copy_lock);
  }
  return lock.has_value();
}

double UnpackedCopy::last_used(const fs::path& folder) {
  return seconds_modified(folder / k_copy_lock);
}

bool UnpackedCopy::inspect(const Index& index, const fs::path& destination) {
  m_files = files_of(index);
  const bool is_settled = try_read_file(m_folder / k_settled) == m_seal;
  if (!is_settled) {
    distrust(m_folder);
    empty_locked_folder(m_folder / k_copy_lock);
  }
  m_checksums = Checksums(m_folder, index);
  if (!is_settled) {
    m_unfit = m_files;
    return true;
  }

  if (const auto floor = parse_unsigned(try_read_file(m_folder / k_floor).value_or(""))) {
    m_floor = static_cast<std::int64_t>(*floor);
  }
  const std::int64_t settled = nanoseconds(status_of(k_settled, m_opened.get()).st_mtim);
  std::vector<struct stat> statuses(index.size());
  for_each_node(index, [&](const Node& node) {
    if (node.kind != Node::Kind::file) {
      return;
    }
    const struct stat status = status_of(std::to_string(node.content), m_opened.get());
    // Unlinking moves the time of change too, so for a file that has lost its link only the bytes
    // tell.
    const bool may_be_edited = status.st_nlink == 1 && nanoseconds(status.st_ctim) >= settled;
    if (!may_be_edited || m_checksums.matches(node.content)) {
      statuses[node.content] = status;
    }
  });
  // The destination is about to be replaced, so its own links do not count.
  std::vector<std::atomic<nlink_t>> own_links(index.size());
  for_each_node(index, [&](const Node& node) {
    if (const struct stat& status = statuses[node.content]; status.st_nlink > 1) {
      const struct stat there = status_of(node.in(destination));
      own_links[node.content] +=
          there.st_ino == status.st_ino && there.st_dev == status.st_dev ? 1 : 0;
    }
  });
  std::size_t linked_elsewhere = 0;
  for (const std::size_t file : m_files) {
    const struct stat& status = statuses[file];
    const bool is_linked = status.st_nlink > 1 + own_links[file];
    const bool was_changed = own_links[file] > 0 && nanoseconds(status.st_ctim) >= settled;
    linked_elsewhere += is_linked ? 1 : 0;
    if (is_linked || was_changed || !looks_like(status, index[file], m_floor)) {
      m_unfit.push_back(file);
    }
  }
  return linked_elsewhere * 2 <= m_files.size();
}

std::vector<std::size_t> UnpackedCopy::drop_unfit() {
  distrust(m_folder);
  for (const std::size_t file : m_unfit) {
    fs::remove(m_folder / std::to_string(file));
    m_checksums.forget(file);
  }
  return std::exchange(m_unfit, {});
}

void UnpackedCopy::adopt(const Index& index, const fs::path& root) {
  std::vector<std::uintmax_t> names(index.size());
  for (const Node& node : index) {
    ++names[node.content];
  }
  for (const std::size_t file : drop_unfit()) {
    std::error_code unpacked_later;
    // A file with a name outside the tree could be changed through that name.
    if (const fs::path path = index[file].in(root);
        fs::hard_link_count(path, unpacked_later) == names[file]) {
      fs::create_hard_link(path, m_folder / std::to_string(file), unpacked_later);
    }
  }
}

void UnpackedCopy::lift_times(const Index& index, TimeFloor floor) {
  set_file_times(index, m_folder, m_floor, floor);
  if (!floor) {
    fs::remove(m_folder / k_floor);
  } else if (floor != m_floor) {
    write_file(m_folder / k_floor, std::to_string(*floor), Durability::checked_by_digest);
  }
  m_floor = floor;
}

void UnpackedCopy::watch() {
  m_checksums.complete();
  const auto tick = [&] {
    struct stat status{};
    return ::futimens(m_lock.get(), nullptr) == 0 && ::fstat(m_lock.get(), &status) == 0
               ? nanoseconds(status.st_ctim)
               : 0;
  };
  // Linking has just moved each file's time of change, by a clock that goes in coarse ticks.
  const std::int64_t linked = tick();
  for (m_watched_since = tick(); m_watched_since == linked && linked != 0;
       m_watched_since = tick()) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

void UnpackedCopy::settle() noexcept {
  for (const std::size_t file : m_files) {
    const std::string name = std::to_string(file);
    if (nanoseconds(status_of(name, m_opened.get()).st_ctim) >= m_watched_since &&
        ::unlinkat(m_opened.get(), name.c_str(), 0) != 0) {
      return;
    }
  }
  write_all(
      Fd(::openat(m_opened.get(), k_settled, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE))
          .get(),
      m_seal);
}

}  // namespace ci_driver::store
