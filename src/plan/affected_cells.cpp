#include "affected_cells.hpp"

#include <fmt/core.h>

namespace ci_driver::plan {
namespace {

std::string explain(const FileGroup& group, const std::string& path) {
  switch (group.kind) {
    case FileGroup::Kind::area: return fmt::format("{} is in area {}", path, group.name);
    case FileGroup::Kind::rule:
      return fmt::format("{} is in the paths of rule '{}'", path, group.name);
    case FileGroup::Kind::key: return fmt::format("{} is in its key", path);
    case FileGroup::Kind::named: return fmt::format("{} is named by its definition", path);
    case FileGroup::Kind::unclaimed: return fmt::format("{} is in no job's areas", path);
    default: return fmt::format("{} changed, and the job has no areas", path);
  }
}

}  // namespace

AffectedCells::AffectedCells(const matrix::Matrix& matrix, const Change& change,
                             InputSets& input_sets)
    : m_change(change), m_input_sets(input_sets), m_groups(input_sets.groups().size()) {
  if (change.paths) {
    for (const ChangedPath& changed : *change.paths) {
      for (const std::size_t group : input_sets.locate(changed.path, changed.is_submodule)) {
        if (m_groups[group].count++ == 0) {
          m_groups[group].first = &changed.path;
        }
      }
    }
  }
  for (const matrix::Cell& cell : matrix.cells) {
    std::optional<std::string> why = directly(m_cells.size());
    const std::vector<std::size_t> needs = cell.needs();
    const auto need =
        std::ranges::find_if(needs, [&](std::size_t index) { return alters_inputs(index); });
    if (!why && need != needs.end()) {
      why = fmt::format("it needs {}, which the change touches", matrix.cells[*need].id);
    }
    m_altered.push_back(why.has_value());
    if (const std::string* own = in_group(input_sets.own_group())) {
      why = fmt::format("{} changed, which defines every cell", *own);
    }
    m_cells.push_back(std::move(why));
  }
}

std::optional<std::string> AffectedCells::directly(std::size_t cell) const {
  if (!m_change.paths) {
    return "the change is unknown";
  }
  for (const std::size_t group : m_input_sets.of_cell(cell)) {
    if (const auto& [first, count] = m_groups[group]; first) {
      return explain(m_input_sets.groups()[group], *first) +
             (count > 1 ? fmt::format(" (and {} more)", count - 1) : "");
    }
  }
  // Like an untracked file, it is in no commit to compare it with.
  if (const std::string* path = m_input_sets.first_ignored(cell)) {
    return fmt::format("it reads {}, which git ignores", *path);
  }
  return std::nullopt;
}

std::string AffectedCells::why_unaffected(const matrix::Cell& cell) const {
  if (m_change.paths->empty()) {
    return "nothing changed";
  }
  const auto anything =
      std::ranges::find(m_input_sets.groups(), FileGroup::Kind::anything, &FileGroup::kind);
  if (!in_group(static_cast<std::size_t>(anything - m_input_sets.groups().begin()))) {
    return "only ignored files changed";
  }
  const Strings areas = values_of(cell.job->areas.value_or(matrix::LocatedStrings()));
  if (areas.empty()) {
    return "nothing that it reads changed";
  }
  return fmt::format("nothing changed in area{} {}", areas.size() > 1 ? "s" : "",
                     join(areas, ", "));
}

}  // namespace ci_driver::plan
