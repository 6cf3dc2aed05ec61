#pragma once

#include <map>
#include <string>

#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::facts {

/// The untracked files that cells name, but that were written while those cells ran. An entry is
/// valid only while its file is as they left it.
struct MadeRecord {
  struct Ignored {
    std::string id;
    /// By the name of each job that ran: what the file had been, or empty if it was not there.
    StringMap before;
  };

  std::map<std::string, Ignored> ignored;
  StringMap leftovers;  ///< What the builds of caches left that git does not ignore, with its ids.

  /// Loads the workspace's record. If it is missing or unreadable, the record is empty. Every file
  /// then counts as an input, which only costs an extra run.
  [[nodiscard]] static MadeRecord load(const fs::path& workspace);
  void save(const fs::path& workspace) const;

  /// Returns the id that counts in the fingerprint of `cell` for an ignored file whose id is now
  /// `id`. If the cell or one of its needs wrote the file, that is its id from before.
  [[nodiscard]] std::string id_before(const matrix::Matrix& matrix, std::size_t cell,
                                      const std::string& path, const std::string& id) const;
};

}  // namespace ci_driver::facts
