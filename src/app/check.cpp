#include "ci_driver/app/check.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "ci_driver/facts/gather.hpp"
#include "ci_driver/matrix/load.hpp"
#include "ci_driver/plan/learnt_inputs.hpp"

namespace ci_driver::app {
namespace {

void warn_of_caches_over_sources(const matrix::Matrix& matrix, const fs::path& workspace,
                                 Diagnostics& diagnostics) {
  Strings seen;
  for (const auto& job : matrix.jobs) {
    if (!job->is_cache() || has(seen, job->cache().path.value)) {
      continue;
    }
    const auto& [path, span] = job->cache().path;
    seen.push_back(path);
    if (const auto files = facts::committed_files(workspace, {Pattern::exact(path, true)});
        !files.empty()) {
      diagnostics.warning(
          span, fmt::format("{} is committed, and this cache would replace it", *files.begin()),
          "give the cache a folder of its own");
    }
  }
}

void warn_of_folders_over_sources(const matrix::Matrix& matrix, const fs::path& workspace,
                                  Diagnostics& diagnostics) {
  for (const matrix::Folder& folder : matrix.folders) {
    if (!folder.path) {
      continue;
    }
    const auto& [path, span] = *folder.path;
    if (const auto files = facts::committed_files(workspace, {Pattern::exact(path, true)});
        !files.empty()) {
      diagnostics.warning(
          span, fmt::format("{} is committed, so this folder cannot appear here", *files.begin()),
          "give the folder a path of its own");
    }
  }
}

/// Tells what of a cell's learnt inputs the work tree's matrix does not declare.
class UndeclaredFinder {
public:
  explicit UndeclaredFinder(const Checkout& checkout)
      : m_checkout(checkout), m_files(facts::list_files(checkout.workspace)) {}

  [[nodiscard]] OpenedPaths of(std::size_t index) {
    const matrix::Cell& cell = m_checkout.matrix.cells[index];
    const OpenedPaths learnt = m_checkout.matrix.learnt_by(cell);
    if (learnt.empty()) {
      return {};
    }
    // What a definition names depends on the tier. Most rests on the earliest one.
    const std::vector<Tier>& tiers = cell.job->when;
    return undeclared_part(learnt,
                           input_sets_in(tiers.empty() ? Tier::presubmit : std::ranges::min(tiers)),
                           index, m_files);
  }

private:
  plan::InputSets& input_sets_in(Tier tier) {
    auto snapshot = m_snapshots.find(tier);
    if (snapshot == m_snapshots.end()) {
      const facts::Sources sources{m_checkout.workspace, m_checkout.matrix_file};
      snapshot =
          m_snapshots.emplace(tier, facts::take_snapshot(m_checkout.matrix, tier, sources)).first;
    }
    return snapshot->second.input_sets;
  }

  const Checkout& m_checkout;
  Strings m_files;
  std::map<Tier, facts::Snapshot> m_snapshots;
};

}  // namespace

std::optional<matrix::Matrix> check_matrix(const fs::path& workspace, const std::string& name,
                                           const std::string& bytes, Diagnostics& diagnostics) {
  auto matrix = matrix::check(name, bytes, facts::list_files(workspace), diagnostics);
  if (matrix) {
    warn_of_caches_over_sources(*matrix, workspace, diagnostics);
    warn_of_folders_over_sources(*matrix, workspace, diagnostics);
  }
  return matrix;
}

std::vector<report::Undeclared> find_undeclared(const Environment& environment, Checkout checkout) {
  std::optional<LearntInputs> learnt = read_learnt_here(environment, checkout);
  if (!learnt) {
    throw InfraError("their record cannot be read");
  }
  if (learnt->empty()) {
    return {};
  }
  matrix::Matrix& matrix = checkout.matrix;
  matrix.learnt = std::move(*learnt);
  UndeclaredFinder finder(checkout);
  std::vector<std::pair<CellId, OpenedPaths>> by_cell;
  for (std::size_t i = 0; i < matrix.cells.size(); ++i) {
    if (matrix.cells[i].shard == 1) {  // A job's shards share what they learn.
      by_cell.emplace_back(matrix.cells[i].cell_id(), finder.of(i));
    }
  }
  return report::group_undeclared(plan::declarations_of(matrix, checkout.matrix_file),
                                  std::move(by_cell));
}

}  // namespace ci_driver::app
