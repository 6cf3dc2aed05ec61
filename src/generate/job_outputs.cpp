#include "ci_driver/generate/job_outputs.hpp"

#include <cmath>

#include "ci_driver/base/json.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/yaml/json.hpp"
#include "folder_steps.hpp"
#include "pieces.hpp"

namespace ci_driver::generate {
namespace {

// GitHub's limits.
constexpr std::size_t k_most_jobs = 256;  ///< In one `strategy.matrix`, and so of one caller.
constexpr std::size_t k_most_output_characters = 500'000;
constexpr int k_default_minutes = 360;
/// ci-driver's own timeout must strike first, as only it leaves a result. This is for `setup`.
constexpr int k_margin_minutes = 15;
/// A cell's `timeout` leaves out its wait for a GPU, but GitHub's clock runs through that.
constexpr int k_gpu_wait_minutes = 360;

int minutes_for(const matrix::Cell& cell) {
  const std::optional<Duration>& timeout = cell.settings.timeout;
  if (!timeout) {
    return k_default_minutes;
  }
  return static_cast<int>(std::ceil(timeout->count() / 60)) + k_margin_minutes +
         (cell.uses_gpu() ? k_gpu_wait_minutes : 0);
}

Json cache_entry(const matrix::Job& cache, const plan::Plan& plan, std::size_t index) {
  const plan::PlannedCell& planned = plan.cells[index];
  if (!planned.fingerprint) {
    return nullptr;
  }
  const std::string& key = planned.cache.github_key;
  return {{"key", key},
          {"extended", plan::extended_key_prefix(cache.name, key, plan.commit)},
          {"path", cache_staging_path(cache)}};
}

/// A cache that is built from a submodule must have it, or an empty folder is stored under its key.
std::string submodules_for(const matrix::Job& job, const plan::PlannedCell& planned) {
  const bool is_implied =
      job.is_cache() && !job.cache().chooses_checkout && planned.reads_submodule;
  return is_implied ? "recursive" : job.checkout.submodules;
}

/// The callers whose refine job has something to decide.
Strings callers_to_refine(const matrix::Matrix& matrix, const plan::Plan& plan) {
  const std::vector<Caller> callers = callers_of(matrix);
  Strings ids;
  for (std::size_t i = 0; i < plan.cells.size(); ++i) {
    const plan::PlannedCell& cell = plan.cells[i];
    if (cell.action == plan::Action::run && cell.may_cut_off && !plan.repeats &&
        std::ranges::find(callers, matrix.cells[i].job.get(), &Caller::job)->is_refined()) {
      add_unique(ids, cell.caller);
    }
  }
  return ids;
}

/// Adds what the job's Actions steps, container or `with` read of our contexts.
void add_values_for_workflow(const matrix::Matrix& matrix, const plan::Plan& plan,
                             const matrix::Cell& cell, Json& entry) {
  const matrix::Reads& reads = cell.job_reads->in_workflow;
  std::optional<expr::Context> context;
  for (const char* name : {"params", "values", "schedule"}) {
    if (!reads.has({name})) {
      continue;
    }
    if (!context) {
      context = full_context(matrix, cell, plan.eval_context());
    }
    entry[name] = Json::parse(expr::to_json(reads.prune(name, context->get(name))));
  }
}

/// All that a platform's workflow reads as `matrix.cell`. The cell downloads the artifact
/// `ID-outputs-NAME` for each name in `givers`, and those of its needs.
Json cell_entry(const matrix::Matrix& matrix, const plan::Plan& plan, std::size_t index,
                const Strings& to_refine, Strings givers = {}) {
  const matrix::Cell& cell = matrix.cells[index];
  const matrix::Job& job = *cell.job;
  Json entry{{"id", cell.id},
             {"job", job.name},
             {"slug", slug(cell.id)},
             {"name", matrix::cell_job_name(cell.cell_id())},
             {"runs-on", json_of(cell.runs_on(), yaml::Scalars::as_text)},
             {"minutes", minutes_for(cell)},
             {"environment", job.environment()},
             {"depth", job.checkout.depth},
             {"submodules", submodules_for(job, plan.cells[index])},
             {"lfs", job.checkout.lfs},
             {"tier", k_tiers(plan.tier)},
             {"matrix", Json::parse(expr::to_json(cell.values))},
             {"outputs", cell.has_outputs()}};
  add_values_for_workflow(matrix, plan, cell, entry);
  for (const std::size_t need : cell.needs()) {
    const matrix::Cell& needed = matrix.cells[need];
    if (needed.job->is_cache()) {
      entry["restore"][needed.job->name] = cache_entry(*needed.job, plan, need);
    } else if (needed.has_outputs() && plan.cells[need].action == plan::Action::run) {
      givers.push_back(slug(needed.id));
      if (has(to_refine, plan.cells[need].caller)) {
        add_unique(givers, matrix::cut_off_giver(plan.cells[need].caller));
      }
    }
  }
  add_folder_keys(entry, matrix, cell);
  if (!givers.empty()) {
    entry["takes"] = matrix::any_name_of(givers);
  }
  if (job.is_cache()) {
    entry["restore"][job.name] = cache_entry(job, plan, index);
  }
  return entry;
}

/// The same JSON, spelt so that `word` is not in it. Nothing if there is no such spelling.
std::optional<std::string> respelt_without(const std::string& json, const std::string& word) {
  const std::string escaped =
      fmt::format("\\u{:04x}{}", static_cast<unsigned char>(word.front()), word.substr(1));
  std::string respelt = replace_all(json, word, escaped);
  const bool is_same =
      Json::accept(respelt) && Json::parse(respelt) == Json::parse(json, nullptr, false);
  return is_same && !contains(respelt, word) ? std::optional(std::move(respelt)) : std::nullopt;
}

}  // namespace

StringMap step_outputs(const matrix::Matrix& matrix, const plan::Plan& plan, bool is_pull_request) {
  Json cells = Json::object();
  Json going_stale = Json::object();
  Strings jobs;
  const Strings to_refine = callers_to_refine(matrix, plan);
  for (std::size_t i = 0; i < plan.cells.size(); ++i) {
    if (plan.cells[i].action == plan::Action::run && !plan.repeats) {
      Json& of_caller = cells[plan.cells[i].caller];
      if (of_caller.size() == k_most_jobs) {
        throw UserError(
            "the plan runs more than the {} cells of {} that GitHub allows; use fewer axis values "
            "or shards, or split the job",
            k_most_jobs, matrix.cells[i].job->id());
      }
      of_caller.push_back(cell_entry(matrix, plan, i, to_refine));
      add_unique(jobs, plan.cells[i].job);
    }
    if (plan.cells[i].cache.is_going_stale) {
      going_stale[plan.cells[i].job] = cache_entry(*matrix.cells[i].job, plan, i);
    }
  }
  std::ranges::sort(jobs);
  StringMap outputs{{"cells", compact(cells)},
                    {"going-stale", compact(going_stale)},
                    {"tier", k_tiers(plan.tier)},
                    {"enabled-jobs", compact(jobs)},
                    {"is-pr", is_pull_request ? "true" : "false"},
                    {"write-caches", plan.tier == Tier::presubmit ? "0" : "1"}};
  if (!to_refine.empty()) {
    outputs["to-refine"] = compact(to_refine);
  }
  if (const std::size_t size = outputs["cells"].size() + outputs["enabled-jobs"].size() +
                               value_or(outputs, "to-refine").size();
      size > k_most_output_characters) {
    throw UserError(
        "the plan's outputs have {} characters, and GitHub allows a job about {}; use fewer cells, "
        "or shorter axis values",
        size, k_most_output_characters);
  }
  return outputs;
}

StringMap refined_outputs(const matrix::Matrix& matrix, const plan::Plan& plan,
                          const std::vector<std::size_t>& left,
                          const std::vector<std::size_t>& dealt) {
  // A caller has only one refine job, so its id makes the name unique.
  const std::string deals = dealt.empty() ? "" : "deals-" + plan.cells[dealt.front()].caller;
  const Strings to_refine = callers_to_refine(matrix, plan);
  Json cells = Json::object();
  for (const std::size_t index : left) {
    cells[plan.cells[index].caller].push_back(
        cell_entry(matrix, plan, index, to_refine, has(dealt, index) ? Strings{deals} : Strings()));
  }
  return {{"cells", compact(cells)}, {"deals", deals}};
}

StringMap clear_of_secrets(StringMap outputs, const StringMap& secrets) {
  for (auto& [output, text] : outputs) {
    for (const auto& [name, secret] : secrets) {
      if (secret.empty() || !contains(text, secret)) {
        continue;
      }
      auto respelt = respelt_without(text, secret);
      if (!respelt) {
        throw UserError(
            "GitHub would drop the plan's output '{}', which happens to hold the text of the "
            "secret {}; use a longer key",
            output, name);
      }
      text = std::move(*respelt);
    }
  }
  return outputs;
}

std::string needs_variable(std::size_t index) {
  return index == 0 ? "CI_DRIVER_NEEDS" : fmt::format("CI_DRIVER_NEEDS_{}", index + 1);
}

std::string cells_alone(const matrix::Matrix& matrix, const plan::Plan& plan,
                        const std::vector<std::size_t>& selection) {
  for (std::size_t i = 0; i < plan.cells.size(); ++i) {
    if (plan.cells[i].kind == plan::Kind::cache && plan.cells[i].action == plan::Action::run &&
        !has(selection, i)) {
      throw UserError(
          "{} is not stored; build it first, by dispatching its platform's workflow or the main "
          "one",
          plan.cells[i].id);
    }
  }
  Json cells = Json::array();
  for (const std::size_t index : selection) {
    if (plan.cells[index].action == plan::Action::run) {
      cells.push_back(cell_entry(matrix, plan, index, {}));
      cells.back()["name"] = plan.cells[index].id;
      cells.back().erase("takes");
    }
  }
  if (cells.empty()) {
    throw UserError("there is nothing to run: {}: {}", plan.cells[selection.front()].id,
                    plan.cells[selection.front()].reason);
  }
  return compact(cells);
}

}  // namespace ci_driver::generate
