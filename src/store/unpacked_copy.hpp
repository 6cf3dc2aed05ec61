#pragma once

#include <optional>

#include "checksums.hpp"
#include "ci_driver/store/entry.hpp"
#include "ci_driver/store/index.hpp"
#include "layout.hpp"

namespace ci_driver::store {

/// One unpacked copy of an entry's files, each named by its position. A workspace gets hard links
/// to them, and the links themselves are the loan: while they last, no other workspace gets these
/// files. Only one process at a time holds an UnpackedCopy.
class UnpackedCopy {
public:
  /// The copy in `folder` that is best for `destination`: one that no other workspace has, or else
  /// a new one. Nothing if there are too many already.
  [[nodiscard]] static std::optional<UnpackedCopy> take(const fs::path& folder, const Entry& entry,
                                                        const Index& index,
                                                        const fs::path& destination);

  /// Has the copy in `folder` unpacked again when it is next taken.
  static void distrust(const fs::path& folder);
  /// False if a job has it. A workspace that still links to its files keeps them.
  static bool try_remove(const fs::path& folder);
  /// Seconds since 1970.
  [[nodiscard]] static double last_used(const fs::path& folder);

  [[nodiscard]] const fs::path& folder() const { return m_folder; }
  /// Removes the files that cannot be trusted, and gives the positions of all that are missing.
  [[nodiscard]] std::vector<std::size_t> drop_unfit();
  /// Links the files of a tree that was just saved, in the place of those that are missing.
  void adopt(const Index& index, const fs::path& root);
  /// Gives the files their times under `floor`, whatever floor the last loan had.
  void lift_times(const Index& index, TimeFloor floor);
  /// From now until `settle`, any change to a file is noticed, even one that keeps its size and
  /// time. If the process dies first, the whole copy is distrusted.
  void watch();
  void settle() noexcept;

private:
  UnpackedCopy(fs::path folder, Fd lock, const Entry& entry);

  /// False if another workspace has the copy.
  bool inspect(const Index& index, const fs::path& destination);

  fs::path m_folder;
  Fd m_opened;  ///< By the time it is settled, another copy may have its path.
  Fd m_lock;
  std::string m_seal;  ///< What a copy of this entry says once it is settled.
  Checksums m_checksums;
  TimeFloor m_floor;
  std::vector<std::size_t> m_files;
  std::vector<std::size_t> m_unfit;
  std::int64_t m_watched_since = 0;
};

}  // namespace ci_driver::store
