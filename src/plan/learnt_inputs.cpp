#include "ci_driver/plan/learnt_inputs.hpp"

#include <optional>
#include <utility>

#include "ci_driver/base/hash.hpp"

namespace ci_driver::plan {
namespace {

constexpr std::size_t k_longest_chain = 40;  // Of links, as in Linux.

/// Tells a listener what one cell's learnt paths stand for.
class LearntResolver {
public:
  LearntResolver(InputSets& input_sets, std::size_t cell, const FileTable& files,
                 LearntListener listener)
      : m_input_sets(input_sets), m_cell(cell), m_files(files), m_listener(std::move(listener)) {}

  // Each returns whether the path counts.
  bool file(const std::string& learnt) { return resolve(learnt, &LearntResolver::add_file); }
  bool folder(const std::string& learnt) { return resolve(learnt, &LearntResolver::add_folder); }

private:
  bool resolve(const std::string& learnt, bool (LearntResolver::*add)(const std::string&)) {
    const std::string path = path_in_tree(learnt);
    bool is_counted = (this->*add)(path);
    // A name may really have `\xff` in it.
    if (path != learnt && (m_files.at_or_above(learnt) || !m_files.below(learnt).empty())) {
      is_counted |= (this->*add)(learnt);
    }
    return is_counted;
  }

  /// What a cache's build leaves behind must not change the cache's key.
  [[nodiscard]] bool is_hidden(const TreeFile& file) const {
    return file.is_leftover && m_input_sets.is_cache(m_cell);
  }

  bool add_file(const std::string& path) {
    if (m_input_sets.is_declared(m_cell, path, false)) {
      return false;
    }
    const std::optional<TreeFile> found = m_files.at_or_above(path);
    if (!found || is_hidden(*found) || (found->path != path && !found->is_submodule)) {
      m_listener({path, 0, ""});
    }
    if (found) {
      add_with_targets(*found, path);
    } else {  // A folder may have taken its place.
      for (auto [file, end] = m_files.below(path); file < end; ++file) {
        add_if_it_counts(m_files[file]);
      }
    }
    return true;
  }

  /// A link to a folder brings in none of its files: those that were opened are learnt by their own
  /// paths.
  void add_with_targets(const TreeFile& first, std::string path) {
    std::optional<TreeFile> file = first;
    for (std::size_t links = 0; file && links <= k_longest_chain; ++links) {
      add_if_it_counts(*file);
      const std::string* target = m_input_sets.links().target_of(file->path);
      if (!target) {
        return;
      }
      path.replace(0, file->path.size(), *target);
      path.erase(0, path.starts_with('/') ? 1 : 0);
      file = m_files.at_or_above(path);
    }
  }

  bool add_folder(const std::string& folder) {
    FileTable::Range files = m_files.below(folder);
    while (!files.empty() && is_hidden(m_files[files.first])) {
      ++files.first;
    }
    if (!files.empty()) {
      return add_names(folder, files);
    }
    if (m_input_sets.is_declared(m_cell, any_file_in(folder), false)) {
      return false;
    }
    m_listener({folder + "/", 0, ""});
    if (const std::optional<TreeFile> stand_in = m_files.at_or_above(folder)) {
      add_if_it_counts(*stand_in);
    }
    return true;
  }

  /// A name that leads only to declared files is left out, since they count already, and more
  /// finely: a new test that `covers` matches voids no other test.
  bool add_names(const std::string& folder, FileTable::Range files) {
    const std::size_t name_start = folder.empty() ? 0 : folder.size() + 1;
    std::string names;
    while (!files.empty()) {
      const TreeFile file = m_files[files.first++];
      if (!counts(file)) {
        continue;
      }
      const std::string_view entry = file.path.substr(0, file.path.find('/', name_start));
      names.append(entry.substr(name_start)).push_back('\0');
      if (entry != file.path) {
        files.first = m_files.below(entry).end;
      }
    }
    if (!names.empty()) {
      m_listener({std::string(folder.empty() ? k_root_folder : folder) + "/", 0, sha256(names)});
    }
    return !names.empty();
  }

  bool counts(const TreeFile& file) {
    return !is_hidden(file) && !m_input_sets.is_declared(m_cell, file.path, file.is_submodule);
  }

  void add_if_it_counts(const TreeFile& file) {
    // Many learnt paths in a row may lie in one submodule.
    if (file.path != std::exchange(m_last_added, file.path) && counts(file)) {
      m_listener(file);
    }
  }

  InputSets& m_input_sets;
  std::size_t m_cell;
  const FileTable& m_files;
  LearntListener m_listener;
  std::string_view m_last_added;
};

}  // namespace

std::string digest_of_learnt(const OpenedPaths& learnt, InputSets& input_sets, std::size_t cell,
                             const FileTable& files, const LearntListener& listener) {
  Hasher hash;
  LearntResolver resolver(input_sets, cell, files, [&](const TreeFile& file) {
    hash.add(file.path, std::to_string(file.mode).append(" ").append(file.id));
    if (listener) {
      listener(file);
    }
  });
  Hasher names;
  bool is_empty = true;
  for (const std::string& file : learnt.files) {
    if (resolver.file(file)) {
      names.add("opened", file);
      is_empty = false;
    }
  }
  for (const std::string& folder : learnt.folders) {
    if (resolver.folder(folder)) {
      names.add("listed", folder);
      is_empty = false;
    }
  }
  return is_empty ? "" : names.add("are", hash.hex()).hex();
}

OpenedPaths undeclared_part(const OpenedPaths& learnt, InputSets& input_sets, std::size_t cell,
                            const Strings& files) {
  if (learnt.empty()) {
    return {};
  }
  FileTable table;
  for (const std::string_view file : files) {
    const bool is_submodule = file.ends_with('/');
    table.add({file.substr(0, file.size() - (is_submodule ? 1 : 0)), 0, "", is_submodule});
  }
  LearntResolver resolver(input_sets, cell, table, [](const TreeFile& /*file*/) {});
  OpenedPaths left = learnt;
  std::erase_if(left.files, [&](const std::string& file) { return !resolver.file(file); });
  std::erase_if(left.folders, [&](const std::string& folder) { return !resolver.folder(folder); });
  return left;
}

}  // namespace ci_driver::plan
