#include "ci_driver/plan/reads.hpp"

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

void sort_unique(Zones& zones) {
  std::ranges::sort(zones);
  zones.erase(std::ranges::unique(zones).begin(), zones.end());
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
  matrix::NamedByScript scripts;
  for (const matrix::Cell& cell : matrix.cells) {
    m_cell_zones.push_back(add_cell(matrix, cell, named_files(matrix, cell, tier, scripts)));
  }
  m_patterns.push_back(matrix.ignore.patterns);
  m_matcher.emplace(m_patterns);
}

std::size_t Reads::add_zone(Zone::Kind kind, std::string name, const Patterns& patterns) {
  m_zones.push_back({kind, std::move(name)});
  m_patterns.push_back(patterns);
  return m_zones.size() - 1;
}

Zones Reads::add_cell(const matrix::Matrix& matrix, const matrix::Cell& cell,
                      const matrix::NamedFiles& named) {
  const matrix::Job& job = *cell.job;
  m_ignored_zones.push_back(add_zone(Zone::Kind::named, ""));
  Zones zones;
  if (job.cache) {
    zones = add_key(matrix, cell);
    add_named_by_cache(job, named, zones);
    zones.push_back(m_ignored_zones.back());
    return zones;
  }
  for (const matrix::Word& area : job.areas.value_or(matrix::Words())) {
    zones.push_back(m_area[static_cast<std::size_t>(find_named(matrix.areas, area.value) -
                                                    matrix.areas.data())]);
    add_unique(m_claimed, zones.back());
  }
  add_named_by_job(named, zones);
  zones.push_back(m_ignored_zones.back());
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

/// These zones, in this order, are in the key of every cache that is stored anywhere.
Zones Reads::add_key(const matrix::Matrix& matrix, const matrix::Cell& cell) {
  const Patterns& key = cell.job->cache->key.patterns;
  Zones zones{add_zone(Zone::Kind::key, cell.job->name, key), add_zone(Zone::Kind::key, "")};
  for (const Pattern& pattern : key) {
    m_key_files.push_back(matrix::path_from_root("./" + pattern.text()));
  }
  for (const std::string& name : cell.wheels) {
    const matrix::Wheels& wheels = *find_named(matrix.wheels, name);
    for (const matrix::Word& file : wheels.requirements.value_or(matrix::Words())) {
      m_names.add(matrix::path_from_root(file.value), NameTable::Reach::file, zones[1]);
    }
    if (wheels.dir) {
      zones.push_back(add_zone(Zone::Kind::key, "",
                               {Pattern::exact(matrix::path_from_root(*wheels.dir), true)}));
    }
  }
  return zones;
}

void Reads::add_named_by_cache(const matrix::Job& cache, const matrix::NamedFiles& named,
                               Zones& zones) {
  Zones less = zones;
  less.push_back(add_zone(Zone::Kind::named, "", {Pattern::exact(cache.cache->path.value, true)}));
  zones.push_back(add_zone(Zone::Kind::named, ""));
  m_zones.back().less = less;
  add_names(named, zones.back());
  std::ranges::copy(zones_of_patterns(named, less), std::back_inserter(zones));
}

void Reads::add_named_by_job(const matrix::NamedFiles& named, Zones& zones) {
  for (const std::string& path : named.files) {
    zones.push_back(zone_of_path(path, NameTable::Reach::file));
  }
  for (const std::string& path : named.paths) {
    zones.push_back(zone_of_path(path, NameTable::Reach::file_or_folder));
  }
  for (const std::string& path : named.requirements) {
    const auto [shared, is_new] =
        m_shared_zones.try_emplace("requirements " + path, m_zones.size());
    if (is_new) {
      add_names({{}, {}, {path}, {}, {}}, add_zone(Zone::Kind::named, path));
    }
    zones.push_back(shared->second);
  }
  std::ranges::copy(zones_of_patterns(named, {}), std::back_inserter(zones));
}

void Reads::add_names(const matrix::NamedFiles& named, std::size_t zone) {
  for (const std::string& path : named.files) {
    m_names.add(path, NameTable::Reach::file, zone);
  }
  for (const std::string& path : named.paths) {
    m_names.add(path, NameTable::Reach::file_or_folder, zone);
  }
  for (const std::string& path : named.requirements) {
    m_names.add(path, NameTable::Reach::file, zone);
    m_requirements.emplace(path, zone);
  }
}

std::size_t Reads::zone_of_path(const std::string& path, NameTable::Reach reach) {
  const auto [shared, is_new] = m_shared_zones.try_emplace(
      (reach == NameTable::Reach::file ? "file " : "path ") + path, m_zones.size());
  if (is_new) {
    m_names.add(path, reach, add_zone(Zone::Kind::named, path));
  }
  return shared->second;
}

Zones Reads::zones_of_patterns(const matrix::NamedFiles& named, const Zones& less) {
  Zones zones;
  const auto add = [&](const Patterns& patterns, const Patterns& search) {
    const std::string name = describe(patterns);
    // A zone that leaves out one cache's key is that cache's alone.
    const auto [shared, is_new] = m_shared_zones.try_emplace(
        std::to_string(less.empty() ? 0 : less.front()) + " " + name, m_zones.size());
    if (is_new) {
      add_zone(Zone::Kind::named, name, patterns);
      m_zones.back().less = less;
    }
    if (!search.empty()) {
      m_searches.emplace(shared->second, search);
    }
    zones.push_back(shared->second);
  };
  for (const Patterns& patterns : named.patterns) {
    add(patterns, patterns);
  }
  for (const std::string& glob : named.globs) {
    // With `**` it stands for whole folders, where what git ignores does not count.
    const Pattern pattern = Pattern::parse(glob);
    add({pattern, Pattern::parse(glob + "/")},
        contains(glob, "**") ? Patterns() : Patterns{pattern});
  }
  return zones;
}

void Reads::follow_requirements(const FileReader& read) {
  std::vector pending(m_requirements.begin(), m_requirements.end());
  while (!pending.empty()) {
    const auto [path, zone] = std::move(pending.back());
    pending.pop_back();
    const auto bytes = read(path);
    if (!bytes) {
      m_links.add_unreadable(path);
      continue;
    }
    const matrix::NamedFiles named = matrix::named_by_requirements(path, *bytes);
    for (const std::string& included : named.requirements) {
      if (!m_requirements.contains({included, zone})) {
        pending.emplace_back(included, zone);
      }
    }
    add_names(named, zone);
  }
}

void Reads::add_submodule(std::string_view path) {
  const Zones& zones = locate(path, true);
  m_with_submodules.insert(zones.begin(), zones.end());
}

bool Reads::reads_submodule(std::size_t cell) const {
  return std::ranges::any_of(of_cell(cell),
                             [&](std::size_t zone) { return m_with_submodules.contains(zone); });
}

const std::string* Reads::first_ignored(std::size_t cell) const {
  const auto found = m_ignored.find(cell);
  return found == m_ignored.end() ? nullptr : &found->second;
}

std::map<std::string, Zones> Reads::single_files() {
  std::map<std::string, Zones> files = m_names.paths();
  for (const std::string& path : m_key_files) {
    std::ranges::copy_if(locate_without_links(path, false), std::back_inserter(files[path]),
                         [&](std::size_t zone) { return m_zones[zone].kind == Zone::Kind::key; });
  }
  for (const std::string& target : m_links.targets()) {
    for (const std::string& alias : m_links.aliases(target, false).value_or(Strings())) {
      std::ranges::copy(locate_without_links(alias, false), std::back_inserter(files[target]));
    }
  }
  return files;
}

/// The two lists differ for a submodule, which counts wherever one of its files could, and is
/// ignored or claimed only if all of them would be.
Zones Reads::zones_for(const PathMatcher::Lists& may_hold,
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

const Zones& Reads::locate_without_links(std::string_view path, bool is_submodule) {
  m_located.clear();
  m_names.find(path, m_located);
  const auto with_named = [&](const Zones& matched) -> const Zones& {
    m_located.insert(m_located.end(), matched.begin(), matched.end());
    sort_unique(m_located);
    return m_located;
  };
  if (is_submodule) {
    const PathMatcher::Below below = m_matcher->below_submodule(path);
    return with_named(zones_for(below.some, below.all));
  }
  const std::size_t path_class = m_matcher->classify(path);
  m_by_class.resize(std::max(m_by_class.size(), path_class + 1));
  std::optional<Zones>& zones = m_by_class[path_class];
  if (!zones) {
    zones = zones_for(m_matcher->lists_of(path_class), m_matcher->lists_of(path_class));
  }
  return m_located.empty() ? *zones : with_named(*zones);
}

const Zones& Reads::locate(std::string_view path, bool is_submodule) {
  if (m_links.empty()) {
    return locate_without_links(path, is_submodule);
  }
  Zones zones = locate_without_links(path, is_submodule);
  if (const auto aliases = m_links.aliases(path, is_submodule)) {
    for (const std::string& alias : *aliases) {
      std::ranges::copy(locate_without_links(alias, is_submodule), std::back_inserter(zones));
    }
  } else {
    for (const Zones& read : m_cell_zones) {
      zones.insert(zones.end(), read.begin(), read.end());
    }
  }
  sort_unique(zones);
  return m_located = std::move(zones);
}

}  // namespace ci_driver::plan
