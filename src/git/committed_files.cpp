#include "committed_files.hpp"

#include <algorithm>

namespace ci_driver::git {
namespace {

/// The index's entries below `prefix`, in the order of their paths.
std::vector<const git_index_entry*> entries_below(git_index* index, std::string_view prefix) {
  const auto path_of = [](const git_index_entry* entry) { return std::string_view(entry->path); };
  std::vector<const git_index_entry*> entries;
  for (std::size_t i = 0; i < git_index_entrycount(index); ++i) {
    if (const auto* entry = git_index_get_byindex(index, i); path_of(entry).starts_with(prefix)) {
      entries.push_back(entry);
    }
  }
  if (!std::ranges::is_sorted(entries, {}, path_of)) {  // As with `core.ignoreCase`.
    std::ranges::sort(entries, {}, path_of);
  }
  return entries;
}

}  // namespace

CommittedFiles::CommittedFiles(const Repository& repository, const std::string& commit)
    : m_prefix(repository.prefix()) {
  repository.for_each_file(
      commit, [&](std::string_view path, std::uint32_t mode, std::string_view id) {
        File& file = m_files.emplace_back(File{std::string(path), mode, {}});
        git_oid_fromraw(&file.id, reinterpret_cast<const unsigned char*>(id.data()));
      });
}

void CommittedFiles::for_each(const Edits& edits, const FileVisitor& visit) const {
  auto edit = edits.begin();
  const auto visit_edit = [&] {
    if (edit->second) {
      visit(edit->first, edit->second->mode, edit->second->id);
    }
    ++edit;
  };
  for (const File& file : m_files) {
    bool is_replaced = false;
    while (edit != edits.end() && edit->first <= file.path) {
      is_replaced = edit->first == file.path;
      visit_edit();
    }
    if (!is_replaced) {
      visit(file.path, file.mode, bytes_of(file.id));
    }
  }
  while (edit != edits.end()) {
    visit_edit();
  }
}

std::optional<Version> CommittedFiles::find(std::string_view path) const {
  const auto file = std::ranges::lower_bound(m_files, path, {}, &File::path);
  if (file == m_files.end() || file->path != path) {
    return std::nullopt;
  }
  return Version{file->mode, std::string(bytes_of(file->id))};
}

std::set<std::string> CommittedFiles::staged_in(git_index* index) const {
  std::set<std::string> paths;
  auto file = m_files.begin();
  for (const git_index_entry* entry : entries_below(index, m_prefix)) {
    const std::string_view path = entry->path + m_prefix.size();
    for (; file != m_files.end() && file->path < path; ++file) {
      paths.insert(m_prefix + file->path);
    }
    const bool is_committed = file != m_files.end() && file->path == path;
    if (!is_committed || git_index_entry_stage(entry) != 0 || entry->mode != file->mode ||
        bytes_of(entry->id) != bytes_of(file->id)) {
      paths.insert(entry->path);
    }
    file += is_committed ? 1 : 0;
  }
  for (; file != m_files.end(); ++file) {
    paths.insert(m_prefix + file->path);
  }
  return paths;
}

}  // namespace ci_driver::git
