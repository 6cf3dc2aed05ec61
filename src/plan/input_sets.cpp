#include "ci_driver/plan/input_sets.hpp"

#include <tuple>

#include "ci_driver/matrix/selector.hpp"
#include "ci_driver/plan/declarations.hpp"

namespace ci_driver::plan {
namespace {

Patterns own_files(const matrix::Matrix& matrix, const std::optional<std::string>& matrix_file) {
  Patterns files;
  for (const std::string& path : own_files_of(matrix, matrix_file)) {
    files.push_back(Pattern::exact(path));
  }
  return files;
}

std::string describe(const Patterns& patterns) {
  Strings texts;
  std::ranges::transform(patterns, std::back_inserter(texts), &Pattern::text);
  return join(texts, "\n");
}

void sort_unique(GroupIds& groups) {
  std::ranges::sort(groups);
  groups.erase(std::ranges::unique(groups).begin(), groups.end());
}

}  // namespace

InputSets::InputSets(const matrix::Matrix& matrix, Tier tier,
                     const std::optional<std::string>& matrix_file,
                     std::optional<std::size_t> only_cell)
    : m_tier(tier),
      m_matrix_file(matrix_file),
      m_own(add_group(FileGroup::Kind::own, "", own_files(matrix, matrix_file))),
      m_unclaimed(add_group(FileGroup::Kind::unclaimed, "")),
      m_anything(add_group(FileGroup::Kind::anything, "")) {
  for (const auto& area : matrix.areas) {
    m_any_area.push_back(add_group(FileGroup::Kind::any_area, area.name, area.value.patterns));
    m_area.push_back(add_group(FileGroup::Kind::area, area.name, area.value.patterns));
  }
  for (const matrix::Rule& rule : matrix.rules) {
    const Patterns paths = rule.paths ? rule.paths->patterns : Patterns();
    m_any_rule.push_back(add_group(FileGroup::Kind::any_rule, rule.name, paths));
    m_rule.push_back(add_group(FileGroup::Kind::rule, rule.name, paths));
  }
  matrix::NamedByScript scripts;
  for (const matrix::Cell& cell : matrix.cells) {
    const bool is_wanted = !only_cell || *only_cell == m_cell_groups.size();
    m_cell_groups.push_back(add_cell(
        matrix, cell, is_wanted ? named_files(matrix, cell, tier, scripts) : matrix::NamedFiles()));
  }
  add_declarations(matrix);
  if (!only_cell && !matrix.learnt.empty()) {
    add_learnt(matrix);
  }
  m_patterns.push_back(matrix.ignore.patterns);
  m_matcher.emplace(m_patterns);
}

std::size_t InputSets::add_group(FileGroup::Kind kind, std::string name, const Patterns& patterns) {
  m_groups.push_back({kind, std::move(name)});
  m_patterns.push_back(patterns);
  return m_groups.size() - 1;
}

GroupIds InputSets::add_cell(const matrix::Matrix& matrix, const matrix::Cell& cell,
                             const matrix::NamedFiles& named) {
  const matrix::Job& job = *cell.job;
  m_ignored_groups.push_back(add_group(FileGroup::Kind::named, ""));
  GroupIds groups;
  if (job.is_cache()) {
    groups = add_key(matrix, cell);
    add_named_by_cache(job, named, groups);
    groups.push_back(m_ignored_groups.back());
    return groups;
  }
  for (const matrix::LocatedString& area : job.areas.value_or(matrix::LocatedStrings())) {
    groups.push_back(m_area[static_cast<std::size_t>(find_named(matrix.areas, area.value) -
                                                     matrix.areas.data())]);
    add_unique(m_claimed, groups.back());
  }
  add_named_by_job(named, groups);
  groups.push_back(m_ignored_groups.back());
  for (std::size_t i = 0; i < matrix.rules.size(); ++i) {
    const matrix::Rule& rule = matrix.rules[i];
    if (rule.paths && std::ranges::any_of(rule.add, [&](const matrix::LocatedString& selector) {
          return matrix::selects(selector.value, cell);
        })) {
      groups.push_back(m_rule[i]);
    }
  }
  groups.push_back(job.areas ? m_unclaimed : m_anything);
  return groups;
}

/// These groups, in this order, are in the key of every cache that is stored anywhere.
GroupIds InputSets::add_key(const matrix::Matrix& matrix, const matrix::Cell& cell) {
  const Patterns& key = cell.job->cache().key.patterns;
  GroupIds groups{add_group(FileGroup::Kind::key, cell.job->name, key),
                  add_group(FileGroup::Kind::key, "")};
  for (const Pattern& pattern : key) {
    m_key_files.push_back(matrix::path_from_root("./" + pattern.text()));
  }
  for (const matrix::Wheels& wheels : matrix.wheels_of(cell)) {
    for (const matrix::LocatedString& file :
         wheels.requirements.value_or(matrix::LocatedStrings())) {
      m_names.add(matrix::path_from_root(file.value), NameTable::Reach::file, groups[1]);
    }
    if (wheels.dir) {
      groups.push_back(add_group(FileGroup::Kind::key, "",
                                 {Pattern::exact(matrix::path_from_root(*wheels.dir), true)}));
    }
  }
  return groups;
}

void InputSets::add_named_by_cache(const matrix::Job& cache, const matrix::NamedFiles& named,
                                   GroupIds& groups) {
  GroupIds less = groups;
  less.push_back(
      add_group(FileGroup::Kind::named, "", {Pattern::exact(cache.cache().path.value, true)}));
  groups.push_back(add_group(FileGroup::Kind::named, ""));
  m_groups.back().less = less;
  add_names(named, groups.back());
  std::ranges::copy(groups_of_patterns(named, less), std::back_inserter(groups));
}

void InputSets::add_named_by_job(const matrix::NamedFiles& named, GroupIds& groups) {
  for (const std::string& path : named.files) {
    groups.push_back(group_of_path(path, NameTable::Reach::file));
  }
  for (const std::string& path : named.paths) {
    groups.push_back(group_of_path(path, NameTable::Reach::file_or_folder));
  }
  for (const std::string& path : named.requirements) {
    const auto [shared, is_new] =
        m_shared_groups.try_emplace("requirements " + path, m_groups.size());
    if (is_new) {
      add_names({{}, {}, {path}, {}, {}, {}}, add_group(FileGroup::Kind::named, path));
    }
    groups.push_back(shared->second);
  }
  std::ranges::copy(groups_of_patterns(named, {}), std::back_inserter(groups));
  // These stand for whole folders, so what git ignores is not searched.
  for (const Patterns& patterns : named.covered) {
    const std::string name = describe(patterns);
    const auto [shared, is_new] = m_shared_groups.try_emplace("covered " + name, m_groups.size());
    if (is_new) {
      add_group(FileGroup::Kind::named, name, patterns);
    }
    groups.push_back(shared->second);
  }
}

void InputSets::add_names(const matrix::NamedFiles& named, std::size_t group) {
  for (const std::string& path : named.files) {
    m_names.add(path, NameTable::Reach::file, group);
  }
  for (const std::string& path : named.paths) {
    m_names.add(path, NameTable::Reach::file_or_folder, group);
  }
  for (const std::string& path : named.requirements) {
    m_names.add(path, NameTable::Reach::file, group);
    m_requirements.emplace(path, group);
  }
}

std::size_t InputSets::group_of_path(const std::string& path, NameTable::Reach reach) {
  const auto [shared, is_new] = m_shared_groups.try_emplace(
      (reach == NameTable::Reach::file ? "file " : "path ") + path, m_groups.size());
  if (is_new) {
    m_names.add(path, reach, add_group(FileGroup::Kind::named, path));
  }
  return shared->second;
}

GroupIds InputSets::groups_of_patterns(const matrix::NamedFiles& named, const GroupIds& less) {
  GroupIds groups;
  const auto add = [&](const Patterns& patterns, const Patterns& search) {
    const std::string name = describe(patterns);
    // A group that leaves out one cache's key is that cache's alone.
    const auto [shared, is_new] = m_shared_groups.try_emplace(
        std::to_string(less.empty() ? 0 : less.front()) + " " + name, m_groups.size());
    if (is_new) {
      add_group(FileGroup::Kind::named, name, patterns);
      m_groups.back().less = less;
    }
    if (!search.empty()) {
      m_searches.emplace(shared->second, search);
    }
    groups.push_back(shared->second);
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
  return groups;
}

void InputSets::add_declarations(const matrix::Matrix& matrix) {
  std::vector<Patterns> lists;
  std::map<std::string, std::size_t> list_ids;
  for (const matrix::Cell& cell : matrix.cells) {
    Patterns exempt = cell.job->not_inputs.patterns;
    std::string name = describe(exempt);
    if (cell.job->is_cache()) {
      exempt.push_back(Pattern::exact(cell.job->cache().path.value, true));
      name += "\n\n" + cell.job->name;
    }
    const auto [list, is_new] = list_ids.try_emplace(name, lists.size());
    if (is_new) {
      lists.push_back(std::move(exempt));
    }
    m_declarations.push_back(
        {m_cell_groups[m_declarations.size()], list->second, cell.job->is_cache()});
    sort_unique(m_declarations.back().groups);
  }
  m_exempt.emplace(lists);
}

void InputSets::add_learnt(const matrix::Matrix& matrix) {
  std::vector<std::shared_ptr<const OpenedPaths>> distinct;
  std::map<std::tuple<std::size_t, GroupIds, std::size_t>, std::size_t> shared;
  for (std::size_t cell = 0; cell < matrix.cells.size(); ++cell) {
    OpenedPaths learnt = matrix.learnt_by(matrix.cells[cell]);
    if (learnt.empty()) {
      continue;
    }
    const auto same = static_cast<std::size_t>(
        std::ranges::find_if(distinct, [&](const auto& paths) { return *paths == learnt; }) -
        distinct.begin());
    if (same == distinct.size()) {
      distinct.push_back(std::make_shared<const OpenedPaths>(std::move(learnt)));
    }
    auto [declared, exempt, is_for_cache] = m_declarations[cell];
    std::erase(declared, m_ignored_groups[cell]);
    const auto [group, is_new] = shared.try_emplace({same, declared, exempt}, m_groups.size());
    if (is_new) {
      m_learnt_groups.push_back({add_group(FileGroup::Kind::learnt, ""), cell, distinct[same]});
      m_learnt_table.add(*distinct[same], group->second);
    }
    m_cell_groups[cell].push_back(group->second);
  }
}

void InputSets::follow_requirements(const FileReader& read) {
  std::vector pending(m_requirements.begin(), m_requirements.end());
  while (!pending.empty()) {
    const auto [path, group] = std::move(pending.back());
    pending.pop_back();
    const auto bytes = read(path);
    if (!bytes) {
      m_links.add_unreadable(path);
      continue;
    }
    const matrix::NamedFiles named = matrix::named_by_requirements(path, *bytes);
    for (const std::string& included : named.requirements) {
      if (!m_requirements.contains({included, group})) {
        pending.emplace_back(included, group);
      }
    }
    add_names(named, group);
  }
}

void InputSets::forget_links_and_submodules() {
  m_links = {};
  m_submodules.clear();
}

/// What was learnt does not decide how a cell is checked out.
void InputSets::add_submodule(std::string_view path) {
  Submodule submodule = describe_submodule(path);
  m_with_submodules.insert(submodule.holders.begin(), submodule.holders.end());
  m_submodules.emplace(path, std::move(submodule));
}

InputSets::Submodule InputSets::describe_submodule(std::string_view path) {
  return {locate_declared(path, true), m_exempt->below_submodule(path).all};
}

const InputSets::Submodule* InputSets::submodule_at_or_above(std::string_view path) const {
  for (std::size_t end = 0; end < path.size() && !m_submodules.empty();) {
    end = std::min(path.find('/', end + 1), path.size());
    if (const auto found = m_submodules.find(path.substr(0, end)); found != m_submodules.end()) {
      return &found->second;
    }
  }
  return nullptr;
}

bool InputSets::reads_submodule(std::size_t cell) const {
  return std::ranges::any_of(of_cell(cell),
                             [&](std::size_t group) { return m_with_submodules.contains(group); });
}

const std::string* InputSets::first_ignored(std::size_t cell) const {
  const auto found = m_ignored.find(cell);
  return found == m_ignored.end() ? nullptr : &found->second;
}

std::map<std::string, GroupIds> InputSets::single_files() {
  std::map<std::string, GroupIds> files = m_names.paths();
  for (const std::string& path : m_key_files) {
    std::ranges::copy_if(
        locate_without_links(path, false), std::back_inserter(files[path]),
        [&](std::size_t group) { return m_groups[group].kind == FileGroup::Kind::key; });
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
GroupIds InputSets::groups_for(const PathMatcher::Lists& may_hold,
                               const PathMatcher::Lists& surely_hold) const {
  const std::size_t ignore_list = m_groups.size();
  const bool is_ignored = has(surely_hold, ignore_list);
  GroupIds groups;
  std::ranges::copy_if(may_hold, std::back_inserter(groups), [&](std::size_t list) {
    return list != ignore_list && (!is_ignored || m_groups[list].kind < FileGroup::Kind::area);
  });
  if (!is_ignored) {
    groups.push_back(m_anything);
    if (std::ranges::find_first_of(surely_hold, m_claimed) == surely_hold.end()) {
      groups.push_back(m_unclaimed);
    }
  }
  return groups;
}

const GroupIds& InputSets::locate_without_links(std::string_view path, bool is_submodule) {
  m_located.clear();
  m_names.find(path, m_located);
  const auto with_named = [&](const GroupIds& matched) -> const GroupIds& {
    m_located.insert(m_located.end(), matched.begin(), matched.end());
    sort_unique(m_located);
    return m_located;
  };
  if (is_submodule) {
    const PathMatcher::Below below = m_matcher->below_submodule(path);
    return with_named(groups_for(below.some, below.all));
  }
  const std::size_t path_class = m_matcher->classify(path);
  m_by_class.resize(std::max(m_by_class.size(), path_class + 1));
  std::optional<GroupIds>& groups = m_by_class[path_class];
  if (!groups) {
    groups = groups_for(m_matcher->lists_of(path_class), m_matcher->lists_of(path_class));
  }
  return m_located.empty() ? *groups : with_named(*groups);
}

const GroupIds& InputSets::locate_declared(std::string_view path, bool is_submodule) {
  if (m_links.empty() || (!is_submodule && !m_links.may_lead_to(path))) {
    return locate_without_links(path, is_submodule);
  }
  GroupIds groups = locate_without_links(path, is_submodule);
  if (const auto aliases = m_links.aliases(path, is_submodule)) {
    for (const std::string& alias : *aliases) {
      std::ranges::copy(locate_without_links(alias, is_submodule), std::back_inserter(groups));
    }
  } else {
    for (const Declaration& declaration : m_declarations) {
      std::ranges::copy(declaration.groups, std::back_inserter(groups));
    }
  }
  sort_unique(groups);
  return m_located = std::move(groups);
}

const GroupIds& InputSets::locate(std::string_view path, bool is_submodule) {
  if (m_learnt_groups.empty()) {
    return locate_declared(path, is_submodule);
  }
  GroupIds groups = locate_declared(path, is_submodule);
  const LearntTable::Visitor add = [&](std::string_view learnt, const GroupIds& learners) {
    for (const std::size_t group : learners) {
      if (!has(groups, group) && !is_declared(learner_of(group), learnt, false) &&
          !is_declared(learner_of(group), path, is_submodule)) {
        groups.push_back(group);
      }
    }
  };
  m_learnt_table.visit_at_or_below(path, add);
  m_learnt_table.visit_above(path, add);
  if (is_submodule || m_links.may_lead_to(path)) {
    for (const std::string& alias : m_links.aliases(path, is_submodule).value_or(Strings())) {
      m_learnt_table.visit_at_or_below(alias, add);
    }
  }
  return m_located = std::move(groups);
}

GroupIds InputSets::locate_listers(std::string_view folder, std::string_view path,
                                   bool is_submodule) {
  GroupIds groups = m_learnt_table.listers_of(folder);
  std::erase_if(groups, [&](std::size_t group) {
    return is_declared(learner_of(group), path, is_submodule);
  });
  return groups;
}

std::size_t InputSets::learner_of(std::size_t group) const {
  return m_learnt_groups[group - m_learnt_groups.front().group].cell;
}

bool InputSets::covers(std::size_t group, const GroupIds& holders, bool is_submodule) const {
  const auto& [kind, name, less] = m_groups[group];
  // The matrix and its workflows count through the definitions, except where a command reads them.
  if (kind != FileGroup::Kind::named) {
    return is_submodule || !has(holders, m_own);
  }
  return std::ranges::find_first_of(holders, less) == holders.end();
}

bool InputSets::is_declared(std::size_t cell, std::string_view path, bool is_submodule) {
  const Declaration& declaration = m_declarations[cell];
  const auto is_covered = [&](const GroupIds& holders, bool as_submodule) {
    return std::ranges::any_of(holders, [&](std::size_t group) {
      return std::ranges::binary_search(declaration.groups, group) &&
             covers(group, holders, as_submodule);
    });
  };
  const auto is_whole_declared = [&](const Submodule& submodule) {
    return is_covered(submodule.holders, true) || has(submodule.exempt, declaration.exempt);
  };
  const auto is_exempt = [&] {
    return has(m_exempt->lists_of(m_exempt->classify(path)), declaration.exempt);
  };
  if (const Submodule* submodule = submodule_at_or_above(path)) {
    return is_whole_declared(*submodule) || is_exempt();
  }
  if (is_submodule) {
    return is_whole_declared(describe_submodule(path));
  }
  return is_covered(locate_without_links(path, false), false) || is_exempt() ||
         (m_links.may_lead_to(path) && is_covered(locate_declared(path, false), false));
}

}  // namespace ci_driver::plan
