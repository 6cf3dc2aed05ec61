#include "ci_driver/base/files.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <random>

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/hash.hpp"

namespace ci_driver {
namespace {

constexpr mode_t k_file_mode = 0666;

[[noreturn]] void cannot_write(const fs::path& path) {
  throw InfraError("cannot write {}: {}", path.string(), errno_text());
}

Fd create(const fs::path& path, int flags) {
  std::error_code error;
  if (path.has_parent_path() && !fs::create_directories(path.parent_path(), error) && error) {
    throw InfraError("cannot make the folder {}: {}", path.parent_path().string(), error.message());
  }
  return Fd(::open(path.c_str(), flags | O_CREAT | O_CLOEXEC, k_file_mode));
}

void make_writable(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(fs::symlink_status(path, ignored))) {
    fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, ignored);
    for (const auto& entry : fs::directory_iterator(path, ignored)) {
      make_writable(entry.path());
    }
  }
}

}  // namespace

std::optional<std::string> try_read_file(const fs::path& path, std::size_t limit) {
  // Opening /dev/stdin fails where standard input is a socket, or another user's pipe.
  const Fd fd(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) {
    return std::nullopt;
  }
  std::string bytes;
  struct stat status{};
  ::fstat(fd.get(), &status);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size > limit) {
    errno = EFBIG;
    return std::nullopt;
  }
  bytes.reserve(size);
  std::array<char, 65536> buffer;
  while (bytes.size() <= limit) {
    const ssize_t count = ::read(fd.get(), buffer.data(), buffer.size());
    if (count == 0) {
      return bytes;
    }
    if (count > 0) {
      bytes.append(buffer.data(), static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
  errno = EFBIG;
  return std::nullopt;
}

std::string read_input(const fs::path& path, std::string_view what, std::size_t limit) {
  try {
    if (auto bytes = try_read_file(path, limit)) {
      return std::move(*bytes);
    }
  } catch (const std::bad_alloc&) {
    errno = ENOMEM;
  }
  if (errno == EFBIG) {
    throw UserError("{} {} is larger than the limit of {} MiB", what, path.string(),
                    limit / k_mebibyte);
  }
  throw UserError("cannot read {} {}: {}", what, path.string(), errno_text());
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {  // Node leaves the pipes that it hands down non-blocking.
      pollfd writable{.fd = fd, .events = POLLOUT, .revents = 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool write_at(int fd, std::uint64_t offset, std::string_view bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        ::pwrite(fd, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0) {
      return false;
    }
    done += static_cast<std::size_t>(count);
  }
  return true;
}

std::uint64_t size_or_zero(const fs::path& file) {
  std::error_code missing;
  const std::uint64_t size = fs::file_size(file, missing);
  return missing ? 0 : size;
}

std::string sha256_of_file(const fs::path& file) {
  const Fd fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  Hasher hash;
  std::array<char, 65536> buffer;
  while (true) {
    throw_if_interrupted();
    const ssize_t count = fd ? ::read(fd.get(), buffer.data(), buffer.size()) : -1;
    if (count < 0) {
      throw InfraError("cannot read {}: {}", file.string(), errno_text());
    }
    if (count == 0) {
      return hash.hex();
    }
    hash.add_bytes({buffer.data(), static_cast<std::size_t>(count)});
  }
}

Fd open_folder(const fs::path& folder) {
  Fd fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!fd) {
    throw InfraError("cannot open {}: {}", folder.string(), errno_text());
  }
  return fd;
}

Fd open_to_append(const fs::path& path) {
  Fd fd = create(path, O_WRONLY | O_APPEND);
  if (!fd) {
    cannot_write(path);
  }
  return fd;
}

void append_file(const fs::path& path, std::string_view bytes) {
  if (!write_all(open_to_append(path).get(), bytes)) {
    cannot_write(path);
  }
}

AtomicFile::AtomicFile(fs::path path) : m_path(std::move(path)) {
  // Not the process id, which writers in other containers or on other hosts may have too.
  static std::atomic<std::uint64_t> serial = std::uint64_t{std::random_device()()} << 32U;
  m_temporary =
      m_path.parent_path() / fmt::format(".{}.{:x}.tmp", m_path.filename().string(), serial++);
  m_fd = create(m_temporary, O_WRONLY | O_TRUNC);
  if (!m_fd) {
    cannot_write(m_path);
  }
}

AtomicFile::~AtomicFile() {
  if (m_fd) {
    ::unlink(m_temporary.c_str());
  }
}

void AtomicFile::clear_leftovers(const fs::path& path) {
  const std::string start = fmt::format(".{}.", path.filename().string());
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(path.parent_path(), ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(start) && name.ends_with(".tmp")) {
      fs::remove(entry.path(), ignored);
    }
  }
}

void AtomicFile::write(std::string_view bytes) {
  if (!write_all(fd(), bytes)) {
    cannot_write(m_path);
  }
}

void AtomicFile::commit(Durability durability) {
  if ((durability == Durability::synced && ::fdatasync(fd()) != 0) ||
      ::rename(m_temporary.c_str(), m_path.c_str()) != 0) {
    cannot_write(m_path);
  }
  m_fd.close();
}

void write_file(const fs::path& path, std::string_view bytes, Durability durability) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit(durability);
}

std::error_code try_remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) {
    make_writable(path);
    fs::remove_all(path, error);
  }
  return error;
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  fs::create_directories(parent);
  std::string name = parent / "ci-driver-XXXXXX";
  if (!::mkdtemp(name.data())) {
    cannot_write(name);
  }
  m_path = name;
}

void remove_tree(const fs::path& path) {
  if (const std::error_code error = try_remove_tree(path)) {
    throw InfraError("cannot remove {}, left by an earlier run: {}", path.string(),
                     error.message());
  }
}

std::optional<Fd> try_lock(const fs::path& path, Lock kind) {
  // Read access is enough to lock, so runners of different users can share the file.
  Fd fd = create(path, O_RDONLY);
  if (fd && ::flock(fd.get(), (kind == Lock::shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0) {
    // The last holder may have removed the file, and a lock on that one would guard nothing.
    struct stat status{};
    return ::fstat(fd.get(), &status) == 0 && status.st_nlink == 0 ? try_lock(path, kind)
                                                                   : std::move(fd);
  }
  if (fd ? errno == EWOULDBLOCK : errno == ENOENT) {
    return std::nullopt;
  }
  throw InfraError("cannot lock {}: {}", path.string(), errno_text());
}

}  // namespace ci_driver
