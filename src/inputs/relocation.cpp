#include "ci_driver/inputs/relocation.hpp"

#include <cstring>

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/inputs/trees.hpp"

namespace ci_driver::inputs {
namespace {

/// A regular file's bytes; none for anything else.
class MappedFile {
public:
  explicit MappedFile(const fs::path& file) {
    const struct stat status = status_of(file);
    if (!S_ISREG(status.st_mode) || status.st_size == 0) {
      return;
    }
    const Fd fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
    m_size = static_cast<std::size_t>(status.st_size);
    m_start = ::mmap(nullptr, m_size, PROT_READ, MAP_PRIVATE, fd.get(), 0);
    if (m_start == MAP_FAILED) {
      throw InfraError("cannot read {}: {}", file.string(), errno_text());
    }
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { ::munmap(m_start, m_size); }

  [[nodiscard]] std::string_view bytes() const { return {static_cast<char*>(m_start), m_size}; }

private:
  void* m_start = nullptr;
  std::size_t m_size = 0;
};

bool is_name_character(char c) {
  return is_word({&c, 1}, "._-+~") || static_cast<unsigned char>(c) > 0x7f;
}

/// Whether a path can start at the end of `before`: after a separator, a flag like `-I`, or
/// `file://`.
bool may_precede_path(std::string_view before) {
  std::size_t start = before.size();
  while (start > 0 && (is_name_character(before[start - 1]) || before[start - 1] == '/')) {
    --start;
  }
  const std::string_view word = before.substr(start);
  return word.empty() || before.ends_with("file://") ||
         (word.starts_with('-') && !contains(word, "/"));
}

std::size_t find_folder(std::string_view text, std::string_view folder, std::size_t from = 0) {
  for (auto at = find_quickly(text, folder, from); at != std::string_view::npos;
       at = find_quickly(text, folder, at + 1)) {
    const std::size_t end = at + folder.size();
    if ((end == text.size() || !is_name_character(text[end])) &&
        may_precede_path(text.substr(0, at))) {
      return at;
    }
  }
  return std::string_view::npos;
}

/// Whether a path in `bytes` may change its length. A format with control characters may store the
/// lengths of its strings.
bool is_plain_text(std::string_view bytes) {
  return std::ranges::none_of(
      bytes, [](unsigned char c) { return c < ' ' && !has(std::string_view("\t\n\f\r\x1b"), c); });
}

/// Reads a record at `offset`. One that is not wholly within `bytes` reads as zeros.
template <typename Record>
Record record_at(std::string_view bytes, std::size_t offset) {
  Record record{};
  if (offset <= bytes.size() && sizeof(Record) <= bytes.size() - offset) {
    std::memcpy(&record, &bytes[offset], sizeof(Record));
  }
  return record;
}

/// The strings by which a 64-bit ELF file finds its libraries, as far as they name `folder`.
std::vector<std::string_view> library_paths(std::string_view bytes, std::string_view folder) {
  const auto header = record_at<Elf64_Ehdr>(bytes, 0);
  if (!bytes.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64) {
    return {};
  }
  const auto section = [&](std::size_t number) {
    return record_at<Elf64_Shdr>(bytes, header.e_shoff + (number * sizeof(Elf64_Shdr)));
  };
  std::size_t number = 0;
  while (number < header.e_shnum && section(number).sh_type != SHT_DYNAMIC) {
    ++number;
  }
  const Elf64_Shdr dynamic = number < header.e_shnum ? section(number) : Elf64_Shdr();
  std::vector<std::string_view> paths;
  for (std::size_t i = 0; i < std::min(dynamic.sh_size, bytes.size()); i += sizeof(Elf64_Dyn)) {
    const auto [tag, value] = record_at<std::array<std::size_t, 2>>(bytes, dynamic.sh_offset + i);
    const std::size_t start = section(dynamic.sh_link).sh_offset + value;
    if ((tag == DT_RUNPATH || tag == DT_RPATH || tag == DT_NEEDED) && start < bytes.size()) {
      paths.push_back(bytes.substr(start, bytes.find('\0', start) - start));
    }
  }
  std::erase_if(paths, [&](std::string_view path) {
    return find_folder(path, folder) == std::string_view::npos;
  });
  return paths;
}

/// Moves the list of library paths of the file at `path`, within the bytes that the old list has.
std::string relocated_library_path(std::string_view old, const fs::path& path, const Move& move) {
  std::string list = relocated(old, move);
  if (list.size() > old.size()) {
    Strings entries;
    for (const std::string_view entry : split(old, ':')) {
      const fs::path relative = fs::path(entry).lexically_relative(move.from / path.parent_path());
      entries.push_back(find_folder(entry, move.from) == 0 ? "$ORIGIN/" + relative.native()
                                                           : std::string(entry));
    }
    list = join(entries, ":");
  }
  if (list.size() > old.size()) {
    throw InfraError(
        "{} looks for its libraries in {}, and has no room for this workspace's path; link it with "
        "$ORIGIN",
        path.string(), old);
  }
  list.resize(old.size(), '\0');
  return list;
}

}  // namespace

Mention mention_in(const fs::path& file, const std::string& workspace) {
  throw_if_interrupted();
  const MappedFile mapped(file);
  const std::string_view bytes = mapped.bytes();
  if (find_folder(bytes, workspace) == std::string_view::npos) {
    return Mention::none;
  }
  return is_plain_text(bytes) || !library_paths(bytes, workspace).empty() ? Mention::movable
                                                                          : Mention::fixed;
}

std::string relocated(std::string_view text, const Move& move) {
  std::string moved;
  std::size_t done = 0;
  for (auto at = find_folder(text, move.from); at != std::string_view::npos;
       at = find_folder(text, move.from, done)) {
    moved.append(text.substr(done, at - done)).append(move.to);
    done = at + move.from.size();
  }
  return moved.append(text.substr(done));
}

void relocate(const fs::path& file, const fs::path& path, const Move& move) {
  const MappedFile mapped(file);
  const std::string_view bytes = mapped.bytes();
  const fs::perms mode = fs::status(file).permissions();
  const fs::file_time_type time = fs::last_write_time(file);
  const WritableFolder parent(file.parent_path());
  AtomicFile replacement(file);
  if (bytes.starts_with(ELFMAG)) {
    replacement.write(bytes);
    for (const std::string_view old : library_paths(bytes, move.from)) {
      if (!write_at(replacement.fd(), static_cast<std::uint64_t>(old.data() - bytes.data()),
                    relocated_library_path(old, path, move))) {
        throw InfraError("cannot write {}: {}", file.string(), errno_text());
      }
    }
  } else {
    replacement.write(relocated(bytes, move));
  }
  replacement.commit(Durability::checked_by_digest);
  fs::permissions(file, mode);
  fs::last_write_time(file, time);
}

bool needs_quoting(const Move& move) {
  const auto is_plain = [](const std::string& path) {
    return std::ranges::all_of(path,
                               [](char c) { return is_name_character(c) || c == '/' || c == '@'; });
  };
  return !is_plain(move.to) || !is_plain(move.from);
}

void warn_of_quoting(const std::string& path, const Move& move) {
  if (needs_quoting(move)) {
    log::warning(
        "{} was made in {}, and may not quote this workspace's path as it must; give both paths "
        "only letters, digits and ._-",
        printable(path), printable(move.from));
  }
}

void warn_of_fixed_mention(const std::string& path, const Move& move) {
  if (std::error_code ignored; fs::exists(move.from, ignored)) {
    log::warning(
        "{} was built in {}, and has that path compiled in; if it opens files there, it gets "
        "another checkout's",
        printable(path), printable(move.from));
  }
}

}  // namespace ci_driver::inputs
