#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/base/handle.hpp"

namespace ci_driver {

namespace fs = std::filesystem;

inline constexpr std::size_t k_mebibyte = std::size_t{1} << 20U;

/// A file's bytes, or nothing (see `errno`) if it cannot be read or is longer than `limit`.
[[nodiscard]] std::optional<std::string> try_read_file(const fs::path& path,
                                                       std::size_t limit = 1024 * k_mebibyte);

/// Reads a file that the user named. If that fails, throws a UserError that calls the file `what`:
/// "the matrix".
[[nodiscard]] std::string read_input(const fs::path& path, std::string_view what,
                                     std::size_t limit);

/// Writes all of `bytes`. Returns false, and sets `errno`, if it cannot.
bool write_all(int fd, std::string_view bytes);

bool write_at(int fd, std::uint64_t offset, std::string_view bytes);

/// A file's size, or zero if it is missing.
[[nodiscard]] std::uint64_t size_or_zero(const fs::path& file);
/// Throws an InfraError.
[[nodiscard]] std::string sha256_of_file(const fs::path& file);
[[nodiscard]] Fd open_folder(const fs::path& folder);

/// Opens `path` for adding to its end, making it and its folder if needed.
[[nodiscard]] Fd open_to_append(const fs::path& path);
void append_file(const fs::path& path, std::string_view bytes);

/// Whether a write must survive a power failure. Syncing is needless if readers check the file's
/// digest.
enum class Durability { synced, checked_by_digest };

/// Writes a file under a temporary name, and renames it on `commit`. The file appears whole or not
/// at all, even if the process dies.
class AtomicFile {
public:
  explicit AtomicFile(fs::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Removes the temporary files that killed writers of `path` left beside it.
  static void clear_leftovers(const fs::path& path);

  [[nodiscard]] int fd() const { return m_fd.get(); }
  void write(std::string_view bytes);
  void commit(Durability durability = Durability::synced);

private:
  fs::path m_path;
  fs::path m_temporary;
  Fd m_fd;
};

void write_file(const fs::path& path, std::string_view bytes,
                Durability durability = Durability::synced);

/// Removes a file or a tree, read-only folders included. Throws an InfraError if any of it stays.
void remove_tree(const fs::path& path);
std::error_code try_remove_tree(const fs::path& path);

/// A new, empty folder, which the destructor removes.
class TemporaryFolder {
public:
  explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { try_remove_tree(m_path); }  // NOLINT(bugprone-unused-return-value)

  [[nodiscard]] const fs::path& path() const { return m_path; }
  [[nodiscard]] fs::path operator/(std::string_view name) const { return m_path / name; }

private:
  fs::path m_path;
};

enum class Lock { exclusive, shared };

/// Takes the kernel's lock on `path`, or returns nothing if it is taken. The lock ends when the
/// descriptor is closed or the process dies.
[[nodiscard]] std::optional<Fd> try_lock(const fs::path& path, Lock kind = Lock::exclusive);

}  // namespace ci_driver
