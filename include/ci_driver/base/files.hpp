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

/// The bytes of a file that the user named. `what` is for the Mistake: "the matrix".
[[nodiscard]] std::string read_input(const fs::path& path, std::string_view what,
                                     std::size_t limit);

/// False (see `errno`) unless all was written.
bool write_all(int fd, std::string_view bytes);

/// Opens `path` for adding to its end, making it and its folder if needed.
[[nodiscard]] Fd open_to_append(const fs::path& path);
void append_file(const fs::path& path, std::string_view bytes);

/// A file that appears whole or not at all, whenever the process dies.
class AtomicFile {
public:
  explicit AtomicFile(fs::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  [[nodiscard]] int fd() const { return m_fd.get(); }
  void write(std::string_view bytes);
  void commit();

private:
  fs::path m_path;
  fs::path m_temporary;
  Fd m_fd;
};

void write_file(const fs::path& path, std::string_view bytes);

/// Removes a file or a tree, read-only folders included. Throws a Fault if any of it stays.
void remove_tree(const fs::path& path);

/// Takes the kernel's lock on `path` if it is free. It ends with the descriptor or its process.
[[nodiscard]] std::optional<Fd> try_lock(const fs::path& path);

}  // namespace ci_driver
