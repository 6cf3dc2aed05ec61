#include <fmt/core.h>

#include "ci_driver/matrix/has_work.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "ci_driver/plan/trailers.hpp"
#include "planning_steps.hpp"

namespace ci_driver::plan {
namespace {

std::string name_schedules(const matrix::Job& job) {
  return fmt::format("the schedule{} {}", job.schedules.size() == 1 ? "" : "s",
                     join(job.schedules, " and "));
}

std::string why_not_in_tier(const matrix::Job& job) {
  if (job.is_cache()) {
    return "nothing that runs needs it";
  }
  Strings tiers;
  for (const Tier tier : job.when) {
    const bool is_named = tier == Tier::nightly && !job.schedules.empty();
    tiers.push_back(is_named ? name_schedules(job) : k_tiers(tier));
  }
  if (job.runs_for_git_tag) {
    tiers.emplace_back("git tags");
  }
  return tiers.empty() ? "runs only when asked for" : "runs on " + join(tiers, " and ") + " only";
}

void start_cell(Decisions& decisions, std::size_t index) {
  const Facts& facts = decisions.facts();
  const matrix::Cell& cell = decisions.matrix().cells[index];
  if (is_started_by_tag(*cell.job, facts)) {
    decisions.set(index, Action::run, fmt::format("the tag {} was pushed", *facts.pushed_tag));
  } else if (!decisions.matrix().is_due(*cell.job, facts.tier)) {
    decisions.set(index, Action::skip, why_not_in_tier(*cell.job));
  } else if (cell.job->handles_failure()) {
    decisions.set(index, Action::run, "runs if one of its needs fails");
  } else if (facts.tier != Tier::presubmit) {
    const bool is_named = facts.tier == Tier::nightly && !cell.job->schedules.empty();
    decisions.set(
        index, Action::run,
        "runs on " + (is_named ? name_schedules(*cell.job) : "every " + k_tiers(facts.tier)));
  } else if (const auto& why = decisions.affected().of_cell(index)) {
    decisions.set(index, Action::run, *why);
  } else {
    decisions.set(index, Action::skip, decisions.affected().why_unaffected(cell));
  }
}

void add_by_trailer(Decisions& decisions, std::string_view trailer, const Strings& selectors) {
  for (const std::string& selector : selectors) {
    for (const std::size_t cell : matrix::select(decisions.matrix(), selector)) {
      decisions.add(cell, fmt::format("trailer '{}: {}'", trailer, selector));
    }
  }
}

}  // namespace

void start_from_tier_and_change(Decisions& decisions) {
  for (std::size_t i = 0; i < decisions.size(); ++i) {
    start_cell(decisions, i);
    if (decisions.is_idle(i)) {
      const bool is_due = decisions.runs(i);
      decisions.set(i, Action::skip,
                    why_idle(decisions.matrix(), decisions.matrix().cells[i],
                             decisions.plan().eval_context()));
      if (is_due) {
        decisions.add(i, "");
      }
    }
  }
}

void apply_selection(Decisions& decisions) {
  for (std::size_t i = 0; i < decisions.size(); ++i) {
    if (has(decisions.facts().selection, i)) {
      decisions.add(i, "selected");
    } else if (decisions.runs(i)) {
      decisions.set(i, Action::skip, "not selected", Untested::machine);
    }
  }
}

void apply_trailers(Decisions& decisions) {
  const auto& request = decisions.facts().pull_request;
  const Trailers trailers = read_trailers(request ? request->body : "", decisions.matrix());
  std::ranges::copy(trailers.warnings, std::back_inserter(decisions.plan().warnings));
  if (trailers.skip_ci || trailers.exactly) {
    const std::string reason = trailers.skip_ci ? "trailer 'skip-ci: " + *trailers.skip_ci + "'"
                                                : "not named by the trailer 'ci-exactly'";
    for (std::size_t i = 0; i < decisions.size(); ++i) {
      if (decisions.runs(i)) {
        decisions.set(i, Action::skip, reason, Untested::trailers);
      }
    }
  }
  add_by_trailer(decisions, trailers.exactly ? "ci-exactly" : "ci-extra",
                 trailers.exactly.value_or(trailers.extra));
  for (const std::string& selector : trailers.skip) {
    const Exclusion exclusion{Untested::trailers,
                              fmt::format("removed by the trailer 'ci-skip: {}'", selector)};
    for (const std::size_t cell :
         matrix::select(decisions.matrix(), selector, matrix::TagJobs::like_others)) {
      decisions.exclude(cell, exclusion);
    }
  }
}

}  // namespace ci_driver::plan
