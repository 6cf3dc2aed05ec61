#include "ci_driver/generate/handover.hpp"

#include <cmath>

#include "ci_driver/base/json.hpp"
#include "ci_driver/yaml/json.hpp"

namespace ci_driver::generate {
namespace {

// GitHub's limits.
constexpr std::size_t k_most_jobs = 256;
constexpr std::size_t k_most_output_characters = 500'000;
constexpr int k_default_minutes = 360;
/// ci-driver's own timeout must strike first, as only it leaves a result. This is for `setup`.
constexpr int k_margin_minutes = 15;

Json cache_entry(const matrix::Job& cache, const plan::PlannedCell& planned) {
  if (!planned.fingerprint) {
    return nullptr;
  }
  return {{"key", planned.cache.github_key}, {"path", cache.handover_path()}};
}

/// All that a platform's workflow reads as `matrix.cell`.
Json cell_entry(const matrix::Matrix& matrix, const plan::Plan& plan, std::size_t index) {
  const matrix::Cell& cell = matrix.cells[index];
  const matrix::Job& job = *cell.job;
  const std::size_t axes = cell.id.find('/');
  Json entry{{"id", cell.id},
             {"job", job.name},
             {"slug", matrix::slug(cell.id)},
             {"name", axes == std::string::npos ? "run" : cell.id.substr(axes + 1)},
             {"runs-on", json_of(job.runs_on.is_null() ? job.platform->runs_on : job.runs_on,
                                 yaml::Scalars::as_text)},
             {"minutes", job.timeout ? static_cast<int>(std::ceil(job.timeout->count() / 60)) +
                                           k_margin_minutes
                                     : k_default_minutes},
             {"environment", job.environment},
             {"depth", job.checkout.depth},
             {"submodules", job.checkout.submodules},
             {"lfs", job.checkout.lfs},
             {"tier", matrix::k_tiers(plan.tier)},
             {"matrix", Json::parse(expr::to_json(cell.values))},
             {"outputs", !cell.outputs.empty()}};
  Strings givers;
  for (const std::size_t need : cell.needs) {
    const matrix::Cell& needed = matrix.cells[need];
    if (needed.job->cache) {
      entry["restore"][needed.job->name] = cache_entry(*needed.job, plan.cells[need]);
    } else if (!needed.outputs.empty() && plan.cells[need].action == plan::Action::run) {
      givers.push_back(matrix::slug(needed.id));
    }
  }
  if (!givers.empty()) {
    entry["takes"] = givers.size() == 1 ? givers.front() : "{" + join(givers, ",") + "}";
  }
  if (job.cache) {
    entry["restore"][job.name] = cache_entry(job, plan.cells[index]);
  }
  return entry;
}

}  // namespace

StringMap step_outputs(const matrix::Matrix& matrix, const plan::Plan& plan, bool is_pull_request) {
  if (const std::size_t running = plan.count(plan::Action::run); running > k_most_jobs) {
    throw Mistake(
        "the plan has {} cells to run, and GitHub allows {} in a workflow run; use fewer axis "
        "values "
        "or shards, or split the matrix into two files",
        running, k_most_jobs);
  }
  Json cells = Json::object();
  Json going_stale = Json::object();
  Strings jobs;
  for (std::size_t i = 0; i < plan.cells.size(); ++i) {
    if (plan.cells[i].action == plan::Action::run) {
      cells[plan.cells[i].caller].push_back(cell_entry(matrix, plan, i));
      add_unique(jobs, plan.cells[i].job);
    }
    if (plan.cells[i].cache.is_going_stale) {
      going_stale[plan.cells[i].job] = cache_entry(*matrix.cells[i].job, plan.cells[i]);
    }
  }
  std::ranges::sort(jobs);
  StringMap outputs{{"cells", compact(cells)},
                    {"going-stale", compact(going_stale)},
                    {"tier", matrix::k_tiers(plan.tier)},
                    {"enabled-jobs", compact(jobs)},
                    {"is-pr", is_pull_request ? "true" : "false"},
                    {"write-caches", plan.tier == matrix::Tier::presubmit ? "0" : "1"}};
  if (const std::size_t size = outputs["cells"].size() + outputs["enabled-jobs"].size();
      size > k_most_output_characters) {
    throw Mistake(
        "the plan's outputs have {} characters, and GitHub allows a job about {}; use fewer cells, "
        "or shorter axis values",
        size, k_most_output_characters);
  }
  return outputs;
}

std::string cells_alone(const matrix::Matrix& matrix, const plan::Plan& plan,
                        const std::vector<std::size_t>& selection) {
  for (std::size_t i = 0; i < plan.cells.size(); ++i) {
    if (plan.cells[i].kind == plan::Kind::cache && plan.cells[i].action == plan::Action::run &&
        !has(selection, i)) {
      throw Mistake(
          "{} is not stored; build it first, by dispatching its platform's workflow or the main "
          "one",
          plan.cells[i].id);
    }
  }
  Json cells = Json::array();
  for (const std::size_t index : selection) {
    if (plan.cells[index].action == plan::Action::run) {
      cells.push_back(cell_entry(matrix, plan, index));
      cells.back()["name"] = plan.cells[index].id;
      cells.back().erase("takes");
    }
  }
  if (cells.empty()) {
    throw Mistake("there is nothing to run: {}: {}", plan.cells[selection.front()].id,
                  plan.cells[selection.front()].reason);
  }
  return compact(cells);
}

}  // namespace ci_driver::generate
