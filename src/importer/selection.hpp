#pragma once

#include "triggers.hpp"

namespace ci_driver::importer {

/// When a job runs: its workflow's triggers and its `if`, sorted by who can tell the answer.
struct Selection {
  Strings events;
  /// All that a plan can test, with what the job's needs test already.
  std::vector<Term> planned = {};
  /// What takes another job's outputs or result, or what only GitHub knows.
  std::vector<Term> open = {};
  Strings notes = {};

  /// The open conditions as stages can test them. What they cannot know counts in favour of
  /// running.
  [[nodiscard]] Term late() const;
  /// The open conditions that stages cannot test in full.
  [[nodiscard]] std::vector<Term> lost() const;
};
using Selections = std::map<std::string, Selection>;

[[nodiscard]] Selections select_jobs(const Jobs& jobs, const Triggers& triggers,
                                     const Workflows& workflows);

/// A kept job tests its open conditions in its file, so the call succeeds where the job is skipped.
/// This makes the jobs that read its result test those conditions too.
void reveal_skips_of_kept_jobs(Jobs& jobs, Selections& selections);

/// What the job's own `if` must test: the planned conditions that none of `needs` has.
[[nodiscard]] Term own_condition(const Job& job, const Strings& needs,
                                 const Selections& selections);

}  // namespace ci_driver::importer
