#pragma once

#include <string>
#include <vector>

#include "file_tree.hpp"

namespace ci_driver::observe {

/// What has to be watched for one cell, and what it explains when it runs beside another.
class Interest {
public:
  Interest(const FileTree& tree, std::string cell, std::vector<bool> is_declared);

  [[nodiscard]] const std::string& cell() const { return m_cell; }
  [[nodiscard]] bool declares(FileId file) const { return m_is_declared[file]; }
  /// Whether the file is undeclared, or its opening may stand for one that is.
  [[nodiscard]] bool wants(FileId file) const { return m_is_wanted[file]; }
  [[nodiscard]] bool has_undeclared_below(FolderId folder) const {
    return m_has_undeclared[folder];
  }
  /// Whether the cell declares a file directly in the folder, or all that are below it.
  [[nodiscard]] bool may_list(FolderId folder) const {
    return m_holds_declared[folder] || !m_has_undeclared[folder];
  }

  /// The folders to watch, parents first: those that it needs, and a few others
  /// that show whether a walk went everywhere. Empty if all files are declared.
  [[nodiscard]] const std::vector<FolderId>& folders() const { return m_folders; }
  /// Whether a wanted file is below the folder.
  [[nodiscard]] bool needs(FolderId folder) const { return m_is_needed[folder]; }
  /// Whether Python's compiled copies of the folder's files have to be watched too.
  [[nodiscard]] bool wants_bytecode(FolderId folder) const { return m_wants_bytecode[folder]; }

private:
  void want_targets_of_links(const FileTree& tree);
  void choose_folders(const FileTree& tree);

  std::string m_cell;
  std::vector<bool> m_is_declared;
  std::vector<bool> m_is_wanted;
  std::vector<bool> m_has_undeclared;
  std::vector<bool> m_holds_declared;
  std::vector<bool> m_is_needed;
  std::vector<bool> m_wants_bytecode;
  std::vector<FolderId> m_folders;
};

}  // namespace ci_driver::observe
