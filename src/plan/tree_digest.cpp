#include "ci_driver/plan/tree_digest.hpp"

#include <utility>

#include "ci_driver/plan/learnt_inputs.hpp"

namespace ci_driver::plan {

TreeDigest::TreeDigest(InputSets& input_sets, std::size_t cell_count,
                       std::vector<Listing>* listings, FileListener listener)
    : m_input_sets(input_sets),
      m_is_read(input_sets.groups().size()),
      m_hashers(input_sets.groups().size()),
      m_listings(listings),
      m_listener(std::move(listener)),
      m_files(input_sets.learnt_groups().empty() ? nullptr : std::make_shared<FileTable>()) {
  if (m_listings) {
    m_listings->assign(input_sets.groups().size(), {});
  }
  for (std::size_t cell = 0; cell < cell_count; ++cell) {
    for (const std::size_t group : input_sets.of_cell(cell)) {
      m_is_read[group] = true;
      if (input_sets.groups()[group].kind != FileGroup::Kind::named && !m_hashers[group]) {
        m_hashers[group].emplace();
      }
    }
  }
}

std::shared_ptr<const FileTable> TreeDigest::keep_files() {
  return m_files = std::make_shared<FileTable>();
}

void TreeDigest::add(const TreeFile& file) {
  if (m_files) {
    m_files->add(file);
  }
  const GroupIds& groups = m_input_sets.locate_without_links(file.path, file.is_submodule);
  hash(file, file.path, groups, groups);
}

void TreeDigest::add_through_links(const TreeFile& file) {
  const GroupIds direct = m_input_sets.locate_without_links(file.path, file.is_submodule);
  const GroupIds holders = m_input_sets.locate_declared(file.path, file.is_submodule);
  const auto hash_as = [&](const std::string& path, GroupIds groups) {
    std::erase_if(groups, [&](std::size_t group) { return has(direct, group); });
    hash(file, path, groups, holders);
  };
  const auto aliases = m_input_sets.links().aliases(file.path, file.is_submodule);
  if (!aliases) {
    hash_as(std::string(file.path), holders);
    return;
  }
  for (const std::string& alias : *aliases) {
    hash_as(alias, m_input_sets.locate_without_links(alias, file.is_submodule));
  }
}

void TreeDigest::add_ignored(std::size_t cell, const TreeFile& file) {
  hash(file, file.path, {m_input_sets.ignored_group(cell)}, {});
}

void TreeDigest::hash(const TreeFile& file, std::string_view alias, const GroupIds& groups,
                      const GroupIds& holders) {
  // No path has a NUL, and ids are of one length.
  m_record.assign(alias)
      .append({'\0', static_cast<char>(file.mode >> 8U), static_cast<char>(file.mode)})
      .append(file.id);
  for (const std::size_t index : groups) {
    if (!m_is_read[index] || !m_input_sets.covers(index, holders, file.is_submodule) ||
        (file.is_leftover && !m_input_sets.groups()[index].less.empty())) {
      continue;
    }
    std::optional<Hasher>& hasher = m_hashers[index];
    (hasher ? *hasher : hasher.emplace()).add_bytes(m_record);
    if (m_listings) {
      (*m_listings)[index].add(file.path, m_record);
    }
    if (m_listener) {
      m_listener(index, alias, file);
    }
  }
}

Strings TreeDigest::finish() {
  Strings digests;
  for (const std::optional<Hasher>& hasher : m_hashers) {
    digests.push_back(hasher ? hasher->hex() : "");
  }
  for (const LearntGroup& learnt : m_input_sets.learnt_groups()) {
    const auto tell = [&](const TreeFile& file) {
      if (m_listings) {
        (*m_listings)[learnt.group].add(file.path, std::to_string(file.mode).append(file.id));
      }
      if (m_listener) {
        m_listener(learnt.group, file.path, file);
      }
    };
    digests[learnt.group] =
        digest_of_learnt(*learnt.paths, m_input_sets, learnt.cell, *m_files, tell);
  }
  return digests;
}

}  // namespace ci_driver::plan
