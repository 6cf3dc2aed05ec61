#include "inputs.hpp"

#include "ci_driver/base/hash.hpp"
#include "ci_driver/plan/tree_digest.hpp"
#include "ignored_files.hpp"
#include "made_record.hpp"

namespace ci_driver::facts {
namespace {

std::optional<std::string> read_requirements(const Tree& tree, const std::string& path,
                                             bool is_work_tree) {
  const Tree::Destination found = tree.follow(path);
  if (found.kind == Tree::Destination::Kind::file) {
    return tree.read(found.path, *tree.version_at(found.path));
  }
  return is_work_tree ? try_read_file(tree.workspace() / path).value_or("") : "";
}

class InputHasher {
public:
  InputHasher(const matrix::Matrix& matrix, const Tree& tree, plan::InputSets& input_sets,
              MadeRecord made, std::vector<Listing>* listings, const plan::FileListener& listener)
      : m_matrix(matrix),
        m_tree(tree),
        m_input_sets(input_sets),
        m_made(std::move(made)),
        m_digest(input_sets, matrix.cells.size(), listings, listener) {}

  [[nodiscard]] auto keep_files() { return m_digest.keep_files(); }

  void add_tree() {
    m_tree.for_each_file([&](std::string_view path, std::uint32_t mode, std::string_view id) {
      const plan::TreeFile file = describe(path, mode, id);
      m_digest.add(file);
      if (file.is_leftover) {
        m_layout.leftovers.emplace(path);
      }
      if (mode == git::k_link_mode || mode == git::k_submodule_mode) {
        (mode == git::k_link_mode ? m_links : m_submodules)
            .emplace(path, git::Version{mode, std::string(id)});
      }
    });
  }

  /// Only the links' targets are visited again, so a tree pays for its links and not for its size.
  void add_link_targets() {
    const StringMap targets = follow_links();
    m_layout.links = m_input_sets.links();
    git::Files files = m_tree.files_at(m_input_sets.links().targets());
    for (const auto& [path, target] : targets) {
      if (!files.contains(target) || m_links.contains(target) || m_submodules.contains(target)) {
        m_like_folders.insert(path);
      }
    }
    for (const auto& [path, version] : m_submodules) {
      files.emplace(path, version);  // A link may lead into it.
      m_like_folders.insert(path);
      m_input_sets.add_submodule(path);
      m_layout.submodules.push_back(path);
    }
    for (const auto& [path, version] : files) {
      m_digest.add_through_links(describe(path, version.mode, version.id));
    }
  }

  void add_ignored(const Patterns& left_out) {
    PathMatcher is_left_out({left_out});
    for (const auto& [path, file] : find_ignored_inputs(m_matrix, m_tree, m_input_sets)) {
      for (const std::size_t cell : file.readers) {
        const std::string id = m_made.id_before(m_matrix, cell, path, file.id);
        if (!id.empty() && !is_left_out.any_holds(path)) {
          m_digest.add_ignored(cell, {path, 0, id});
          m_input_sets.add_ignored(cell, path);
          m_layout.first_ignored.emplace(cell, path);
        }
      }
    }
  }

  Inputs finish() && { return {m_digest.finish(), std::move(m_like_folders), std::move(m_layout)}; }

private:
  [[nodiscard]] plan::TreeFile describe(std::string_view path, std::uint32_t mode,
                                        std::string_view id) const {
    const auto leftover = m_made.leftovers.find(path);
    return {path, mode, id, mode == git::k_submodule_mode,
            leftover != m_made.leftovers.end() && leftover->second == to_hex(id) &&
                !m_tree.is_committed(leftover->first)};
  }

  /// Returns the target of each link that has one in the tree.
  StringMap follow_links() {
    StringMap targets;
    for (const auto& [path, version] : m_links) {
      const auto text = m_tree.read(path, version);
      if (!text) {
        m_input_sets.links().add_unreadable(path);
      } else if (const auto target = m_tree.target_of(path, *text)) {
        m_input_sets.links().add(path, *target);
        targets.emplace(path, *target);
      } else {
        m_like_folders.insert(path);
      }
    }
    return targets;
  }

  const matrix::Matrix& m_matrix;
  const Tree& m_tree;
  plan::InputSets& m_input_sets;
  MadeRecord m_made;
  plan::TreeDigest m_digest;
  git::Files m_links;
  git::Files m_submodules;
  std::set<std::string, std::less<>> m_like_folders;
  TreeLayout m_layout;
};

}  // namespace

Inputs read_inputs(const matrix::Matrix& matrix, const Tree& tree, plan::InputSets& input_sets,
                   const std::optional<Patterns>& left_out, plan::TreeListings* listings,
                   const plan::FileListener& listener,
                   std::shared_ptr<const plan::FileTable>* files) {
  input_sets.forget_links_and_submodules();  // Those of an earlier tree may have gone.
  StringMap requirements;
  input_sets.follow_requirements([&](const std::string& path) {
    auto bytes = read_requirements(tree, path, left_out.has_value());
    if (bytes) {
      requirements[path] = *bytes;
    }
    return bytes;
  });
  if (listings) {
    listings->requirements = requirements;
  }
  InputHasher hasher(matrix, tree, input_sets,
                     left_out ? MadeRecord::load(tree.workspace()) : MadeRecord(),
                     listings ? &listings->groups : nullptr, listener);
  if (files) {
    *files = hasher.keep_files();
  }
  hasher.add_tree();
  hasher.add_link_targets();
  if (left_out) {
    hasher.add_ignored(*left_out);
  }
  Inputs inputs = std::move(hasher).finish();
  inputs.layout.requirements = std::move(requirements);
  return inputs;
}

void apply_layout(const TreeLayout& layout, plan::InputSets& input_sets) {
  input_sets.follow_requirements(
      [&](const std::string& path) { return std::optional(value_or(layout.requirements, path)); });
  input_sets.links() = layout.links;  // They include the files that could not be read.
  for (const std::string& path : layout.submodules) {
    input_sets.add_submodule(path);
  }
  for (const auto& [cell, path] : layout.first_ignored) {
    input_sets.add_ignored(cell, path);
  }
}

void follow_requirements_on_disk(const fs::path& workspace, plan::InputSets& input_sets) {
  input_sets.follow_requirements([&](const std::string& path) {
    return std::optional(try_read_file(workspace / path).value_or(""));
  });
}

}  // namespace ci_driver::facts
