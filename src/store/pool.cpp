#include "pool.hpp"

#include <atomic>
#include <thread>

#include <fcntl.h>
#include <unistd.h>

#include "file_status.hpp"
#include "layout.hpp"

namespace ci_driver::store {
namespace {

constexpr std::size_t k_most_copies = 16;
/// Says that the last loan ended well. It holds the boot's id, as the files are never synced.
constexpr const char* k_settled = "settled";

std::string boot_id() {
  return try_read_file("/proc/sys/kernel/random/boot_id").value_or("");
}

/// All zeros for a file that is not there.
struct stat status_of(int folder, const std::string& name) {
  struct stat status{};
  ::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW);
  return status;
}

bool looks_like(const struct stat& status, const Node& node) {
  return status.st_mode == (S_IFREG | node.mode) && std::cmp_equal(status.st_size, node.size) &&
         nanoseconds(status.st_mtim) == node.modified && status.st_uid == ::geteuid();
}

}  // namespace

std::optional<Pool> Pool::take(const fs::path& folder, const Index& index,
                               const fs::path& destination) {
  for (std::size_t number = 0; number < k_most_copies; ++number) {
    const fs::path copy = folder / std::to_string(number);
    if (auto lock = try_lock(copy / "lock")) {
      if (Pool pool(copy, std::move(*lock)); pool.inspect(index, destination)) {
        return pool;
      }
    }
  }
  return std::nullopt;
}

void Pool::distrust(const fs::path& folder) {
  fs::remove(folder / k_settled);
}

bool Pool::inspect(const Index& index, const fs::path& destination) {
  m_files = files_of(index);
  if (try_read_file(m_folder / k_settled) != boot_id()) {
    m_unfit = m_files;
    return true;
  }

  const std::int64_t settled = nanoseconds(status_of(m_opened.get(), k_settled).st_mtim);
  std::vector<struct stat> statuses(index.size());
  for_each_node(index, [&](const Node& node) {
    if (node.kind == Node::Kind::file) {
      statuses[node.content] = status_of(m_opened.get(), std::to_string(node.content));
    }
  });
  // The destination is about to be replaced, so its own links do not count.
  std::vector<std::atomic<nlink_t>> own_links(index.size());
  for_each_node(index, [&](const Node& node) {
    if (const struct stat& status = statuses[node.content]; status.st_nlink > 1) {
      const struct stat there = status_of(AT_FDCWD, node.in(destination));
      own_links[node.content] +=
          there.st_ino == status.st_ino && there.st_dev == status.st_dev ? 1 : 0;
    }
  });
  std::size_t lent = 0;
  for (const std::size_t file : m_files) {
    const struct stat& status = statuses[file];
    const bool is_lent = status.st_nlink > 1 + own_links[file];
    // Unlinking moves the time of change too, so it tells only while the link is still there.
    const bool was_changed = own_links[file] > 0 && nanoseconds(status.st_ctim) >= settled;
    lent += is_lent ? 1 : 0;
    if (is_lent || was_changed || !looks_like(status, index[file])) {
      m_unfit.push_back(file);
    }
  }
  return lent * 2 <= m_files.size();
}

std::vector<std::size_t> Pool::drop_unfit() {
  distrust(m_folder);
  for (const std::size_t file : m_unfit) {
    fs::remove(m_folder / std::to_string(file));
  }
  return std::exchange(m_unfit, {});
}

void Pool::adopt(const Index& index, const fs::path& root) {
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

void Pool::watch() {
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

void Pool::settle() noexcept {
  for (const std::size_t file : m_files) {
    const std::string name = std::to_string(file);
    if (nanoseconds(status_of(m_opened.get(), name).st_ctim) >= m_watched_since &&
        ::unlinkat(m_opened.get(), name.c_str(), 0) != 0) {
      return;
    }
  }
  write_all(
      Fd(::openat(m_opened.get(), k_settled, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE))
          .get(),
      boot_id());
}

}  // namespace ci_driver::store
