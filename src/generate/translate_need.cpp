// In the main workflow, a job with stages is one caller for each platform, and no caller need have
// its job's name.
#include <fmt/core.h>

#include "ci_driver/matrix/workflow_names.hpp"
#include "pieces.hpp"

namespace ci_driver::generate {
namespace {

std::string need_of(const Caller& caller) {
  return "needs." + caller_id(*caller.job);
}

std::string first_value(const std::vector<const Caller*>& givers, const std::string& name) {
  Strings values;
  for (const Caller* giver : givers) {
    values.push_back(need_of(*giver) + ".outputs." + matrix::value_output(name));
  }
  return fmt::format("({} || '')", join(values, " || "));
}

/// The same as a stage would read: the worst ending, where an allowed failure is a failure.
std::string worst_result(const std::vector<const Caller*>& givers) {
  Strings failed;
  Strings cancelled;
  Strings passed;
  for (const Caller* giver : givers) {
    const std::string need = need_of(*giver);
    failed.push_back(need + ".result == 'failure'");
    if (giver->tells_of_allowed_failure()) {
      failed.push_back(need + ".outputs.failed");
    }
    cancelled.push_back(need + ".result == 'cancelled'");
    passed.push_back(need + ".result == 'success'");
    if (giver->tells_whether_it_ran) {
      passed.back() += fmt::format(" && {}.outputs.{}", need, matrix::k_ran_output);
    }
  }
  return fmt::format("(({}) && 'failure' || ({}) && 'cancelled' || ({}) && 'success' || 'skipped')",
                     join(failed, " || "), join(cancelled, " || "), join(passed, " || "));
}

std::optional<std::string> under_caller_id(const Caller& giver, const expr::Reference& reference) {
  if (caller_id(*giver.job) == giver.job->name) {
    return std::nullopt;
  }
  std::string text = need_of(giver);
  for (std::size_t i = 2; i < reference.path.size(); ++i) {
    const std::string& name = reference.path[i].name;
    text += is_word(name, "_-") && is_letter(name.front()) ? "." + name
                                                           : "[" + string_literal(name) + "]";
  }
  return text;
}

}  // namespace

std::optional<std::string> translate_need(const std::vector<Caller>& callers, const Caller& call,
                                          const expr::Reference& reference) {
  const std::optional<std::string> name = matrix::job_named_in_call(reference);
  std::vector<const Caller*> givers;
  for (const Caller& other : callers) {
    if (!name || !expr::same_name(other.job->name, *name)) {
      continue;
    }
    const bool is_followed = has(call.followed, other.job);
    if (other.job->is_workflow_call()) {
      if (is_followed || has(call.needs, other.job) || has(call.awaited, other.job)) {
        return under_caller_id(other, reference);
      }
    } else if (is_followed && has(call.needs, other.job) && !other.job->is_cache()) {
      givers.push_back(&other);
    }
  }
  if (givers.empty()) {
    return std::nullopt;
  }
  // Loading has refused every other form than `.result` and `.outputs.NAME`.
  return reference.path.size() == 3 ? worst_result(givers)
                                    : first_value(givers, reference.path.back().name);
}

}  // namespace ci_driver::generate
