#include "ci_driver/facts/earlier_run.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/facts/earlier_plan.hpp"
#include "ci_driver/matrix/workflow_names.hpp"

namespace ci_driver::facts {
namespace {

/// The earlier runs for a pull request's head commit.
class EarlierRuns {
public:
  EarlierRuns(const matrix::Matrix& matrix, const Sources& sources, std::uint64_t own)
      : m_matrix(matrix),
        m_rest(*sources.rest),
        m_request(*sources.event.pull_request),
        m_own(own) {}

  /// The last run that started, if it came to a verdict.
  [[nodiscard]] std::optional<std::uint64_t> last() const {
    std::optional<std::uint64_t> found;
    const StringMap filter{{"event", "pull_request"}, {"head_sha", m_request.head_commit}};
    m_rest.for_each_run(workflow_file(m_matrix), filter, [&](const github::Run& run) {
      if (run.id >= m_own || run.head_repository != m_request.head_repository ||
          run.head_branch != m_request.head_branch || never_started(run)) {
        return true;
      }
      if (run.conclusion == "success" || run.conclusion == "failure") {
        found = run.id;
      }
      return false;
    });
    return found;
  }

  /// The run that did the last one's work, if that work is what `demand` calls for.
  [[nodiscard]] std::optional<std::uint64_t> last_to_meet(const std::string& demand) const {
    std::optional<std::uint64_t> run = last();
    std::optional<plan::Plan> plan = plan_of(run.value_or(0));
    if (plan && plan->repeats) {
      run = plan->repeats;
      plan = plan_of(*run);
    }
    return plan && !plan->repeats && plan->demand == demand ? run : std::nullopt;
  }

private:
  /// GitHub lets one run wait its turn, and cancels it when the next one comes.
  [[nodiscard]] bool never_started(const github::Run& run) const {
    return run.conclusion == "action_required" ||
           (run.conclusion == "cancelled" && m_rest.jobs(run.id).empty());
  }

  [[nodiscard]] std::optional<plan::Plan> plan_of(std::uint64_t run) const {
    const auto artifacts = run == 0 ? std::vector<github::Artifact>()
                                    : artifacts_of_run(m_rest, run, plan_artifact(m_matrix));
    if (artifacts.empty() || artifacts.front().is_expired) {
      return std::nullopt;
    }
    return fetch_plan(m_rest, artifacts.front());
  }

  const matrix::Matrix& m_matrix;
  const github::Rest& m_rest;
  const github::PullRequest& m_request;
  std::uint64_t m_own;
};

}  // namespace

std::string demand_of(const matrix::Matrix& matrix, const plan::Plan& draft,
                      const github::PullRequest& request) {
  Hasher hash;
  hash.add("scope", draft.scope).add("head", request.head_commit).add("base", request.base_branch);
  for (const plan::PlannedCell& cell : draft.cells) {
    hash.add("cell", cell.id).add(plan::k_actions(cell.action), cell.reason);
  }
  for (std::size_t i = 0; i < draft.cells.size(); ++i) {
    if (draft.cells[i].action == plan::Action::run && matrix.cells[i].reads().has_editable()) {
      hash.add("reads the pull request", draft.cells[i].fingerprint.value_or(""));
    }
  }
  for (const std::string& blocker : draft.blockers) {
    hash.add("blocker", blocker);
  }
  return hash.hex();
}

std::optional<std::uint64_t> find_run_to_repeat(const matrix::Matrix& matrix,
                                                const Sources& sources, const plan::Plan& draft,
                                                std::uint64_t own) {
  if (!sources.event.is_edit() || !sources.rest) {
    return std::nullopt;
  }
  const EarlierRuns runs(matrix, sources, own);
  // A closed pull request is edited and labelled too, and nothing is worth running for that.
  const bool is_closed = sources.event.pull_request->is_closed;
  try {
    if (is_closed) {
      return runs.last().value_or(0);
    }
    return sources.may_reuse ? runs.last_to_meet(draft.demand) : std::nullopt;
  } catch (const std::runtime_error& error) {
    log::warning("no earlier run's verdict is repeated: {}", error.what());
    return is_closed ? std::optional<std::uint64_t>(0) : std::nullopt;
  }
}

}  // namespace ci_driver::facts
