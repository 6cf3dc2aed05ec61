#include "touches.hpp"

#include <fmt/core.h>

namespace ci_driver::plan {
namespace {

std::string explain(const Zone& zone, const std::string& path) {
  switch (zone.kind) {
    case Zone::Kind::area: return fmt::format("{} is in area {}", path, zone.name);
    case Zone::Kind::rule: return fmt::format("{} is in the paths of rule '{}'", path, zone.name);
    case Zone::Kind::key: return fmt::format("{} is in its key", path);
    case Zone::Kind::named: return fmt::format("{} is named by its definition", path);
    case Zone::Kind::unclaimed: return fmt::format("{} is in no job's areas", path);
    default: return fmt::format("{} changed, and the job has no areas", path);
  }
}

}  // namespace

Touches::Touches(const matrix::Matrix& matrix, const Change& change, Reads& reads)
    : m_change(change), m_reads(reads), m_zones(reads.zones().size()) {
  if (change.paths) {
    for (const ChangedPath& changed : *change.paths) {
      for (const std::size_t zone : reads.locate(changed.path, changed.is_submodule)) {
        if (m_zones[zone].count++ == 0) {
          m_zones[zone].first = &changed.path;
        }
      }
    }
  }
  for (const matrix::Cell& cell : matrix.cells) {
    std::optional<std::string> why = directly(m_cells.size());
    const auto need =
        std::ranges::find_if(cell.needs, [&](std::size_t index) { return alters_inputs(index); });
    if (!why && need != cell.needs.end()) {
      why = fmt::format("it needs {}, which the change touches", matrix.cells[*need].id);
    }
    m_altered.push_back(why.has_value());
    if (const std::string* own = in_zone(reads.own_zone())) {
      why = fmt::format("{} changed, which defines every cell", *own);
    }
    m_cells.push_back(std::move(why));
  }
}

std::optional<std::string> Touches::directly(std::size_t cell) const {
  if (!m_change.paths) {
    return "the change is unknown";
  }
  for (const std::size_t zone : m_reads.of_cell(cell)) {
    if (const auto& [first, count] = m_zones[zone]; first) {
      return explain(m_reads.zones()[zone], *first) +
             (count > 1 ? fmt::format(" (and {} more)", count - 1) : "");
    }
  }
  // Like an untracked file, it is in no commit to compare it with.
  if (const std::string* path = m_reads.first_ignored(cell)) {
    return fmt::format("it reads {}, which git ignores", *path);
  }
  return std::nullopt;
}

std::string Touches::why_untouched(const matrix::Cell& cell) const {
  if (m_change.paths->empty()) {
    return "nothing changed";
  }
  const auto anything = std::ranges::find(m_reads.zones(), Zone::Kind::anything, &Zone::kind);
  if (!in_zone(static_cast<std::size_t>(anything - m_reads.zones().begin()))) {
    return "only ignored files changed";
  }
  const Strings areas = values_of(cell.job->areas.value_or(matrix::Words()));
  if (areas.empty()) {
    return "nothing that it reads changed";
  }
  return fmt::format("nothing changed in area{} {}", areas.size() > 1 ? "s" : "",
                     join(areas, ", "));
}

}  // namespace ci_driver::plan
