#include "ci_driver/app/bisect.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "bisect_trials.hpp"
#include "ci_driver/app/history.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/progress.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/run/runner.hpp"
#include "recorded_tests.hpp"

namespace ci_driver::app {
namespace {

using analysis::Verdict;
using Commits = std::vector<git::Commit>;

/// A commit is run again when an input has been learnt, but not for ever.
constexpr std::size_t k_spare_runs = 8;

/// Neighbouring commits at which the cells have the same fingerprints.
struct Stretch {
  std::size_t first;
  CellFingerprints fingerprints;
};

/// The commits of `GOOD..BAD` along first parents, after the good one.
Commits commits_of_range(const git::Repository& repository, const std::string& range) {
  const std::size_t dots = range.find("..");
  if (dots == std::string::npos || dots == 0) {
    throw UserError("'{}' is not a range: write GOOD..BAD", printable(range));
  }
  Commits commits = repository.history(range);
  const git::Commit good = repository.commit(range.substr(0, dots)).value();
  if (commits.empty() || repository.merge_base(good.id, commits.back().id) != good.id) {
    throw UserError("in {}, the good commit must be an ancestor of the bad one", printable(range));
  }
  commits.insert(commits.begin(), good);
  return commits;
}

class Bisector {
public:
  Bisector(const Project& project, const BisectRequest& request, const BisectRunner& run,
           const git::Commit& good)
      : m_project(project),
        m_request(request),
        m_trials(project, request, run, good.id),
        m_symptom(request.run.selection.tests),
        m_repeats{request.repeats.value_or(1)} {}

  Bisection search(const git::Repository& repository, const Commits& commits) && {
    m_found.commits = commits.size() - 1;
    find_symptom(commits.back());
    m_found.candidates = search_among(commits);
    // A merge is to blame only if the branch that it brings in is good.
    while (m_found.candidates.size() == 1 && m_found.candidates.front().parents.size() == 2) {
      const Strings parents = m_found.candidates.front().parents;
      Commits branch = repository.history(parents[0] + ".." + parents[1]);
      const auto base = branch.empty() || branch.front().parents.empty()
                            ? std::nullopt
                            : repository.commit(branch.front().parents.front());
      if (!base || settle(branch.back()) != Verdict::bad) {
        break;
      }
      m_found.commits += branch.size();
      branch.insert(branch.begin(), *base);
      Commits in_branch = search_among(branch, true);
      if (in_branch.empty()) {
        break;
      }
      m_found.candidates = std::move(in_branch);
    }
    return std::move(m_found);
  }

private:
  /// Of the cells that failed at the bad commit, once those are known.
  CellFingerprints fingerprints_at(const git::Commit& commit) {
    const auto [known, is_new] = m_fingerprints.try_emplace(commit.id);
    if (is_new) {
      known->second = m_trials.fingerprints_at(commit.id);
    }
    CellFingerprints fingerprints = known->second;
    std::erase_if(fingerprints, [&](const auto& cell) {
      return !m_jobs.contains(CellId::parse(cell.first).unsharded());
    });
    return fingerprints;
  }

  /// Cells run together, so a try is good only if none of them was bad in it.
  analysis::Tally tally_of(const CellFingerprints& fingerprints, Among among = Among::all) {
    analysis::Tally all{.good = fingerprints.empty() ? 0 : SIZE_MAX,
                        .untestable = fingerprints.empty() ? SIZE_MAX : 0};
    std::size_t failures = 0;
    for (const auto& [cell, fingerprint] : fingerprints) {
      analysis::Tally own;
      for (const results::Result& result : m_trials.results_of(cell, fingerprint, among)) {
        own.add(m_symptom.judge(result));
      }
      failures += own.bad;
      all = {std::min(all.good, own.good + own.bad), std::max(all.bad, own.bad),
             std::max(all.untestable, own.untestable)};
    }
    all.good -= std::min(all.good, failures);
    return all;
  }

  void run_once(const git::Commit& commit) {
    Strings cells;
    for (const auto& [cell, fingerprint] : fingerprints_at(commit)) {
      cells.push_back(cell);
    }
    log::info("trying {:.10} {}", commit.id, printable(first_line(commit.message)));
    if (++m_runs[commit.id] > (2 * m_repeats.count) + k_spare_runs) {
      throw InfraError("the fingerprints of {:.10} change from one run to the next", commit.id);
    }
    if (CellFingerprints now = m_trials.run(commit.id, cells); now != m_fingerprints[commit.id]) {
      m_fingerprints = {{commit.id, std::move(now)}};
    }
  }

  void note(const git::Commit& commit, Verdict verdict) {
    if (!std::ranges::any_of(m_found.steps,
                             [&](const BisectStep& step) { return step.commit.id == commit.id; })) {
      m_found.steps.push_back({commit, verdict, m_runs[commit.id]});
      log::info(
          "{:.10} is {}{}", commit.id, analysis::k_verdicts(verdict),
          m_runs[commit.id] == 0 && verdict != Verdict::untestable ? ", as is known already" : "");
    }
  }

  Verdict settle(const git::Commit& commit) {
    Verdict verdict = Verdict::unknown;
    while ((verdict = m_repeats.settle(tally_of(fingerprints_at(commit)))) == Verdict::unknown) {
      run_once(commit);
    }
    note(commit, verdict);
    return verdict;
  }

  /// Takes in the results of the bad commit, and returns the jobs that fail there.
  std::set<CellId> learn_from(const git::Commit& bad) {
    std::set<CellId> failing;
    for (const auto& [cell, fingerprint] : fingerprints_at(bad)) {
      for (const results::Result& result : m_trials.results_of(cell, fingerprint)) {
        if (m_symptom.learn(result)) {
          failing.insert(result.cell_id().unsharded());
        }
      }
    }
    return failing;
  }

  /// The greatest share of its runs in which one of the failed tests, or stages, has flaked.
  double flake_rate(const git::Commit& bad) {
    Strings cells;
    for (const auto& [cell, fingerprint] : fingerprints_at(bad)) {
      cells.push_back(cell);
    }
    history::History history(history_sources(m_project));
    history.index_all();
    double rate = 0;
    for (const analysis::TestHealth& test : read_test_health(m_project, history, cells)) {
      if (test.flakes() > 0 && m_symptom.involves(test.id)) {
        const auto flakes = static_cast<double>(test.flakes());
        rate = std::max(
            rate, flakes / (flakes + static_cast<double>(test.runs.size() - test.failures()) + 1));
      }
    }
    return rate;
  }

  void choose_jobs(const git::Commit& bad) {
    const run::FitCheck why_unfit =
        run::make_fit_check(m_request.run.gpu_allocator.host, m_project.context().arch);
    std::optional<std::string> obstacle;
    for (const auto& [id, fingerprint] :
         m_fingerprints[bad.id] = m_trials.fingerprints_at(bad.id)) {
      const matrix::Cell* cell = m_project.matrix.find_cell(id);
      if (const auto why = cell ? why_unfit(*cell) : std::nullopt) {
        obstacle = fmt::format("this machine cannot run {}: {}", id, *why);
      } else {
        m_jobs.insert(CellId::parse(id).unsharded());
      }
    }
    if (m_jobs.empty()) {
      throw UserError("the bad commit cannot be tested: {}",
                      obstacle.value_or(m_trials.obstacle()));
    }
  }

  /// Finds how the bad commit fails, and how many tries it takes to be sure of a commit.
  void find_symptom(const git::Commit& bad) {
    choose_jobs(bad);
    if (learn_from(bad).empty()) {
      run_once(bad);
    }
    std::set<CellId> failing = learn_from(bad);
    if (const double rate = flake_rate(bad); rate > 0 && !m_request.repeats) {
      m_repeats.count = analysis::tries_to_rule_out(failing.empty() ? 1 - rate : rate);
      log::info("it has been flaky, so a commit is tried up to {} times", m_repeats.count);
    }
    while (failing.empty() && m_runs[bad.id] < m_repeats.count) {
      run_once(bad);
      failing = learn_from(bad);
    }
    if (failing.empty()) {
      throw UserError("{}", why_no_symptom(bad));
    }
    m_jobs = std::move(failing);
    analysis::Tally tally = tally_of(fingerprints_at(bad));
    for (; m_repeats.settle(tally) == Verdict::unknown; tally = tally_of(fingerprints_at(bad))) {
      run_once(bad);
    }
    if (tally.good > 0) {
      const double chance_of_a_pass =
          static_cast<double>(tally.good) / static_cast<double>(tally.good + tally.bad);
      m_repeats = {
          m_request.repeats.value_or(analysis::tries_to_rule_out(std::max(chance_of_a_pass, 0.5))),
          true};
      log::info("it fails only at times at the bad commit, so a good commit must pass {} times",
                m_repeats.count);
    }
    note(bad, Verdict::bad);
  }

  std::string why_no_symptom(const git::Commit& bad) {
    for (const auto& [cell, fingerprint] : fingerprints_at(bad)) {
      for (const results::Result& result : m_trials.results_of(cell, fingerprint)) {
        if (m_symptom.judge(result) == Verdict::untestable) {
          return fmt::format("at the bad commit, {} does not get as far as what is sought: {}",
                             cell, printable(result.reason));
        }
      }
    }
    return fmt::format(
        "nothing that is selected fails at the bad commit {:.10}; for a failure that comes and "
        "goes, add --repeat N",
        bad.id);
  }

  std::vector<Stretch> stretches_of(const Commits& commits) {
    ProgressBar progress("commits planned", m_project.environment.shows_progress);
    std::vector<Stretch> stretches;
    for (std::size_t i = 0; i < commits.size(); ++i) {
      progress.show(i, commits.size());
      if (CellFingerprints fingerprints = fingerprints_at(commits[i]);
          stretches.empty() || fingerprints != stretches.back().fingerprints) {
        stretches.push_back({i, std::move(fingerprints)});
      }
    }
    progress.clear();
    return stretches;
  }

  /// Whether only the history has seen it fail, and nothing bears that out.
  bool may_be_a_flake(const Stretch& stretch, bool is_next_bad) {
    const analysis::Tally all = tally_of(stretch.fingerprints);
    const bool is_borne_out =
        !m_repeats.is_intermittent && all.good == 0 && (all.bad > 1 || is_next_bad);
    return !is_borne_out && tally_of(stretch.fingerprints, Among::trials).bad == 0;
  }

  void try_again(const git::Commit& commit) {
    const analysis::Tally tried = tally_of(fingerprints_at(commit), Among::trials);
    if (tried.good + tried.untestable >= m_repeats.count) {
      throw UserError(
          "the history has a failure at {:.10} that does not come again; for one that comes and "
          "goes add --repeat N, or else --fresh",
          commit.id);
    }
    run_once(commit);
  }

  /// The first of `commits` should be good, and the last is bad. In a merged branch, there are no
  /// candidates if the first turns out not to be good.
  Commits search_among(const Commits& commits, bool is_merged_branch = false) {
    while (true) {
      const std::vector<Stretch> stretches = stretches_of(commits);
      std::vector<Verdict> verdicts;
      std::ranges::transform(stretches, std::back_inserter(verdicts), [&](const Stretch& stretch) {
        return m_repeats.settle(tally_of(stretch.fingerprints));
      });
      const auto [good, bad, next] = analysis::narrow_down(verdicts);
      if (next && stretches.size() > 1) {
        std::ignore = settle(commits[stretches[*next].first]);
        continue;
      }
      const bool is_next_bad = bad + 1 < verdicts.size() && verdicts[bad + 1] == Verdict::bad;
      if (stretches.size() > 1 && may_be_a_flake(stretches[bad], is_next_bad)) {
        try_again(commits[stretches[bad].first]);
        continue;
      }
      if (stretches.size() > 1 && verdicts[good] == Verdict::good) {
        note(commits[stretches[good].first], Verdict::good);
        note(commits[stretches[bad].first], Verdict::bad);
        Commits candidates;
        for (std::size_t i = good + 1; i <= bad; ++i) {
          // Without fingerprints, nothing says that a stretch's commits are alike.
          const std::size_t end = i < bad && stretches[i].fingerprints.empty()
                                      ? stretches[i + 1].first
                                      : stretches[i].first + 1;
          candidates.insert(candidates.end(),
                            commits.begin() + static_cast<std::ptrdiff_t>(stretches[i].first),
                            commits.begin() + static_cast<std::ptrdiff_t>(end));
        }
        return candidates;
      }
      if (is_merged_branch) {
        return {};
      }
      if (stretches.size() == 1) {
        throw UserError(
            "no commit in the range changes what it reads, so the failure comes from elsewhere");
      }
      throw UserError("the good commit {:.10} {}; if that has changed, add --fresh",
                      commits.front().id,
                      verdicts[good] == Verdict::untestable ? "cannot be tested" : "fails too");
    }
  }

  const Project& m_project;
  const BisectRequest& m_request;
  BisectTrials m_trials;
  analysis::Symptom m_symptom;
  analysis::Repeats m_repeats;
  std::set<CellId> m_jobs;  ///< The cells that are tried, without their shards.
  std::map<std::string, CellFingerprints> m_fingerprints;  ///< By commit.
  std::map<std::string, std::size_t> m_runs;
  Bisection m_found;
};

}  // namespace

Bisection bisect(const Project& project, BisectRequest request, const BisectRunner& run) {
  if (project.context().is_workflow_step) {
    throw UserError(
        "`bisect` runs as a local call; in a workflow, start it with `env -u GITHUB_ACTIONS`");
  }
  const auto repository = git::Repository::open(project.workspace);
  if (!repository) {
    throw UserError("{} is in no git repository", project.workspace.string());
  }
  Commits commits = commits_of_range(*repository, request.range);
  // A slowdown in the range may have become the level since, and would then pass.
  const auto ancestry = repository->ancestry(commits.front().id);
  request.run.counts_for_levels = [&](const std::string& commit) {
    return ancestry.contains(commit);
  };
  history::History(history_sources(project)).update();
  process::catch_signals();
  return Bisector(project, request, run, commits.front()).search(*repository, commits);
}

}  // namespace ci_driver::app
