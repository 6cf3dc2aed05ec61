#include "ci_driver/plan/tree_digest.hpp"

namespace ci_driver::plan {

TreeDigest::TreeDigest(Reads& reads, std::size_t cell_count)
    : m_reads(reads), m_is_read(reads.zones().size()), m_hashers(reads.zones().size()) {
  for (std::size_t cell = 0; cell < cell_count; ++cell) {
    for (const std::size_t zone : reads.of_cell(cell)) {
      m_is_read[zone] = true;
      if (reads.zones()[zone].kind != Zone::Kind::named && !m_hashers[zone]) {
        m_hashers[zone].emplace();
      }
    }
  }
}

void TreeDigest::add(const TreeFile& file) {
  const Zones& zones = m_reads.locate_without_links(file.path, file.is_submodule);
  hash(file, zones, zones);
}

void TreeDigest::add_through_links(const TreeFile& file) {
  const Zones direct = m_reads.locate_without_links(file.path, file.is_submodule);
  const Zones holders = m_reads.locate(file.path, file.is_submodule);
  const auto hash_as = [&](const std::string& path, Zones zones) {
    std::erase_if(zones, [&](std::size_t zone) { return has(direct, zone); });
    TreeFile linked = file;
    linked.path = path;
    hash(linked, zones, holders);
  };
  const auto aliases = m_reads.links().aliases(file.path, file.is_submodule);
  if (!aliases) {
    hash_as(std::string(file.path), holders);
    return;
  }
  for (const std::string& alias : *aliases) {
    hash_as(alias, m_reads.locate_without_links(alias, file.is_submodule));
  }
}

void TreeDigest::add_ignored(std::size_t cell, const TreeFile& file) {
  hash(file, {m_reads.ignored_zone(cell)}, {});
}

void TreeDigest::hash(const TreeFile& file, const Zones& zones, const Zones& holders) {
  // The matrix and its workflows count through the definitions, except where a command reads them.
  const bool is_own = !file.is_submodule && has(holders, m_reads.own_zone());
  // No path has a NUL, and ids are of one length.
  m_record.assign(file.path)
      .append({'\0', static_cast<char>(file.mode >> 8U), static_cast<char>(file.mode)})
      .append(file.id);
  for (const std::size_t index : zones) {
    const Zone& zone = m_reads.zones()[index];
    if (!m_is_read[index] || (is_own && zone.kind != Zone::Kind::named)) {
      continue;
    }
    if (!zone.less.empty() &&
        (file.is_leftover || std::ranges::find_first_of(holders, zone.less) != holders.end())) {
      continue;
    }
    std::optional<Hasher>& hasher = m_hashers[index];
    (hasher ? *hasher : hasher.emplace()).add_bytes(m_record);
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
