#include "staged_job.hpp"

#include "arrangement.hpp"
#include "artifacts.hpp"
#include "caches.hpp"
#include "checkout.hpp"
#include "permissions.hpp"
#include "purpose.hpp"
#include "step_writer.hpp"

namespace ci_driver::importer {
namespace {

void refuse_unknown_settings(const Job& job, const Jobs& jobs) {
  for (const char* key :
       {"services", "concurrency", "snapshot", "cancel-timeout-minutes", "cache-mode"}) {
    if (job.node.find(key)) {
      throw Inexact("it has `{}`", key);
    }
  }
  const Node& environment = member(job.node, "environment");
  if (contains(all_text(environment), "${{") || lines_of(all_text(environment)).size() > 1) {
    throw Inexact("its `environment` has more than a fixed name");
  }
  // To its followers, a job that may fail has passed on GitHub, but not in a matrix.
  const auto minds_failure = [&](const Job& other) {
    const std::string result = "needs." + job.name + ".result";
    return has(other.awaited, job.name) ||
           (has(other.needs, job.name) &&
            (other.if_needs != matrix::IfNeeds::any || other.condition.reads(result) ||
             reads(other.node, result)));
  };
  if (!term_in(member(job.node, "continue-on-error")).is_always(false) &&
      std::ranges::any_of(jobs.all, minds_failure)) {
    throw Inexact("other jobs follow it even if it fails");
  }
}

/// ci-driver keeps from the stages the credentials that a `setup` step leaves in variables.
void refuse_credentials_in_setup(const Steps& steps) {
  for (const Step& step : steps) {
    const bool sets_token =
        std::ranges::any_of(words("GITHUB_TOKEN GH_TOKEN AWS_ACCESS_KEY_ID"),
                            std::bind_front(writes, std::cref(step), "GITHUB_ENV"));
    if (step.part == Part::setup &&
        (sets_token || contains(action_of(step.node), "aws-credentials"))) {
      throw Inexact("its scripts take credentials from '{}'", title_of(step.node));
    }
  }
}

/// A pass is reused by what the job reads of the repository, so nothing else may decide its
/// outcome.
std::optional<std::string> why_never_reused(const Outline& outline, const Steps& steps,
                                            const Draft& draft) {
  static const Regex of_run(
      R"(\b(GITHUB_(?:EVENT_\w+|REF\w*|HEAD_REF|BASE_REF|SHA|RUN_\w+|ACTOR))\b)");
  static const Regex of_history(
      R"(\bgit (?:-\S+ )*(log|diff|describe|rev-list|merge-base|fetch)\b|--from-ref)");
  std::string scripts;
  for (const Step& step : steps) {
    const std::string action = action_of(step.node);
    const bool is_pinned = is_hex(step.with("ref").text, 40);
    if (contains(action, "download-artifact") || (action == "actions/checkout" && !is_pinned) ||
        (!step.stands_for_need && role_of(step.node).kind == Role::Kind::unknown &&
         condition_in(step.node).is_always(true))) {
      return fmt::format("No fingerprint covers what `{}` reads.", action);
    }
    scripts += step.script() + "\n";
  }
  if (const auto variable = of_run.capture(scripts)) {
    return fmt::format("It reads {}.", *variable);
  }
  if (of_history.found_in(scripts) || outline.checkout.find("depth")) {
    return "It may read git's history.";
  }
  const auto how = how_it_publishes(outline.job.node, draft.workflows);
  return how ? std::optional(fmt::format("It uses `{}`.", *how)) : std::nullopt;
}

std::string add_store(Store store, const Outline& outline, Draft& draft, Conversion& conversion) {
  if (!store.builders.empty()) {
    Outline builder = outline;
    builder.job.name.clear();
    builder.job.origin = {};
    Conversion built;
    write_steps(builder, store.builders, draft, built);
    if (!outline.checkout.is_null()) {
      store.definition["checkout"] = outline.checkout;
    }
    std::ranges::copy(built.head.entries, std::back_inserter(store.definition.entries));
    Node& stages = store.definition["stages"] = Node::list_of({});
    std::ranges::transform(built.stages, std::back_inserter(stages.items), &Stage::node);
  }
  conversion.notes.push_back(store.note);
  Node& section = store.builders.empty() ? draft.folders : draft.caches;
  const auto twin = std::ranges::find(section.entries, store.definition, &yaml::Entry::value);
  if (twin != section.entries.end()) {
    return twin->name;
  }
  const std::string name =
      draft.names.claim({store.name, store.name + (store.builders.empty() ? "-folder" : "-cache")});
  section[name] = store.definition;
  return name;
}

/// Turns downloads and caches into needs, unless that would leave the job no way to be arranged.
Steps with_needs_for_actions(const Outline& outline, Draft& draft, Conversion& conversion) {
  Steps steps = outline.steps;
  for (Step& step : steps) {
    step.notes.clear();
  }
  const std::vector<Link> links = link_downloads(outline, steps, draft);
  const std::vector<Store> stores = take_stores(outline, steps, draft);
  try {
    arrange(outline.job, steps);
  } catch (const Inexact&) {
    if (outline.why_not_arranged) {
      throw;
    }
    return outline.steps;
  }
  for (const Link& link : links) {
    draft.demands[link.giver].uploads.insert(link.upload);
    add_unique(conversion.needs, link.need);
  }
  for (const Store& store : stores) {
    add_unique(conversion.needs, add_store(store, outline, draft, conversion));
  }
  return steps;
}

void add_cell_settings(const Outline& outline, Node& head) {
  const auto of_cell = [&](const char* key) {
    return term_in(member(outline.job.node, key))
        .rewritten([&](const Term& term) -> std::optional<Term> {
          if (!term.path().empty() && !term.is_under("matrix") && !term.is_under("platform")) {
            throw Inexact("its `{}` depends on `{}`", key, term.source());
          }
          return term.is_under("matrix") ? std::optional(outline.cells.reference(term))
                                         : std::nullopt;
        });
  };
  if (const Term minutes = of_cell("timeout-minutes"); !minutes.is_always(false)) {
    head["timeout"] = timeout_of(minutes);
    head["timeout"].comment = member(outline.job.node, "timeout-minutes").comment;
  }
  if (const Term excused = of_cell("continue-on-error"); !excused.is_always(false)) {
    head["allow-failure"] = node_of(excused);
  }
  for (const std::string& name : lines_of(all_text(member(outline.job.node, "environment")))) {
    head["environment"] = Node::of(name);
  }
}

void add_notes(const Outline& outline, const Selection& selection, Conversion& conversion) {
  static const Regex picks_gpus("\\b((?:HIP|ROCR|CUDA)_VISIBLE_DEVICES)\\b");
  for (const Term& test : selection.lost()) {
    conversion.notes.push_back(fmt::format(
        "A matrix cannot tell `{}`, so the job runs whenever that may hold.", test.source()));
  }
  if (!conversion.guard.is_always(true)) {
    conversion.notes.emplace_back(
        "Its `if` reads another job, so it is on its stages. The job takes a runner even if they "
        "are skipped.");
  }
  Strings variables = names_of(member(outline.job.node, "env").entries);
  for (const Step& step : outline.steps) {
    std::ranges::copy(names_of(member(step.node, "env").entries), std::back_inserter(variables));
  }
  if (const auto name = picks_gpus.capture(join(variables, " "))) {
    conversion.notes.push_back(fmt::format(
        "ci-driver chooses the GPUs that a stage sees, whatever {} is in `env`.", *name));
  }
}

}  // namespace

Outline outline_of(const Job& job, Draft& draft) {
  refuse_unknown_settings(job, draft.jobs);
  for (const Term& test : draft.selections.at(job.name).lost()) {
    if (is_privileged(job.node, draft.workflows) || reads(job.node, "secrets") ||
        test.reads("github.event.pull_request.head.repo")) {
      throw Inexact("only GitHub can tell `{}`, which guards its secrets or its runner",
                    test.source());
    }
  }
  Job own = job;
  Cells cells(own, draft.jobs, draft.workflows.repository().name, draft.platforms);
  Outline outline{std::move(own), {}, {}, std::move(cells)};
  outline.steps = steps_of(outline.job, draft.workflows);
  outline.checkout = take_checkout(outline.job, outline.steps);
  try {
    arrange(outline.job, outline.steps);
  } catch (const Inexact& error) {
    outline.why_not_arranged = error.what();
  }
  return outline;
}

Conversion convert_to_stages(const Outline& outline, Draft& draft) {
  const Selection& selection = draft.selections.at(outline.job.name);
  Conversion conversion{.guard = selection.late(), .notes = outline.job.notes};
  std::ranges::copy(outline.cells.notes(), std::back_inserter(conversion.notes));
  Steps steps = with_needs_for_actions(outline, draft, conversion);
  refuse_credentials_in_setup(steps);
  note_downloads(outline.job, steps, draft);
  const Strings outputs = take_uploads(outline, steps, draft, conversion.notes);

  Node& head = conversion.head;
  if (!outputs.empty()) {
    head["outputs"] = compact(Node::list_of(outputs));
  }
  add_cell_settings(outline, head);
  if (const Node permissions = permissions_of(outline.job.node, draft.workflows, conversion.notes);
      !permissions.is_null()) {
    head["permissions"] = permissions;
  }
  if (!outline.checkout.is_null()) {
    head["checkout"] = outline.checkout;
  }
  conversion.why_not_reused = why_never_reused(outline, steps, draft);
  write_steps(outline, steps, draft, conversion);

  const bool uploads = contains(all_text(conversion.after), "actions/upload-artifact");
  if (has(texts_in(member(head, "secrets")), "GITHUB_TOKEN")) {
    conversion.why_not_reused = "It may ask GitHub about the run.";
  } else if (draft.jobs.is_followed(outline.job) && (outputs.empty() || uploads)) {
    conversion.why_not_reused = "Later jobs may count on what it does in the same run.";
  }
  add_notes(outline, selection, conversion);
  return conversion;
}

}  // namespace ci_driver::importer
