#include "ci_driver/app/need_passes.hpp"

#include "ci_driver/cutoff/cell_key.hpp"

namespace ci_driver::app {

const results::ResultFolder* NeedPasses::pass_of(std::size_t need) {
  const std::scoped_lock lock(m_mutex);
  if (const auto known = m_passes.find(need); known != m_passes.end()) {
    return &known->second;
  }
  const plan::PlannedCell& planned = m_plan.cells[need];
  std::optional<results::ResultFolder> pass = m_find(need);
  if (!pass && planned.cached_pass && planned.fingerprint) {
    const TemporaryFolder& downloads = m_downloads ? *m_downloads : m_downloads.emplace();
    pass = m_project.past.passes.fetch_result(
        {planned.id, *planned.fingerprint}, *planned.cached_pass, downloads / std::to_string(need));
  }
  return pass ? &m_passes.emplace(need, std::move(*pass)).first->second : nullptr;
}

std::optional<std::string> NeedPasses::key_of(std::size_t cell) {
  const matrix::Matrix& matrix = m_project.matrix;
  if (!m_plan.cells[cell].is_recordable || !cutoff::has_second_key(matrix, matrix.cells[cell])) {
    return std::nullopt;
  }
  return cutoff::cell_key(m_plan, m_plan.cells[cell], [&](const plan::PlannedCell& need) {
    const auto* pass = pass_of(static_cast<std::size_t>(&need - m_plan.cells.data()));
    return pass ? &pass->result : nullptr;
  });
}

StringMap NeedPasses::digests_for(std::size_t cell) {
  StringMap digests;
  for (const std::size_t need : m_project.matrix.cells[cell].needs()) {
    if (const auto* pass = m_plan.cells[need].gives_outputs ? pass_of(need) : nullptr) {
      digests[m_plan.cells[need].id] = pass->result.outputs_digest;
    }
  }
  return digests;
}

}  // namespace ci_driver::app
