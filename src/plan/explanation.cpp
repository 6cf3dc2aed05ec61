#include "ci_driver/plan/explanation.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

namespace ci_driver::plan {
namespace {

std::string name_difference(const Difference& difference) {
  switch (difference.part) {
    case PartKind::needs:
      return difference.within.empty()
                 ? "its need " + difference.what
                 : fmt::format("its need {}, which differs in {}", difference.what,
                               name_difference(difference.within.front()));
    case PartKind::packages:
      return (difference.is_installed ? "the installed package " : "the package ") +
             difference.what;
    case PartKind::environment: return "the inherited variable " + difference.what;
    case PartKind::reads:
    case PartKind::definition: break;
  }
  return difference.what;
}

/// "src/a.c and 2 more". Installed packages count only among themselves, since the plan does not
/// look for them where other things differ.
std::string name_first(const Differences& differences) {
  const Difference& first = differences.front();
  const auto more =
      std::ranges::count(differences, first.is_installed, &Difference::is_installed) - 1;
  const char* before_count = first.within.empty() ? " and" : ", and in";
  return name_difference(first) + (more > 0 ? fmt::format("{} {} more", before_count, more) : "");
}

std::string place_of(std::uint64_t run) {
  return run == 0 ? "" : fmt::format(" in run {}", run);
}

class Explainer {
public:
  Explainer(const matrix::Matrix& matrix, const Plan& plan, std::size_t cell, const CellPast& past)
      : m_matrix(matrix),
        m_tier(plan.tier),
        m_job(*matrix.cells[cell].job),
        m_reuses_tests(matrix.cells[cell].reuses_tests),
        m_steps_read_needs(!matrix.cells[cell].needs_in_steps.empty()),
        m_cell(plan.cells[cell]),
        m_past(past),
        m_cached_pass(std::get_if<CachedPass>(&past.answer)),
        m_no_pass(std::get_if<NoPass>(&past.answer)),
        m_result{.cell = m_cell,
                 .pass = past.history.nearest_pass,
                 .failure = past.history.failure,
                 .differences = past.history.differences} {}

  Explanation explain() && {
    const bool history_has_it = m_result.pass && m_result.pass->fingerprint == m_cell.fingerprint;
    if (!history_has_it && !records_have_it()) {
      explain_other_fingerprint();
      mention_uncounted_pass();
      return std::move(m_result);
    }
    if (!history_has_it) {
      take_pass_from_records();
    }
    if (m_job.is_cache()) {
      explain_cache();
    } else if (const auto obstacle = find_obstacle()) {
      conclude_unusable(*obstacle);
    } else if (m_cached_pass) {
      explain_cached_pass();
    } else {
      explain_missing_pass(*m_no_pass);
    }
    return std::move(m_result);
  }

private:
  void conclude(Standing standing, std::string summary, bool adds_to_reason = true) {
    m_result.standing = standing;
    m_result.summary = std::move(summary);
    m_result.adds_to_reason = adds_to_reason;
  }

  /// What differs although the fingerprint does not, as the end of a summary.
  [[nodiscard]] std::string and_what_differs() const {
    return m_result.differences.empty()
               ? ""
               : "; it differs from that pass in " + name_first(m_result.differences);
  }

  /// The planner's reason is left as it is where the matrix or the call rules reuse out.
  void conclude_unusable(const std::string& why) {
    conclude(Standing::unusable, "it passed with this fingerprint, but " + why + and_what_differs(),
             !m_result.differences.empty());
  }

  /// Whether the stores show that this very fingerprint passed.
  [[nodiscard]] bool records_have_it() const {
    const auto shows_nothing = [](NoPass::Cause cause) {
      return cause == NoPass::Cause::never_passed || cause == NoPass::Cause::stores_down;
    };
    return m_cell.cache.is_stored || m_cached_pass || !shows_nothing(m_no_pass->cause);
  }

  /// The history lacks the pass, so any other that it has is not the nearest.
  void take_pass_from_records() {
    using enum NoPass::Cause;
    m_result.differences.clear();
    m_result.pass.reset();
    if (m_cached_pass) {
      m_result.pass = {m_cached_pass->time, m_cached_pass->run};
    } else if (has(std::array{expired, dated_ahead, other_variables, incomplete_shards,
                              quarantine_ended},
                   m_no_pass->cause)) {
      m_result.pass = {m_no_pass->time, m_no_pass->run};
    }
    if (m_result.pass) {
      m_result.pass->fingerprint = m_cell.fingerprint.value_or("");
    }
  }

  void explain_other_fingerprint() {
    const char* pass = m_job.is_cache() ? "build" : "pass";
    if (!m_cell.fingerprint) {
      conclude(Standing::no_pass, "it has no fingerprint outside a git repository", false);
    } else if (!m_result.pass) {
      conclude(Standing::no_pass, fmt::format("the history has no {} of it", pass),
               m_past.history.has_attempts);
    } else if (m_result.differences.empty()) {
      conclude(
          Standing::not_comparable,
          fmt::format("its last {} had another fingerprint, whose parts are not on record", pass));
    } else {
      conclude(Standing::differs, fmt::format("it differs from its nearest {} in {}", pass,
                                              name_first(m_result.differences)));
    }
  }

  /// `history runs` shows such an attempt as passed, so the user must learn why it is no pass.
  void mention_uncounted_pass() {
    const std::string& why = m_past.history.why_not_reusable;
    if (why.empty()) {
      return;
    }
    const std::string clause =
        "it passed with this fingerprint, but that does not count, as " + why;
    m_result.summary = m_result.pass ? m_result.summary + "; " + clause : clause;
  }

  void explain_cache() {
    if (m_cell.cache.is_stored) {
      conclude_that_it_stands("a build with this key is stored");
    } else {
      conclude(Standing::unusable, "it was built with this key, but no store has that build");
    }
  }

  void conclude_that_it_stands(const std::string& summary) {
    std::erase_if(m_result.differences,
                  [](const Difference& found) { return found.part == PartKind::environment; });
    conclude(Standing::stands, summary, false);
  }

  /// Why no pass at all could be reused.
  [[nodiscard]] std::optional<std::string> find_obstacle() const {
    if (m_job.handles_failure()) {
      return "a job with 'if-needs: failed' is never reused";
    }
    if (m_cell.allow_failure) {
      return "a job with 'allow-failure' is never reused";
    }
    if (m_steps_read_needs) {
      return "a job whose 'setup' or 'after' reads a need is never reused";
    }
    if (!m_job.reuses_on(m_tier)) {
      return fmt::format("its job is not reused on {}", k_tiers(m_tier));
    }
    if (!m_cell.is_recordable) {
      return m_job.runs_for_git_tag && m_tier == Tier::postsubmit
                 ? "a cell that a git tag starts is never reused"
                 : "its fingerprint does not cover all the wheels and values that it will get";
    }
    if (!m_past.may_reuse) {
      return "this run reuses nothing";
    }
    return std::nullopt;
  }

  void explain_cached_pass() {
    if (m_cell.action != Action::run) {
      conclude_that_it_stands("it passed with this fingerprint, and that pass stands");
    } else if (m_cell.has_pass_on_other_outputs) {
      conclude_unusable("a need may now have other outputs");
    } else {
      conclude(Standing::unusable,
               "it passed with this fingerprint, but a job that needs it must have it run again");
    }
  }

  void explain_missing_pass(const NoPass& why) {
    using enum NoPass::Cause;
    // Old artifacts are not searched, and a store drops old records. The history outlasts both.
    const bool is_gone = why.cause == never_passed;
    if (why.cause == failed || (is_gone && m_result.failure)) {
      explain_failure(why);
    } else if (why.cause == expired ||
               (is_gone && m_result.pass->time < m_past.now - m_matrix.reuse_for.count())) {
      conclude(Standing::expired, "its pass has expired, being older than 'reuse-for'");
    } else if (why.cause == other_variables) {
      explain_other_variables(why);
    } else if (is_gone && m_reuses_tests) {
      conclude(Standing::unusable,
               "it passed with this fingerprint, but only its tests' own passes are kept; `why "
               "--test` explains each",
               false);
    } else {
      conclude(Standing::unusable, "it passed with this fingerprint, but " + describe(why));
    }
  }

  void explain_failure(const NoPass& why) {
    if (why.cause == NoPass::Cause::failed &&
        (!m_result.failure || m_result.failure->run != why.run)) {
      m_result.failure = {why.time, why.run};
    }
    conclude(Standing::voided, fmt::format("a failure{} voided its pass{}",
                                           place_of(m_result.failure->run), and_what_differs()));
  }

  void explain_other_variables(const NoPass& why) {
    // Where the history cannot compare values, the pass record still has the variables' names.
    if (m_result.differences.empty()) {
      for (const std::string& name : why.variables) {
        m_result.differences.push_back({PartKind::environment, name});
      }
    }
    conclude(Standing::other_variables,
             "it passed with this fingerprint, but under other variables" + and_what_differs());
  }

  [[nodiscard]] static std::string describe(const NoPass& why) {
    switch (why.cause) {
      case NoPass::Cause::dated_ahead: return "a wrong clock dated that pass in the future";
      case NoPass::Cause::unfinished:
        return fmt::format("a later attempt{} was killed, or is still going", place_of(why.run));
      case NoPass::Cause::failure_may_be_lost:
        return fmt::format("it may have failed{} without leaving a record", place_of(why.run));
      case NoPass::Cause::incomplete_shards:
        return "the passes of its shards do not cover the job: " + why.detail;
      case NoPass::Cause::quarantine_ended:
        return fmt::format("its pass excused {}, whose quarantine has ended", why.detail);
      case NoPass::Cause::stores_down:
        return "a store that may hold a later failure cannot be asked";
      default: return "no store has the record of that pass";
    }
  }

  const matrix::Matrix& m_matrix;
  Tier m_tier;
  const matrix::Job& m_job;
  bool m_reuses_tests;
  bool m_steps_read_needs;
  const PlannedCell& m_cell;
  const CellPast& m_past;
  // Exactly one of these is null.
  const CachedPass* m_cached_pass;
  const NoPass* m_no_pass;
  Explanation m_result;
};

}  // namespace

Explanation explain(const matrix::Matrix& matrix, const Plan& plan, std::size_t cell,
                    const CellPast& past) {
  return Explainer(matrix, plan, cell, past).explain();
}

std::string reason_of(const Explanation& explanation) {
  const PlannedCell& cell = explanation.cell;
  return cell.action == Action::run && explanation.adds_to_reason
             ? cell.reason + "; " + explanation.summary
             : cell.reason;
}

}  // namespace ci_driver::plan
