#pragma once

#include <functional>
#include <optional>

#include "ci_driver/base/files.hpp"
#include "ci_driver/store/entry.hpp"

namespace ci_driver::store {

/// The folder of one key in one scope. It holds an entry exactly when it holds `entry.json`, which
/// is written last and removed first.
class Slot {
public:
  Slot(const fs::path& store, const std::string& scope, const std::string& key);
  /// Returns every slot of the store, with or without an entry.
  [[nodiscard]] static std::vector<Slot> all_in(const fs::path& store);

  [[nodiscard]] const fs::path& folder() const { return m_folder; }
  [[nodiscard]] fs::path copies_folder() const { return m_folder / "unpacked"; }
  /// The folders of its unpacked copies.
  [[nodiscard]] std::vector<fs::path> copies() const;

  /// Whether it has `entry.json`, readable or not.
  [[nodiscard]] bool has_entry() const;
  /// Throws Damaged or TooNew.
  [[nodiscard]] std::optional<Entry> read() const;
  /// Replaces the entry in one step, and then removes the earlier entry's blobs and copies.
  void commit(const Entry& entry) const;
  /// Like `commit`, for a lasting folder, whose copies serve any of its entries.
  void commit_and_keep_copies(const Entry& entry) const;
  /// Removes the entry. Its blobs stay, since a download can still use the good ones.
  void withdraw() const;
  /// Withdraws the entry only if it is still `damaged`, or cannot be read.
  void withdraw_unless_replaced(const std::optional<Entry>& damaged) const;
  void mark_used() const;
  /// Seconds since 1970. Without an entry, when it was last written to.
  [[nodiscard]] double last_used() const;

  /// Returns nothing if the blob is missing, or does not match its digest.
  [[nodiscard]] std::optional<std::string> blob(const std::string& digest) const;
  void put_blob(const std::string& digest, std::string_view bytes) const;
  [[nodiscard]] static bool is_blob_or_draft(const std::string& name);
  /// Removes the blobs that its entry does not name, unless a writer is at work.
  void remove_stray_blobs() const;

  // Kernel locks, which end with their process. The waits throw Interrupted.
  /// Shared by all who use the folder. It keeps the folder from being removed.
  [[nodiscard]] Fd use() const;
  /// Held by the one process that writes the entry.
  [[nodiscard]] Fd fill(const std::function<void()>& on_wait = {}) const;
  /// Held by the one process that builds the tree.
  [[nodiscard]] Fd claim(const std::function<void()>& on_wait) const;

  [[nodiscard]] bool is_in_use() const;
  /// Removes the slot if nobody uses it and it has no entry.
  [[nodiscard]] bool try_remove() const;
  /// Removes the slot if nobody uses it and `may_go` agrees, which is called under the lock.
  [[nodiscard]] bool try_remove(const std::function<bool()>& may_go) const;

private:
  explicit Slot(fs::path folder) : m_folder(std::move(folder)) {}

  void remove_blobs_but(const Strings& blobs) const;
  void remove_idle_copies() const;
  void sync() const;
  [[nodiscard]] Fd wait_for(const char* lock, Lock kind,
                            const std::function<void()>& on_wait) const;

  fs::path m_folder;
};

}  // namespace ci_driver::store
