#include "conditions.hpp"

#include "ci_driver/matrix/workflow_names.hpp"

namespace ci_driver::generate {
namespace {

/// A need that was skipped, reused or cut off must not skip the job, as it would by default.
std::string once_planned(const std::string& condition) {
  return "!cancelled() && needs.plan.result == 'success' && " + condition;
}

/// For a job whose `needs` has every job before it, all of which must pass. A job that is skipped
/// after a failure looks the same as one that the plan skipped, but the failure is among them.
Node unless_a_need_failed(const std::string& condition) {
  return expression(
      once_planned(condition) +
      " && !contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled')");
}

Node within_limit(Node text, const matrix::Job& job) {
  if (text.text.size() > expr::k_longest_expression) {
    throw UserError(
        "{}: '{}' follows too many jobs for one of GitHub's expressions; follow only the last "
        "jobs of each chain, or split the job",
        job.span.where(), job.name);
  }
  return text;
}

}  // namespace

std::string Conditions::cells_of(const matrix::Job& job) const {
  std::string all = "needs.plan.outputs.cells";
  // A refine job is skipped where nothing may be cut off, as after a merge.
  if (const std::string refiner = m_refiners.id_for(job); !refiner.empty()) {
    all = fmt::format("needs.{0}.result == 'success' && needs.{0}.outputs.cells || {1}", refiner,
                      all);
  }
  return fmt::format("fromJSON({}).{}", all, caller_id(job));
}

/// A job that has cells left and was skipped has been held back, unless it had no failure to
/// handle.
std::string Conditions::has_not_passed(const matrix::Job& job) const {
  const Caller& caller = *std::ranges::find(m_callers, &job, &Caller::job);
  const std::string need = "needs." + caller_id(job);
  std::string failed = fmt::format("{} && {}.result != 'success'", cells_of(job), need);
  if (caller.is_waiting_handler()) {
    failed += " && " + within_limit(Node::of(any_has_not_passed(caller.followed)), job).text;
  } else if (job.handles_failure()) {
    failed = fmt::format("{0}.result != 'success' && {0}.result != 'skipped'", need);
  }
  return caller.tells_of_allowed_failure() ? fmt::format("({} || {}.outputs.failed)", failed, need)
                                           : fmt::format("({})", failed);
}

std::string Conditions::any_has_not_passed(const std::vector<const matrix::Job*>& jobs) const {
  Strings tests;
  for (const matrix::Job* job : jobs) {
    tests.push_back(has_not_passed(*job));
  }
  return fmt::format("({})", join(tests, " || "));
}

std::string Conditions::all_have_passed(const std::vector<const matrix::Job*>& jobs) const {
  std::string tests;
  for (const matrix::Job* job : jobs) {
    tests += " && !" + has_not_passed(*job);
  }
  return tests;
}

Node Conditions::of_caller(const Caller& caller) const {
  const matrix::Job& job = *caller.job;
  const std::string cells = cells_of(job);
  if (caller.is_plain) {
    return caller.needs.empty() && !caller.is_refined() ? expression(cells)
                                                        : unless_a_need_failed(cells);
  }
  std::string condition = once_planned(cells) + all_have_passed(caller.awaited);
  if (const std::string refiner = m_refiners.id_for(job); !refiner.empty()) {
    condition += fmt::format(" && needs.{0}.result != 'failure' && needs.{0}.result != 'cancelled'",
                             refiner);
  }
  if (job.needs_passes()) {
    condition += all_have_passed(caller.followed);
  } else if (job.handles_failure()) {
    condition += " && " + any_has_not_passed(caller.followed);
  }
  return within_limit(expression(condition), job);
}

Node Conditions::of_refine_job(const Caller& caller, const std::string& is_due) const {
  return caller.is_plain
             ? unless_a_need_failed(is_due)
             : within_limit(expression(once_planned(is_due) + all_have_passed(caller.followed)),
                            *caller.job);
}

Node Conditions::needed(const Caller& caller) const {
  return within_limit(Node::of(needed_input(m_callers, caller)), *caller.job);
}

Node Conditions::unpassed(const Caller& caller) const {
  Strings words;
  for (const matrix::Job* job : caller.followed) {
    words.push_back(expression(fmt::format("{0} && format('{1}={{0}}', needs.{1}.result) || ''",
                                           has_not_passed(*job), caller_id(*job)))
                        .text);
  }
  return within_limit(Node::of(join(words, " ")), *caller.job);
}

}  // namespace ci_driver::generate
