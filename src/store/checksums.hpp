#pragma once

#include <map>

#include "ci_driver/store/index.hpp"

namespace ci_driver::store {

/// Checksums of the smallest files of an unpacked copy: as many as can be read again without
/// slowing a restore. Once a workspace has deleted its link to a file, nothing else shows an edit
/// that kept the file's size, mode and time.
class Checksums {
public:
  Checksums() = default;
  /// Loads the checksums that were saved in the copy's `folder`.
  Checksums(fs::path folder, const Index& index);

  /// Whether the file still has its checksum, or is too large to have one.
  [[nodiscard]] bool matches(std::size_t file) const;
  void forget(std::size_t file);
  /// Sums the files that have no checksum yet, and saves them all.
  void complete();

private:
  [[nodiscard]] std::size_t sum_of(std::size_t file) const;

  fs::path m_folder;
  std::map<std::size_t, std::size_t> m_sums;  ///< By position; zero where it is not known.
};

}  // namespace ci_driver::store
