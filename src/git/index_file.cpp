#include "ci_driver/git/index_file.hpp"

#include <algorithm>
#include <cstring>

#include <endian.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"

// The format is described in gitformat-index(5).
namespace ci_driver::git {
namespace {

constexpr std::size_t k_id_size = 20;
constexpr std::size_t k_least_entry_size = 64;

constexpr unsigned k_assume_valid_flag = 0x8000;
constexpr unsigned k_extended_flag = 0x4000;
constexpr unsigned k_stage_flags = 0x3000;
constexpr unsigned k_skip_worktree_flag = 0x4000;  // This and the next are extended flags.
constexpr unsigned k_intent_to_add_flag = 0x2000;

std::uint32_t low_bits(auto number) {
  return static_cast<std::uint32_t>(number);
}

[[noreturn]] void index_is_damaged() {
  throw InfraError("git's index is damaged, or in an unknown format");
}

}  // namespace

class IndexFile::Reader {
public:
  explicit Reader(std::string_view bytes) : m_rest(bytes) {}

  [[nodiscard]] std::size_t left() const { return m_rest.size(); }

  std::string_view take(std::size_t count) {
    if (count > m_rest.size()) {
      index_is_damaged();
    }
    const std::string_view bytes = m_rest.substr(0, count);
    m_rest.remove_prefix(count);
    return bytes;
  }

  /// Takes `end` too, but does not return it.
  std::string_view take_until(char end) {
    const std::string_view bytes = take(m_rest.find(end));
    take(1);
    return bytes;
  }

  std::uint32_t take_32() { return be32toh(take_raw<std::uint32_t>()); }
  unsigned take_16() { return be16toh(take_raw<std::uint16_t>()); }

  /// Seven bits in each byte. Every byte but the last has its top bit set, and counts one more.
  std::size_t take_varint() {
    for (std::size_t value = 0;;) {
      const unsigned byte = take_raw<std::uint8_t>();
      value = (value << 7U) + (byte & 0x7FU);
      if (byte < 0x80U) {
        return value;
      }
      ++value;
    }
  }

private:
  template <typename Number>
  Number take_raw() {
    Number number = 0;
    const std::string_view bytes = take(sizeof number);
    std::memcpy(&number, bytes.data(), bytes.size());
    return number;
  }

  std::string_view m_rest;
};

IndexEntry::Time IndexEntry::Time::of(const timespec& time) {
  return {low_bits(time.tv_sec), low_bits(time.tv_nsec)};
}

bool IndexEntry::matches(const struct stat& status) const {
  return modified.seconds == Time::of(status.st_mtim).seconds &&
         changed.seconds == Time::of(status.st_ctim).seconds && inode == low_bits(status.st_ino) &&
         user == status.st_uid && group == status.st_gid && size == low_bits(status.st_size);
}

bool IndexEntry::differs_in_size(const struct stat& status) const {
  return size != 0 && size != low_bits(status.st_size);
}

IndexFile::IndexFile(const fs::path& file) {
  // The time comes first: if the file is replaced in between, too early a time only adds doubt.
  struct stat status{};
  auto bytes = ::stat(file.c_str(), &status) == 0 ? try_read_file(file) : std::nullopt;
  if (!bytes) {
    throw InfraError("cannot read {}: {}", file.string(), errno_text());
  }
  m_written = IndexEntry::Time::of(status.st_mtim);
  m_bytes = std::move(*bytes);

  Reader reader(m_bytes);
  const std::string_view signature = reader.take(4);
  const std::uint32_t version = reader.take_32();
  const std::uint32_t count = reader.take_32();
  if (signature != "DIRC" || version < 2 || version > 4 ||
      count > reader.left() / k_least_entry_size) {
    index_is_damaged();
  }
  m_entries.reserve(count);
  while (m_entries.size() < count) {
    read_entry(reader, version);
  }
  read_extensions(reader);
}

void IndexFile::read_entry(Reader& reader, std::uint32_t version) {
  const std::size_t left_at_start = reader.left();
  const std::string_view previous = m_entries.empty() ? "" : m_entries.back().path;
  IndexEntry& entry = m_entries.emplace_back();
  entry.changed = {reader.take_32(), reader.take_32()};
  entry.modified = {reader.take_32(), reader.take_32()};
  reader.take_32();  // The device, which git does not compare.
  entry.inode = reader.take_32();
  entry.mode = reader.take_32();
  entry.user = reader.take_32();
  entry.group = reader.take_32();
  entry.size = reader.take_32();
  entry.id = reader.take(k_id_size);
  const unsigned flags = reader.take_16();
  const unsigned extended = (flags & k_extended_flag) != 0 ? reader.take_16() : 0;
  entry.is_assumed_unchanged =
      (flags & k_assume_valid_flag) != 0 || (extended & k_skip_worktree_flag) != 0;
  entry.is_pending = (flags & k_stage_flags) != 0 || (extended & k_intent_to_add_flag) != 0;

  if (version < 4) {
    entry.path = reader.take_until('\0');
    reader.take((8 - ((left_at_start - reader.left()) % 8)) % 8);
    return;
  }
  const std::size_t dropped = reader.take_varint();
  if (dropped > previous.size()) {
    index_is_damaged();
  }
  entry.path = m_paths.emplace_back(previous.substr(0, previous.size() - dropped))
                   .append(reader.take_until('\0'));
}

void IndexFile::read_extensions(Reader& reader) {
  while (reader.left() != k_id_size) {  // The checksum comes last.
    const std::string_view name = reader.take(4);
    Reader body(reader.take(reader.take_32()));
    if (name == "TREE") {
      // The root is first. Its count of entries is -1 if its id is out of date.
      body.take_until('\0');
      m_tree = body.take_until('\n').starts_with('-') ? "" : body.take(k_id_size);
    } else if (name != "sdir" && (name[0] < 'A' || name[0] > 'Z')) {
      throw InfraError("git's index has the extension '{}', which changes its meaning", name);
    }
  }
}

std::span<const IndexEntry> IndexFile::below(std::string_view prefix) const {
  return std::ranges::equal_range(m_entries, prefix, {}, [&](const IndexEntry& entry) {
    return entry.path.substr(0, prefix.size());
  });
}

const IndexEntry* IndexFile::find(std::string_view path) const {
  const auto entry = std::ranges::lower_bound(m_entries, path, {}, &IndexEntry::path);
  return entry != m_entries.end() && entry->path == path ? &*entry : nullptr;
}

std::optional<fs::path> git_folder_of(const fs::path& root) {
  constexpr std::string_view key = "gitdir: ";
  std::error_code error;
  fs::path folder = root / ".git";
  if (fs::is_regular_file(folder, error)) {
    const std::string text = try_read_file(folder, k_mebibyte).value_or("");
    if (!text.starts_with(key)) {
      return std::nullopt;
    }
    folder = root / trim_end(text.substr(key.size()));
  }
  folder = fs::canonical(folder, error);
  return error ? std::nullopt : std::optional(folder);
}

}  // namespace ci_driver::git
