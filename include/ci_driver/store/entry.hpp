#pragma once

#include <cstdint>
#include <optional>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/core/scopes.hpp"

namespace ci_driver::store {

/// The folder, here and in a remote, of all that is stored in this format.
inline constexpr const char* k_version = "v1";

/// A stored tree: the digests of its blobs, and whose it is.
struct Entry {
  std::string key;
  std::string scope;
  double saved = 0;               ///< Seconds since 1970.
  std::uint64_t size = 0;         ///< Of its files.
  std::uint64_t stored_size = 0;  ///< Of its blobs.
  std::string index = {};         ///< The blob that lists the tree.
  Strings chunks = {};            ///< The blobs that hold its files' bytes, end to end.
  StringMap notes = {};           ///< For whoever saved it.
  bool is_unreadable = false;     ///< See `unreadable_entry`.

  [[nodiscard]] Strings blobs() const;
  bool operator==(const Entry&) const = default;
};

/// Stored bytes are not what their digest or their format says.
class Damaged : public InfraError {
public:
  using InfraError::InfraError;
};

/// A later version stored the entry.
class TooNew : public InfraError {
public:
  using InfraError::InfraError;
};

inline constexpr std::string_view k_pass_prefix = "pass-";

/// Whether the key is that of a pass, its outputs, a failure or a marker. These go when they are
/// old, unlike a cache or a baseline, which may be in use at any age.
[[nodiscard]] bool is_record(std::string_view key);

/// The key whose entries an entry of `key` overrules: `pass-X`, for `failure-X` and `running-X`.
/// Losing such an entry would bring the pass back, so the store never loses it alone.
[[nodiscard]] std::optional<std::string> voided_key(std::string_view key);
[[nodiscard]] bool is_voidable(std::string_view key);

/// What a reader finds in the place of an entry that it cannot read. That is a miss, unless the key
/// voids another: then it is an entry without files, saved just now.
[[nodiscard]] std::optional<Entry> unreadable_entry(const std::string& key,
                                                    const std::string& scope);

[[nodiscard]] std::string to_json(const Entry& entry);
/// Throws Damaged or TooNew.
[[nodiscard]] Entry entry_from_json(std::string_view bytes);

/// A key or a scope as one safe word of a path. No two texts share one.
[[nodiscard]] std::string path_word(std::string_view text);

}  // namespace ci_driver::store
