#pragma once

#include <optional>

#include "checksums.hpp"
#include "ci_driver/store/entry.hpp"
#include "ci_driver/store/index.hpp"
#include "layout.hpp"

namespace ci_driver::store {

inline constexpr const char* k_copy_lock = "lock";
/// This file says which entry the copy holds, and that its last job ended in order. It also holds
/// the boot's id, as the files are never synced.
inline constexpr const char* k_settled = "settled";

/// Differs after each restart of the machine.
[[nodiscard]] std::string boot_id();

/// One unpacked copy of an entry's files, each named by its position. A workspace gets hard links
/// to them, and while those links exist, no other workspace gets this copy. Only one process at a
/// time holds an UnpackedCopy.
class UnpackedCopy {
public:
  /// Locks a copy in `folder` that no workspace but `destination` links to, or makes a new one.
  /// Returns nothing if there are too many already.
  [[nodiscard]] static std::optional<UnpackedCopy> take(const fs::path& folder, const Entry& entry,
                                                        const Index& index,
                                                        const fs::path& destination);

  /// Marks the copy in `folder` to be unpacked again when it is next taken.
  static void distrust(const fs::path& folder);
  /// Removes the copy, unless a job is using it. A workspace that still links to its files keeps
  /// them.
  static bool try_remove(const fs::path& folder);
  /// Seconds since 1970.
  [[nodiscard]] static double last_used(const fs::path& folder);

  [[nodiscard]] const fs::path& folder() const { return m_folder; }
  /// Removes the files that cannot be trusted, and gives the positions of all that are missing.
  [[nodiscard]] std::vector<std::size_t> drop_unfit();
  /// Links the files of a tree that was just saved, in the place of those that are missing.
  void adopt(const Index& index, const fs::path& root);
  /// Gives the files their times under `floor`, whatever floor the last restore used.
  void lift_times(const Index& index, TimeFloor floor);
  /// From now until `settle`, any change to a file is noticed, even one that keeps its size and
  /// time. If the process dies first, the whole copy is distrusted.
  void watch();
  void settle() noexcept;

private:
  UnpackedCopy(fs::path folder, Fd lock, const Entry& entry);

  /// Finds the files that cannot be trusted. Returns false if another workspace links to the copy.
  bool inspect(const Index& index, const fs::path& destination);

  fs::path m_folder;
  Fd m_opened;  ///< The folder, whose path may be another copy's by the time of `settle`.
  Fd m_lock;
  std::string m_seal;  ///< What `settle` writes, to show that the copy is sound.
  Checksums m_checksums;
  TimeFloor m_floor;
  std::vector<std::size_t> m_files;
  std::vector<std::size_t> m_unfit;
  std::int64_t m_watched_since = 0;
};

}  // namespace ci_driver::store
