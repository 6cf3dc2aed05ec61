#include "ci_driver/git/repository.hpp"
#include "library.hpp"
#include "read_ahead.hpp"

namespace ci_driver::git {
namespace {

using EntryHandle = Handle<git_tree_entry, git_tree_entry_free>;

bool is_folder(const git_tree_entry* entry) {
  return git_tree_entry_filemode(entry) == GIT_FILEMODE_TREE;
}

/// Reads trees alone, never blobs, so a blobless clone has all that it needs.
class Trees {
public:
  explicit Trees(git_repository* repository) : m_repository(repository) {}

  [[nodiscard]] TreeHandle open(const git_oid* id) const {
    return acquire<TreeHandle>("read a tree", git_tree_lookup, m_repository, id);
  }

  /// Null if there is nothing at `path`.
  [[nodiscard]] static EntryHandle find(const git_tree* tree, const std::string& path) {
    git_tree_entry* raw = nullptr;
    if (const int code = tree ? git_tree_entry_bypath(&raw, tree, path.c_str()) : 0;
        code != GIT_ENOTFOUND) {
      check(code, "read a tree");
    }
    return EntryHandle(raw);
  }

  /// A commit's tree at `prefix`; null if it has none there.
  [[nodiscard]] TreeHandle of(const std::string& commit, const std::string& prefix) const {
    if (commit.empty()) {
      return nullptr;
    }
    const git_oid id = parse_id(commit);
    TreeHandle root = open(git_commit_tree_id(
        acquire<CommitHandle>("read a commit", git_commit_lookup, m_repository, &id).get()));
    if (prefix.empty()) {
      return root;
    }
    const EntryHandle entry = find(root.get(), prefix);
    return entry ? open(git_tree_entry_id(entry.get())) : nullptr;
  }

  void walk(const git_tree* tree, std::string& path, const FileVisitor& visit) const {
    const std::size_t folder_size = path.size();
    const std::size_t count = size(tree);
    for (std::size_t i = 0; i < count; ++i) {
      const git_tree_entry* entry = git_tree_entry_byindex(tree, i);
      path += git_tree_entry_name(entry);
      if (is_folder(entry)) {
        walk(open(git_tree_entry_id(entry)).get(), path += '/', visit);
      } else {
        visit(path, git_tree_entry_filemode(entry), bytes_of(*git_tree_entry_id(entry)));
      }
      path.resize(folder_size);
    }
  }

  /// Visits the file at `path`, or every file of the folder there.
  void visit_entry(const git_tree_entry* entry, std::string path, const FileVisitor& visit) const {
    if (is_folder(entry)) {
      walk(open(git_tree_entry_id(entry)).get(), path += '/', visit);
    } else {
      visit(path, git_tree_entry_filemode(entry), bytes_of(*git_tree_entry_id(entry)));
    }
  }

  /// Whether the folder at `path` has a file that `edits` leave alone.
  [[nodiscard]] bool keeps_a_file(const git_tree_entry* folder, const std::string& path,
                                  const Edits& edits) const {
    const TreeHandle tree = open(git_tree_entry_id(folder));
    for (std::size_t i = 0; i < size(tree.get()); ++i) {
      const git_tree_entry* entry = git_tree_entry_byindex(tree.get(), i);
      const std::string inner = path + "/" + git_tree_entry_name(entry);
      if (is_folder(entry) ? keeps_a_file(entry, inner, edits) : !edits.contains(inner)) {
        return true;
      }
    }
    return false;
  }

  /// Steps through both trees in their sorted order, and skips subtrees with equal ids: libgit2's
  /// own diff visits every file.
  void diff(const git_tree* before, const git_tree* after, const std::string& folder,
            Differences& found) const {
    std::size_t i = 0;
    std::size_t j = 0;
    while (i < size(before) || j < size(after)) {
      const git_tree_entry* old_entry =
          i < size(before) ? git_tree_entry_byindex(before, i) : nullptr;
      const git_tree_entry* new_entry =
          j < size(after) ? git_tree_entry_byindex(after, j) : nullptr;
      const int order = old_entry && new_entry ? git_tree_entry_cmp(old_entry, new_entry) : 0;
      old_entry = order > 0 ? nullptr : old_entry;
      new_entry = order < 0 ? nullptr : new_entry;
      i += old_entry ? 1 : 0;
      j += new_entry ? 1 : 0;
      diff_entries(old_entry, new_entry, folder, found);
    }
  }

private:
  static std::size_t size(const git_tree* tree) { return tree ? git_tree_entrycount(tree) : 0; }

  /// Compares two entries that have the same name, and are both folders or both files. Either may
  /// be null.
  void diff_entries(const git_tree_entry* before, const git_tree_entry* after,
                    const std::string& folder, Differences& found) const {
    if (before && after &&
        git_oid_equal(git_tree_entry_id(before), git_tree_entry_id(after)) != 0 &&
        git_tree_entry_filemode(before) == git_tree_entry_filemode(after)) {
      return;
    }
    const git_tree_entry* either = before ? before : after;
    const std::string path = folder + git_tree_entry_name(either);
    if (is_folder(either)) {
      const auto subtree = [&](const git_tree_entry* entry) {
        return entry ? open(git_tree_entry_id(entry)) : nullptr;
      };
      diff(subtree(before).get(), subtree(after).get(), path + "/", found);
      return;
    }
    const auto is_submodule = [](const git_tree_entry* entry) {
      return entry && git_tree_entry_filemode(entry) == GIT_FILEMODE_COMMIT;
    };
    found.emplace_hint(found.end(), path,
                       Difference{is_submodule(before) || is_submodule(after), before != nullptr,
                                  after != nullptr});
  }

  git_repository* m_repository;
};

}  // namespace

std::optional<Version> Repository::version_at(const std::string& commit,
                                              const std::string& path) const {
  const EntryHandle entry = Trees::find(Trees(m_handle.get()).of(commit, m_prefix).get(), path);
  if (!entry || is_folder(entry.get())) {
    return std::nullopt;
  }
  return Version{git_tree_entry_filemode(entry.get()),
                 std::string(bytes_of(*git_tree_entry_id(entry.get())))};
}

Files Repository::files_at(const std::string& commit, const Edits& edits,
                           const Strings& places) const {
  Files files;
  const FileVisitor add = [&](std::string_view path, std::uint32_t mode, std::string_view id) {
    if (!edits.contains(path)) {
      files.emplace(path, Version{mode, std::string(id)});
    }
  };
  const Trees trees(m_handle.get());
  const TreeHandle root = trees.of(commit, m_prefix);
  for (const std::string& place : places) {
    std::string folder = place.empty() ? "" : place + "/";
    if (place.empty()) {
      trees.walk(root.get(), folder, add);
    } else if (const EntryHandle entry = Trees::find(root.get(), place)) {
      trees.visit_entry(entry.get(), place, add);
    }
    for (auto edit = edits.lower_bound(place);
         edit != edits.end() && edit->first.starts_with(place); ++edit) {
      if (edit->second && (edit->first == place || edit->first.starts_with(folder))) {
        files.emplace(edit->first, *edit->second);
      }
    }
  }
  return files;
}

bool Repository::has_folder(const std::string& commit, const Edits& edits,
                            const std::string& folder) const {
  const std::string inside = folder + "/";
  for (auto edit = edits.lower_bound(inside);
       edit != edits.end() && edit->first.starts_with(inside); ++edit) {
    if (edit->second) {
      return true;
    }
  }
  const Trees trees(m_handle.get());
  const EntryHandle entry = Trees::find(trees.of(commit, m_prefix).get(), folder);
  return entry && is_folder(entry.get()) && trees.keeps_a_file(entry.get(), folder, edits);
}

std::optional<std::string> Repository::read_blob(std::string_view id) const {
  git_oid oid;
  git_oid_fromraw(&oid, reinterpret_cast<const unsigned char*>(id.data()));
  git_blob* raw = nullptr;
  if (git_blob_lookup(&raw, m_handle.get(), &oid) < 0) {
    return std::nullopt;
  }
  const Handle<git_blob, git_blob_free> blob(raw);
  return std::string(static_cast<const char*>(git_blob_rawcontent(raw)), git_blob_rawsize(raw));
}

Differences Repository::diff(const std::string& base, const std::string& head,
                             const Edits& edits) const {
  const Trees trees(m_handle.get());
  Differences found;
  trees.diff(trees.of(base, m_prefix).get(), trees.of(head, m_prefix).get(), "", found);
  for (const auto& [path, now] : edits) {
    const std::optional<Version> before = version_at(base, path);
    if (before == now) {
      found.erase(path);
    } else {
      found[path] = {
          (before && before->mode == k_submodule_mode) || (now && now->mode == k_submodule_mode),
          before.has_value(), now.has_value()};
    }
  }
  return found;
}

void Repository::for_each_file(const std::string& commit, const FileVisitor& visit) const {
  const auto list = [&](const FileVisitor& take) {
    const Trees trees(m_handle.get());
    std::string path;
    trees.walk(trees.of(commit, m_prefix).get(), path, take);
  };
  read_ahead(list, visit);
}

}  // namespace ci_driver::git
