#pragma once

#include <map>
#include <string>

#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::facts {

/// The untracked files of a workspace that cells name, but that were written while they ran. An
/// entry holds only while the file is as they left it.
struct MadeRecord {
  struct Ignored {
    std::string id;
    /// By the name of each job that ran: what the file had been, or empty if it was not there.
    StringMap before;
  };

  std::map<std::string, Ignored> ignored;
  StringMap leftovers;  ///< What the builds of caches left that git does not ignore, with its ids.

  /// Empty if there is none or it cannot be read: every file then counts, which costs only a run.
  [[nodiscard]] static MadeRecord load(const fs::path& workspace);
  void save(const fs::path& workspace) const;

  /// What an ignored file that now has `id` counts as for `cell`: if the cell or one of its needs
  /// wrote it, what it was before that.
  [[nodiscard]] std::string id_before(const matrix::Matrix& matrix, std::size_t cell,
                                      const std::string& path, const std::string& id) const;
};

}  // namespace ci_driver::facts
