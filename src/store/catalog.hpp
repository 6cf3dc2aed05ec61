#pragma once

#include <functional>
#include <map>
#include <set>

#include "ci_driver/base/strings.hpp"

// What a lasting folder holds. Nothing here reads a file or a clock. Times are in nanoseconds since
// 1970.
namespace ci_driver::store {

/// What is at one path of a lasting folder.
struct Item {
  /// A folder is an item only if it was empty. `removed` keeps a merge from bringing a path back.
  enum class Kind : char { file = 'f', symlink = 'l', folder = 'd', removed = 'x' };

  Kind kind = Kind::file;
  std::uint32_t mode = 0;
  std::uint64_t size = 0;
  std::string content = {};   ///< A file's SHA-256, or a link's target.
  std::int64_t modified = 0;  ///< As its tool sees it.
  std::int64_t changed = 0;   ///< Orders the versions of a path.
  std::int64_t packed = 0;    ///< Orders the copies of a version.
  std::int64_t used = 0;
  /// A file's bytes start at `offset` in the first blob, and go on at the start of each other.
  Strings blobs = {};
  std::uint64_t offset = 0;
  std::string stamp = {};  ///< Of the file in an unpacked copy. Empty in a stored catalog.

  [[nodiscard]] bool has_content_of(const Item& other) const {
    return kind == other.kind && mode == other.mode && content == other.content;
  }
  bool operator==(const Item&) const = default;
};

struct BlobSize {
  std::uint64_t plain = 0;
  std::uint64_t stored = 0;

  bool operator==(const BlobSize&) const = default;
};

using Items = std::map<std::string, Item, std::less<>>;
using Digests = std::set<std::string, std::less<>>;

/// Lists a lasting folder. Catalogs can be merged in any order, so writers need no common lock.
struct Catalog {
  Items items = {};
  std::map<std::string, BlobSize, std::less<>> blobs = {};  ///< Those that the items name.

  /// Takes the later version of each path.
  void merge(const Catalog& other);
  /// Drops the least recently used items until the rest fit in `size` on disk, and any item that
  /// would lie below a file or a link.
  void trim(std::uint64_t size);
  /// Drops the files that have bytes in one of `lost`.
  void drop_files_in(const Digests& lost);
  /// Drops the items that `goes` chooses, and the links that lead to them.
  void drop_if(const std::function<bool(const std::string& path, const Item&)>& goes);

  /// Whether it differs from `stored` by more than uses of the same day.
  [[nodiscard]] bool is_news_to(const Catalog& stored) const;
  /// The small files whose blobs are largely unused, or are tiny and too many.
  [[nodiscard]] Strings files_to_repack() const;
  [[nodiscard]] std::uint64_t bytes() const;
  /// The least size to which `trim` drops nothing.
  [[nodiscard]] std::uint64_t cost() const;
  /// Without the removed ones.
  [[nodiscard]] std::size_t count() const;

  bool operator==(const Catalog&) const = default;
};

[[nodiscard]] std::string encode_catalog(const Catalog& catalog);
/// Throws Damaged, also if any of it would lie outside the folder.
[[nodiscard]] Catalog decode_catalog(std::string_view bytes);

}  // namespace ci_driver::store
