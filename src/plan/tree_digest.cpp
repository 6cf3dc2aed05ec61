#include "ci_driver/plan/tree_digest.hpp"

#include <utility>

namespace ci_driver::plan {

TreeDigest::TreeDigest(InputSets& input_sets, std::size_t cell_count,
                       std::vector<Listing>* listings, FileListener listener)
    : m_input_sets(input_sets),
      m_is_read(input_sets.groups().size()),
      m_hashers(input_sets.groups().size()),
      m_listings(listings),
      m_listener(std::move(listener)) {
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

void TreeDigest::add(const TreeFile& file) {
  const GroupIds& groups = m_input_sets.locate_without_links(file.path, file.is_submodule);
  hash(file, file.path, groups, groups);
}

void TreeDigest::add_through_links(const TreeFile& file) {
  const GroupIds direct = m_input_sets.locate_without_links(file.path, file.is_submodule);
  const GroupIds holders = m_input_sets.locate(file.path, file.is_submodule);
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
  // The matrix and its workflows count through the definitions, except where a command reads them.
  const bool is_own = !file.is_submodule && has(holders, m_input_sets.own_group());
  // No path has a NUL, and ids are of one length.
  m_record.assign(alias)
      .append({'\0', static_cast<char>(file.mode >> 8U), static_cast<char>(file.mode)})
      .append(file.id);
  for (const std::size_t index : groups) {
    const FileGroup& group = m_input_sets.groups()[index];
    if (!m_is_read[index] || (is_own && group.kind != FileGroup::Kind::named)) {
      continue;
    }
    if (!group.less.empty() &&
        (file.is_leftover || std::ranges::find_first_of(holders, group.less) != holders.end())) {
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

Strings TreeDigest::finish() const {
  Strings digests;
  for (const std::optional<Hasher>& hasher : m_hashers) {
    digests.push_back(hasher ? hasher->hex() : "");
  }
  return digests;
}

}  // namespace ci_driver::plan
