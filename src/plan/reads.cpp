#include "ci_driver/plan/reads.hpp"

#include "ci_driver/matrix/named_files.hpp"
#include "ci_driver/matrix/selector.hpp"

namespace ci_driver::plan {
namespace {

Patterns own_files(const matrix::Matrix& matrix, const std::optional<std::string>& matrix_file) {
  Strings names{matrix.workflow_file(), matrix.workflow_file("report")};
  for (const auto& platform : matrix.platforms) {
    names.push_back(matrix.workflow_file(platform->name));
  }
  Patterns files;
  for (const std::string& name : names) {
    files.push_back(Pattern::exact(".github/workflows/" + name));
  }
  if (matrix_file) {
    files.push_back(Pattern::exact(*matrix_file));
  }
  return files;
}

std::string describe(const Patterns& patterns) {
  Strings texts;
  std::ranges::transform(patterns, std::back_inserter(texts), &Pattern::text);
  return join(texts, "\n");
}

}  // namespace

Reads::Reads(const matrix::Matrix& matrix, matrix::Tier tier,
             const std::optional<std::string>& matrix_file)
    : m_own(add_zone(Zone::Kind::own, "", own_files(matrix, matrix_file))),
      m_unclaimed(add_zone(Zone::Kind::unclaimed, "")),
      m_anything(add_zone(Zone::Kind::anything, "")) {
  for (const auto& area : matrix.areas) {
    m_any_area.push_back(add_zone(Zone::Kind::any_area, area.name, area.value.patterns));
    m_area.push_back(add_zone(Zone::Kind::area, area.name, area.value.patterns));
  }
  for (const matrix::Rule& rule : matrix.rules) {
    const Patterns paths = rule.paths ? rule.paths->patterns : Patterns();
    m_any_rule.push_back(add_zone(Zone::Kind::any_rule, rule.name, paths));
    m_rule.push_back(add_zone(Zone::Kind::rule, rule.name, paths));
  }
  for (const matrix::Cell& cell : matrix.cells) {
    m_cell_zones.push_back(add_cell(matrix, cell, tier));
  }
  m_patterns.push_back(matrix.ignore.patterns);
  m_matcher.emplace(m_patterns);
}

std::size_t Reads::add_zone(Zone::Kind kind, std::string name, const Patterns& patterns) {
  m_zones.push_back({kind, std::move(name)});
  m_patterns.push_back(patterns);
  return m_zones.size() - 1;
}

Reads::Zones Reads::add_cell(const matrix::Matrix& matrix, const matrix::Cell& cell,
                             matrix::Tier tier) {
  const matrix::Job& job = *cell.job;
  Zones zones;
  if (job.cache) {
    zones.push_back(add_zone(Zone::Kind::key, job.name, job.cache->key.patterns));
  }
  for (const matrix::Word& area : job.areas.value_or(matrix::Words())) {
    zones.push_back(m_area[static_cast<std::size_t>(find_named(matrix.areas, area.value) -
                                                    matrix.areas.data())]);
    add_unique(m_claimed, zones.back());
  }
  add_named(matrix, cell, tier, zones);
  if (job.cache) {
    return zones;
  }
  for (std::size_t i = 0; i < matrix.rules.size(); ++i) {
    const matrix::Rule& rule = matrix.rules[i];
    if (rule.paths && std::ranges::any_of(rule.add, [&](const matrix::Word& selector) {
          return matrix::selects(selector.value, cell);
        })) {
      zones.push_back(m_rule[i]);
    }
  }
  zones.push_back(job.areas ? m_unclaimed : m_anything);
  return zones;
}

void Reads::add_named(const matrix::Matrix& matrix, const matrix::Cell& cell, matrix::Tier tier,
                      Zones& zones) {
  const matrix::NamedFiles named = named_files(matrix, cell, tier);
  // Most words of a command name no file, so they go in a table and stay out of the automaton.
  zones.push_back(add_zone(Zone::Kind::named, ""));
  for (const std::string& path : named.paths) {
    m_named_files[path].push_back(zones.back());
  }
  for (const Patterns& patterns : named.patterns) {
    const std::string name = describe(patterns);
    const auto shared = std::ranges::find_if(m_zones, [&](const Zone& zone) {
      return zone.kind == Zone::Kind::named && zone.name == name;
    });
    const auto position = static_cast<std::size_t>(shared - m_zones.begin());
    zones.push_back(shared != m_zones.end() ? position
                                            : add_zone(Zone::Kind::named, name, patterns));
  }
}

/// The two lists differ for a submodule, which counts wherever one of its files could, and is
/// ignored or claimed only if all of them would be.
Reads::Zones Reads::zones_for(const PathMatcher::Lists& may_hold,
                              const PathMatcher::Lists& surely_hold) const {
  const std::size_t ignore_list = m_zones.size();
  const bool is_ignored = has(surely_hold, ignore_list);
  Zones zones;
  std::ranges::copy_if(may_hold, std::back_inserter(zones), [&](std::size_t list) {
    return list != ignore_list && (!is_ignored || m_zones[list].kind < Zone::Kind::area);
  });
  if (!is_ignored) {
    zones.push_back(m_anything);
    if (std::ranges::find_first_of(surely_hold, m_claimed) == surely_hold.end()) {
      zones.push_back(m_unclaimed);
    }
  }
  return zones;
}

const Reads::Zones& Reads::locate(std::string_view path, bool is_submodule) {
  if (is_submodule) {
    const PathMatcher::Below below = m_matcher->below_submodule(path);
    m_located = zones_for(below.some, below.all);
    for (const auto& [file, zones] : m_named_files) {
      if ((file + "/").starts_with(std::string(path) + "/")) {
        std::ranges::for_each(zones, [&](std::size_t zone) { add_unique(m_located, zone); });
      }
    }
    return m_located;
  }
  const std::size_t path_class = m_matcher->classify(path);
  m_by_class.resize(std::max(m_by_class.size(), path_class + 1));
  std::optional<Zones>& zones = m_by_class[path_class];
  if (!zones) {
    zones = zones_for(m_matcher->lists_of(path_class), m_matcher->lists_of(path_class));
  }
  const auto named = m_named_files.find(path);
  if (named == m_named_files.end()) {
    return *zones;
  }
  m_located = *zones;
  m_located.insert(m_located.end(), named->second.begin(), named->second.end());
  return m_located;
}

TreeDigest::TreeDigest(Reads& reads, std::size_t cell_count)
    : m_reads(reads), m_hashers(reads.zones().size()) {
  for (std::size_t cell = 0; cell < cell_count; ++cell) {
    for (const std::size_t zone : reads.of_cell(cell)) {
      m_hashers[zone].emplace();
    }
  }
}

void TreeDigest::add(std::string_view path, std::uint32_t mode, std::string_view id,
                     bool is_submodule) {
  const Reads::Zones& zones = m_reads.locate(path, is_submodule);
  if (!is_submodule && has(zones, m_reads.own_zone())) {
    return;  // They count through the definitions alone.
  }
  // No path has a NUL, and ids are of one length.
  m_record.assign(path)
      .append({'\0', static_cast<char>(mode >> 8U), static_cast<char>(mode)})
      .append(id);
  for (const std::size_t zone : zones) {
    if (m_hashers[zone]) {
      m_hashers[zone]->add_bytes(m_record);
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
