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

/// A member of a `workflow:` job, whose own file declares its outputs.
std::string member_of_call(const Caller& giver, const Strings& path) {
  std::string text = need_of(giver);
  for (const std::string& name : path) {
    text += is_word(name, "_-") && is_letter(name.front()) ? "." + name
                                                           : "[" + string_literal(name) + "]";
  }
  return text;
}

/// The callers of the job `name` that the reader can read: one for a `workflow:` job.
std::vector<const Caller*> givers_of(const std::vector<Caller>& callers, const Caller& reader,
                                     const std::string& name) {
  std::vector<const Caller*> givers;
  for (const Caller& other : callers) {
    if (!expr::same_name(other.job->name, name) || other.job->is_cache()) {
      continue;
    }
    const bool is_followed = has(reader.followed, other.job);
    const bool is_needed = has(reader.needs, other.job);
    if (other.job->is_workflow_call() ? is_followed || is_needed || has(reader.awaited, other.job)
                                      : is_followed && is_needed) {
      givers.push_back(&other);
    }
  }
  return givers;
}

std::string value_of(const std::vector<const Caller*>& givers, const matrix::NeedRead& read) {
  if (givers.front()->job->is_workflow_call()) {
    return member_of_call(
        *givers.front(), read.output.empty() ? Strings{"result"} : Strings{"outputs", read.output});
  }
  return read.output.empty() ? worst_result(givers) : first_value(givers, read.output);
}

}  // namespace

std::optional<std::string> translate_need(const std::vector<Caller>& callers, const Caller& call,
                                          const expr::Reference& reference) {
  const std::optional<std::string> name = matrix::job_named_in_call(reference);
  const auto givers = name ? givers_of(callers, call, *name) : std::vector<const Caller*>();
  if (givers.empty()) {
    return std::nullopt;
  }
  if (const Caller& giver = *givers.front(); giver.job->is_workflow_call()) {
    const Strings path = names_of(reference.path);
    return caller_id(*giver.job) == giver.job->name
               ? std::nullopt
               : std::optional(member_of_call(giver, {path.begin() + 2, path.end()}));
  }
  const auto read = matrix::NeedRead::of(reference);  // Loading has refused every other form.
  return read ? std::optional(value_of(givers, *read)) : std::nullopt;
}

std::string needed_input(const std::vector<Caller>& callers, const Caller& reader) {
  Strings members;
  for (const matrix::NeedRead& read : reader.needs_in_steps) {
    if (const auto givers = givers_of(callers, reader, read.job); !givers.empty()) {
      members.push_back(fmt::format(R"("{}": {})", read.key(),
                                    expression("toJSON(" + value_of(givers, read) + ")").text));
    }
  }
  return "{" + join(members, ",\n ") + " }";
}

std::optional<std::string> translate_need_in_steps(const Caller& reader,
                                                   const expr::Reference& reference) {
  const auto read = matrix::NeedRead::of(reference);
  if (!read || !has(reader.needs_in_steps, *read)) {
    return std::nullopt;
  }
  return fmt::format("(fromJSON(inputs.{} || '{{}}')[{}] || '')", matrix::k_needed_input,
                     string_literal(read->key()));
}

}  // namespace ci_driver::generate
