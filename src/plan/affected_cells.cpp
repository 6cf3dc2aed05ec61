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
    case FileGroup::Kind::learnt:
      return fmt::format("{} changed, which it opened in an earlier run", path);
    case FileGroup::Kind::unclaimed: return fmt::format("{} is in no job's areas", path);
    default: return fmt::format("{} changed, and the job has no areas", path);
  }
}

/// The base branch was tested with the defaults, so another value is a change too.
std::optional<std::string> by_parameter(const matrix::Matrix& matrix, const matrix::Cell& cell) {
  for (const matrix::Param& param : matrix.params) {
    if (matrix.trigger && matrix.trigger->params.contains(param.name) &&
        cell.reads().has({"params", param.name})) {
      return fmt::format("it reads the parameter {}, which is not at its default", param.name);
    }
  }
  return std::nullopt;
}

std::string_view how_listing_changed(ChangedPath::Kind kind) {
  switch (kind) {
    case ChangedPath::Kind::added: return "was added to";
    case ChangedPath::Kind::removed: return "was removed from";
    default: return "may have been added to or removed from";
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
      if (changed.kind != ChangedPath::Kind::edited && input_sets.has_listed_folders()) {
        find_listers(changed);
      }
    }
  }
  for (const matrix::Cell& cell : matrix.cells) {
    std::optional<std::string> why = directly(m_cells.size());
    if (!why) {
      why = by_parameter(matrix, cell);
    }
    const std::vector<std::size_t> needs = cell.needs();
    const auto need =
        std::ranges::find_if(needs, [&](std::size_t index) { return alters_inputs(index); });
    if (!why && need != needs.end()) {
      why = fmt::format("it needs {}, which the change touches", matrix.cells[*need].id);
    }
    if (!why && matrix.is_learnt_unknown && !cell.job->is_workflow_call()) {
      why = by_any_non_input(m_cells.size());
    }
    m_altered.push_back(why.has_value());
    if (const std::string* own = in_group(input_sets.own_group())) {
      why = fmt::format("{} changed, which defines every cell", *own);
    }
    m_cells.push_back(std::move(why));
  }
}

/// A new file is a new name in its folder. If that is new too, it is one in the folder above.
void AffectedCells::find_listers(const ChangedPath& changed) {
  const auto& folders = m_change.added_or_removed_folders;
  for (std::string_view entry = changed.path; !entry.empty();) {
    const std::string_view folder = entry.substr(0, has(entry, '/') ? entry.rfind('/') : 0);
    for (const std::size_t group :
         m_input_sets.locate_listers(folder, changed.path, changed.is_submodule)) {
      if (!m_listed.contains(group)) {
        m_listed[group] = fmt::format("{} {} {}, which it listed in an earlier run", entry,
                                      how_listing_changed(changed.kind),
                                      folder.empty() ? "the root folder" : folder);
      }
    }
    entry = !folders || folders->contains(folder) ? folder : "";
  }
}

std::optional<std::string> AffectedCells::by_any_non_input(std::size_t cell) {
  for (const ChangedPath& changed : m_change.paths.value()) {
    if (!m_input_sets.is_declared(cell, changed.path, changed.is_submodule)) {
      return fmt::format("{} changed, and the record of what it opens could not be read",
                         changed.path);
    }
  }
  return std::nullopt;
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
    if (const auto listed = m_listed.find(group); listed != m_listed.end()) {
      return listed->second;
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
