#include "ci_driver/plan/replay.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/plan/trailers.hpp"

namespace ci_driver::plan {
namespace {

Replay::Total& total_named(std::vector<matrix::Named<Replay::Total>>& totals,
                           const std::string& name) {
  auto* found = find_named(totals, name);
  return (found ? *found : totals.emplace_back(matrix::Named<Replay::Total>{name, {}, {}})).value;
}

std::string platform_label(const matrix::Platform& platform) {
  return platform.name.empty() ? "(none)" : platform.name;
}

}  // namespace

Replay::Replay(const matrix::Matrix& matrix, std::string label,
               const std::optional<std::string>& matrix_file)
    : m_matrix(matrix),
      m_label(std::move(label)),
      m_input_sets(matrix, Tier::presubmit, matrix_file) {
  for (const auto& platform : matrix.platforms) {
    total_named(m_by_platform, platform->name);
  }
  for (const auto& job : matrix.jobs) {
    total_named(m_by_job, job->name);
  }
}

void Replay::add(const PastCommit& commit) {
  // A squashed pull request leaves its title and description as the commit's message.
  PullRequest request{.title = std::string(first_line(commit.message))};
  request.body = commit.message.substr(request.title.size());
  try {
    std::ignore = read_trailers(request.body, m_matrix);
  } catch (const UserError& error) {
    m_warnings.push_back(
        fmt::format("{:.10}: planned without its trailers: {}", commit.id, error.what()));
    request.body.clear();
  }
  const Plan plan =
      make_plan(m_matrix, {.change = commit.change, .pull_request = request, .warm_caches = true},
                m_input_sets);

  Row& row = m_rows.emplace_back(Row{commit.id, request.title, {}, {}});
  for (std::size_t i = 0; i < plan.cells.size(); ++i) {
    if (plan.cells[i].action != Action::run) {
      continue;
    }
    const matrix::Cell& cell = m_matrix.cells[i];
    row.running.push_back(cell.id);
    for (Total* total : {&row.total, &m_total, &total_named(m_by_job, cell.job->name),
                         &total_named(m_by_platform, platform_label(cell.platform()))}) {
      ++total->cells;
      total->gpu_cells += cell.platform().gpu ? 1U : 0U;
      total->cost += cell.platform().cost;
    }
  }
}

}  // namespace ci_driver::plan
