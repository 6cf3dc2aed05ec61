#pragma once

#include <cstdint>
#include <optional>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/core/scopes.hpp"

namespace ci_driver::store {

/// The folder that holds this format, on this machine and in a remote.
inline constexpr const char* k_version = "v1";

/// Describes a stored tree: its key, its scope and the digests of its blobs.
struct Entry {
  std::string key;
  std::string scope;
  double saved = 0;               ///< Seconds since 1970.
  std::uint64_t size = 0;         ///< Of its files.
  std::uint64_t stored_size = 0;  ///< Of its blobs.
  std::string index = {};         ///< The blob that lists the tree.
  Strings chunks = {};            ///< The blobs that hold its files' bytes, end to end.
  StringMap notes = {};           ///< Whatever the caller of `save` wants to find again.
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
/// Starts the key of what a project has learnt of its cells' inputs. Without that, a plan may skip
/// a cell that it should run, so it stays while it is in use, whatever the budget.
inline constexpr std::string_view k_learnt_prefix = "learnt-";
inline constexpr std::string_view k_alias_prefix = "alias-";
/// Starts the key of a lasting folder.
inline constexpr std::string_view k_folder_prefix = "folder-";

/// Whether the key is that of a pass, its outputs, a failure, a marker or a cache's alias. These go
/// when they are old, unlike a cache or a baseline, which may be in use at any age.
[[nodiscard]] bool is_record(std::string_view key);

/// Returns the key of the passes that an entry of `key` voids: `pass-X`, for `failure-X` and
/// `running-X`. Losing such an entry would bring the pass back, so the store never loses it alone.
[[nodiscard]] std::optional<std::string> voided_key(std::string_view key);
[[nodiscard]] bool is_voidable(std::string_view key);

/// Whether readers must see that an entry of `key` is damaged, until it is replaced. A failure or a
/// marker must still void its pass, and what was learnt must not be taken for nothing.
[[nodiscard]] bool is_kept_when_damaged(std::string_view key);

/// Stands in for an entry that cannot be read. That is a miss, unless it `is_kept_when_damaged`:
/// then it becomes an entry without files, saved just now.
[[nodiscard]] std::optional<Entry> unreadable_entry(const std::string& key,
                                                    const std::string& scope);

[[nodiscard]] std::string to_json(const Entry& entry);
/// Throws Damaged or TooNew.
[[nodiscard]] Entry entry_from_json(std::string_view bytes);

/// Turns a key or a scope into a safe file name. No two texts get the same name.
[[nodiscard]] std::string path_word(std::string_view text);

}  // namespace ci_driver::store
