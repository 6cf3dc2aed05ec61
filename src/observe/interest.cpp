#include "interest.hpp"

#include <algorithm>
#include <utility>

#include "walks.hpp"

namespace ci_driver::observe {
namespace {

constexpr std::size_t k_most_sentinels = 8;

void mark_with_ancestors(const FileTree& tree, FolderId folder, std::vector<bool>& marks) {
  for (; !marks[folder]; folder = tree.folders()[folder].parent) {
    marks[folder] = true;
  }
}

/// Adds a few folders from all over the declared part of the tree. Those at the top need no watch,
/// since the root's hears of their listing.
void add_sentinels(const FileTree& tree, std::vector<bool>& is_watched) {
  std::vector<FolderId> candidates;
  for (FolderId id = 0; id < tree.folders().size(); ++id) {
    const Folder& folder = tree.folders()[id];
    if (!is_watched[id] && folder.parent != k_root && is_in_every_walk(folder)) {
      candidates.push_back(id);
    }
  }
  const std::size_t count = std::min(candidates.size(), k_most_sentinels);
  for (std::size_t i = 1; i <= count; ++i) {
    is_watched[candidates[(i * candidates.size() / count) - 1]] = true;
  }
}

}  // namespace

Interest::Interest(const FileTree& tree, std::string cell, std::vector<bool> is_declared)
    : m_cell(std::move(cell)),
      m_is_declared(std::move(is_declared)),
      m_has_undeclared(tree.folders().size()),
      m_holds_declared(tree.folders().size()),
      m_is_needed(tree.folders().size()),
      m_wants_bytecode(tree.folders().size()) {
  m_is_declared.resize(tree.files().paths.size());
  for (FileId file = 0; file < m_is_declared.size(); ++file) {
    if (declares(file)) {
      m_holds_declared[tree.folder_of(file)] = true;
    } else {
      mark_with_ancestors(tree, tree.folder_of(file), m_has_undeclared);
    }
  }
  m_is_wanted = m_is_declared;
  m_is_wanted.flip();
  if (has_undeclared_below(k_root)) {
    want_targets_of_links(tree);
    choose_folders(tree);
  }
}

/// A link raises no event, but its target does.
void Interest::want_targets_of_links(const FileTree& tree) {
  std::vector<FileId> pending;
  for (const auto& [link, target] : tree.links()) {
    if (wants(link)) {
      pending.push_back(link);
    }
  }
  while (!pending.empty()) {
    const IdRange reached = tree.links().at(pending.back()).files;
    pending.pop_back();
    for (FileId file = reached.first; file < reached.end; ++file) {
      if (!wants(file) && tree.links().contains(file)) {
        pending.push_back(file);
      }
      m_is_wanted[file] = true;
    }
  }
}

void Interest::choose_folders(const FileTree& tree) {
  const auto watch_for = [&](FileId file) {
    mark_with_ancestors(tree, tree.folder_of(file), m_is_needed);
    if (tree.path_of(file).ends_with(".py")) {
      m_wants_bytecode[tree.folder_of(file)] = true;
    }
  };
  for (FileId file = 0; file < m_is_wanted.size(); ++file) {
    if (wants(file)) {
      watch_for(file);
    }
  }
  // Python keeps a module's bytecode beside the link by which it was imported.
  for (const auto& [link, target] : tree.links()) {
    if (tree.path_of(link).ends_with(".py") && wants(target.files.first)) {
      watch_for(link);
    }
  }
  std::vector<bool> is_watched = m_is_needed;
  if (has_many_folders(tree)) {
    add_sentinels(tree, is_watched);
  }
  for (FolderId folder = 0; folder < is_watched.size(); ++folder) {
    if (is_watched[folder]) {
      m_folders.push_back(folder);
    }
  }
}

}  // namespace ci_driver::observe
