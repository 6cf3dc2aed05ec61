#include "present.hpp"

#include <algorithm>

namespace ci_driver::areas {
namespace {

using GroupKind = plan::FileGroup::Kind;

std::vector<Patterns> areas_and_ignore(const matrix::Matrix& matrix) {
  std::vector<Patterns> lists;
  lists.reserve(matrix.areas.size() + 1);
  for (const auto& area : matrix.areas) {
    lists.push_back(area.value.patterns);
  }
  lists.push_back(matrix.ignore.patterns);
  return lists;
}

}  // namespace

Present::Present(const matrix::Matrix& matrix, plan::InputSets& input_sets,
                 const std::vector<Evidence>& evidence)
    : m_matrix(matrix),
      m_input_sets(input_sets),
      m_cells(evidence.size()),
      m_named_by(input_sets.groups().size()),
      m_matcher(areas_and_ignore(matrix)) {
  for (std::size_t cell = 0; cell < matrix.cells.size(); ++cell) {
    const matrix::Job& definition = *matrix.cells[cell].job;
    const auto job = static_cast<std::size_t>(
        std::ranges::find(evidence, definition.name, &Evidence::job) - evidence.begin());
    m_cells[job].push_back(cell);
    for (const auto& area : definition.areas.value_or(matrix::LocatedStrings())) {
      add_unique(m_claiming, area.value);
    }
    for (const std::size_t group : input_sets.of_cell(cell)) {
      if (input_sets.groups()[group].kind == GroupKind::named) {
        m_named_by[group].insert(job);
      }
    }
  }
}

const matrix::Job& Present::definition(std::size_t job) const {
  return *m_matrix.cells[m_cells[job].front()].job;
}

bool Present::has_areas(std::size_t job) const {
  return std::ranges::any_of(
      m_cells[job], [&](std::size_t cell) { return m_matrix.cells[cell].job->areas.has_value(); });
}

JobSet Present::users_of(std::size_t cache) const {
  const auto needs_cache = [&](std::size_t cell) {
    return std::ranges::any_of(m_matrix.cells[cell].needs(),
                               [&](std::size_t need) { return has(m_cells[cache], need); });
  };
  JobSet users;
  for (std::size_t job = 0; job < m_cells.size(); ++job) {
    if (job != cache && std::ranges::any_of(m_cells[job], needs_cache)) {
      users.merge(definition(job).is_cache() ? users_of(job) : JobSet{job});
    }
  }
  return users;
}

std::vector<double> Present::costs() const {
  std::vector<double> costs;
  for (const std::vector<std::size_t>& cells : m_cells) {
    double& cost = costs.emplace_back();
    for (const std::size_t cell : cells) {
      cost += m_matrix.cells[cell].platform().cost;
    }
  }
  return costs;
}

bool Present::reads(std::size_t job, std::string_view file) {
  const plan::GroupIds& groups = m_input_sets.locate(file, false);
  return std::ranges::all_of(m_cells[job], [&](std::size_t cell) {
    return std::ranges::find_first_of(groups, m_input_sets.of_cell(cell)) != groups.end();
  });
}

bool Present::may_read(std::size_t job, std::string_view path, bool is_folder) {
  const PathMatcher::Below lists = lists_at(path, is_folder);
  const auto reaches = [&](const matrix::LocatedString& area) {
    return has(lists.some, static_cast<std::size_t>(find_named(m_matrix.areas, area.value) -
                                                    m_matrix.areas.data()));
  };
  return !settles(lists.all) || std::ranges::any_of(m_cells[job], [&](std::size_t cell) {
    const auto& areas = m_matrix.cells[cell].job->areas;
    return !areas || std::ranges::any_of(*areas, reaches);
  });
}

bool Present::may_be_unclaimed(const Region& region) {
  return region.kind == Region::Kind::all_root_files ||
         !settles(lists_at(region.path, region.kind != Region::Kind::root_file).all);
}

bool Present::is_ignored(std::string_view path, bool is_folder) {
  return has(lists_at(path, is_folder).all, m_matrix.areas.size());
}

Present::Uses Present::uses_of(std::string_view file, bool is_submodule) {
  Uses uses;
  for (const std::size_t group : m_input_sets.locate(file, is_submodule)) {
    const GroupKind kind = m_input_sets.groups()[group].kind;
    uses.is_needed |= kind == GroupKind::own || kind == GroupKind::any_rule ||
                      kind == GroupKind::key || kind == GroupKind::named;
    uses.named_by.insert(m_named_by[group].begin(), m_named_by[group].end());
  }
  return uses;
}

PathMatcher::Below Present::lists_at(std::string_view path, bool is_folder) {
  if (is_folder) {
    return m_matcher.below(path);
  }
  const PathMatcher::Lists& lists = m_matcher.lists_of(m_matcher.classify(path));
  return {lists, lists};
}

/// Whether one of the lists keeps its files from counting for every job.
bool Present::settles(const PathMatcher::Lists& lists) const {
  return std::ranges::any_of(lists, [&](std::size_t list) {
    return list == m_matrix.areas.size() || has(m_claiming, m_matrix.areas[list].name);
  });
}

}  // namespace ci_driver::areas
