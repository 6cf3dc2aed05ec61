#include "refine_jobs.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "ci_driver/core/cell_id.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "ci_driver/yaml/parse.hpp"
#include "conditions.hpp"

namespace ci_driver::generate {
namespace {

/// Each adds up to 170 characters to the job's condition, and GitHub allows an expression 21,000.
constexpr std::size_t k_most_callers_to_refine = 50;

/// What the slugs of all a job's cells start with. Those of a job with a longer name may too.
std::string slug_prefix(const matrix::Job& job) {
  const std::string whole = slug(job.id());
  return whole.substr(0, whole.find('+'));
}

Node artifact_named(const std::string& name) {
  return Node::of(expression("env.CI_DRIVER_ID").text + "-" + name);
}

Node hand_on_outputs(const matrix::Job& job) {
  Node step = yaml::parse_template("workflows/steps.yaml")["hand-on-outputs"];
  step["name"] = Node::of(fmt::format("Upload the outputs of {}, where it is cut off", job.id()));
  step["with"]["name"] = artifact_named("outputs-" + matrix::cut_off_giver(caller_id(job)));
  step["with"]["path"] =
      Node::of(fmt::format("{}/refined/{}*", expression("runner.temp").text, slug_prefix(job)));
  return step;
}

}  // namespace

RefineJobs::RefineJobs(const std::vector<Caller>& callers) : m_callers(callers) {
  for (const Caller& caller : callers) {
    if (!caller.is_refined()) {
      continue;
    }
    const auto group = std::ranges::find_if(m_groups, [&](const auto& members) {
      const Caller& first = *members.front();
      return members.size() < k_most_callers_to_refine && first.is_plain == caller.is_plain &&
             std::ranges::is_permutation(first.needs, caller.needs) &&
             (caller.is_plain || std::ranges::is_permutation(first.followed, caller.followed));
    });
    (group != m_groups.end() ? *group : m_groups.emplace_back()).push_back(&caller);
  }
}

std::size_t RefineJobs::number_for(const matrix::Job& job) const {
  for (std::size_t i = 0; i < m_groups.size(); ++i) {
    if (std::ranges::count(m_groups[i], &job, &Caller::job) > 0) {
      return i + 1;
    }
  }
  return 0;
}

std::string RefineJobs::id_for(const matrix::Job& job) const {
  const std::size_t number = number_for(job);
  return number == 0 ? "" : matrix::refine_job_id(number);
}

void RefineJobs::add_with_refiner(const matrix::Job& job, Strings& ids) const {
  // If that fails, the job is skipped, which looks the same as being cut off.
  if (const std::string refiner = id_for(job); !refiner.empty()) {
    add_unique(ids, refiner);
  }
  add_unique(ids, caller_id(job));
}

Strings RefineJobs::jobs_before(const Caller& caller) const {
  Strings ids{"plan"};
  for (const matrix::Job* need : caller.needs) {
    add_with_refiner(*need, ids);
  }
  return ids;
}

std::vector<Node> RefineJobs::download_steps(const Caller& caller) const {
  Strings names;
  for (const Caller& giver : m_callers) {
    const auto takes_from_it = [&](const Caller* taker) { return has(taker->givers, giver.job); };
    if (std::ranges::any_of(m_groups[number_for(*caller.job) - 1], takes_from_it)) {
      add_unique(names, "manifest-" + slug_prefix(*giver.job));
      if (const std::size_t number = number_for(*giver.job); number != 0) {
        add_unique(names, fmt::format("result-{}-", matrix::refine_slug(number)));
      }
    }
  }
  if (names.empty()) {
    return {};
  }
  Node step = yaml::parse_template("workflows/steps.yaml")["download-manifests"];
  step["with"]["pattern"] = artifact_named(matrix::any_name_of(names) + "*");
  return {step};
}

Node RefineJobs::job_for(const Caller& caller, const matrix::Matrix& matrix, const Node& checkout,
                         const Conditions& conditions) const {
  const std::size_t number = number_for(*caller.job);
  Strings selectors;
  Strings are_due;
  std::vector<Node> uploads;
  for (const Caller* member : m_groups[number - 1]) {
    selectors.push_back(member->job->id());
    are_due.push_back(fmt::format("contains(fromJSON(needs.plan.outputs.to-refine || '[]'), {})",
                                  string_literal(caller_id(*member->job))));
    if (member->gives_outputs) {
      uploads.push_back(hand_on_outputs(*member->job));
    }
  }
  Node job = yaml::parse_template("workflows/refine.yaml");
  job["name"] = Node::of("refine " + join_some(selectors, 3));
  job["needs"] = Node::list_of(jobs_before(caller));
  job["if"] = conditions.of_refine_job(
      caller, are_due.size() == 1 ? are_due.front() : "(" + join(are_due, " || ") + ")");
  fill_hosted_job(job, matrix, false);
  insert_steps(job, "checkout", {checkout});
  insert_steps(job, "download-manifests", download_steps(caller));
  insert_steps(job, "hand-on-outputs", uploads);
  Node& refine = step_named(job, "Refine");
  refine["run"].text += " " + join(selectors, " ");
  add_store_keys(refine, matrix);
  step_named(job, "Upload the results of the cells that are cut off")["with"]["name"] =
      artifact_named(fmt::format("result-{}-{}", matrix::refine_slug(number),
                                 expression("github.run_attempt").text));
  return job;
}

}  // namespace ci_driver::generate
