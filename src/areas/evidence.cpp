#include "ci_driver/areas/evidence.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "ci_driver/base/path_matcher.hpp"
#include "ci_driver/matrix/has_work.hpp"
#include "ci_driver/matrix/resolve.hpp"
#include "path_patterns.hpp"

namespace ci_driver::areas {
namespace {

using results::Status;

/// The tiers in which a cell may run. A rule or a trailer can add any to a pull request.
std::vector<Tier> tiers_of(const matrix::Job& job) {
  std::vector<Tier> tiers = job.when;
  add_unique(tiers, Tier::presubmit);
  return tiers;
}

/// Whether the step runs in some tier or for some change, without a failure before it.
bool may_ever_run(const matrix::Matrix& matrix, const matrix::Cell& cell,
                  const matrix::Step& step) {
  return std::ranges::any_of(tiers_of(*cell.job), [&](Tier tier) {
    return step.applies(
        full_context(matrix, cell, matrix::for_any_change(tier, names_of(matrix.areas))));
  });
}

std::string doubt_about_stages(const matrix::Matrix& matrix, const matrix::Cell& cell,
                               const results::Result& result) {
  const std::vector<matrix::Step> steps = steps_of(matrix, cell);
  if (steps.size() != result.stages.size()) {
    return "ran other stages than the matrix has";
  }
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const results::StageResult& stage = result.stages[i];
    if (stage.status > Status::passed) {
      return fmt::format("failed in stage '{}'", stage.name);
    }
    if (stage.status == Status::skipped && may_ever_run(matrix, cell, steps[i])) {
      return fmt::format("skipped stage '{}', as {}", stage.name, stage.reason);
    }
    if (std::ranges::any_of(stage.cases, &results::TestCase::is_carried)) {
      return fmt::format("reused tests of stage '{}'", stage.name);
    }
  }
  return "";
}

/// For each command that the cell runs: its script, and all else that decides what it opens.
std::set<Strings> commands_of(const matrix::Matrix& matrix, const matrix::Cell& cell,
                              const matrix::EvalContext& when) {
  const matrix::ResolvedCell resolved = resolve(matrix, cell, full_context(matrix, cell, when));
  std::set<Strings> commands;
  for (const matrix::ResolvedStep& step : resolved.steps) {
    for (const matrix::ResolvedCommand& command : step.commands) {
      Strings parts{command.invocation.script, command.label, command.invocation.dir};
      for (const StringMap* env : {&resolved.env, &command.invocation.env}) {
        for (const auto& [name, value] : *env) {
          parts.push_back(fmt::format("{}={}", name, value));
        }
      }
      commands.insert(std::move(parts));
    }
  }
  return commands;
}

/// These find files in git's index, and so list no folder.
bool asks_git_for_files(const Strings& command) {
  return std::ranges::any_of(Strings{"git ls-", "git grep", "pre-commit run"},
                             [&](const std::string& call) { return contains(command[0], call); });
}

/// The subcommand of each call of git in a line of a script.
Strings git_subcommands(std::string_view line) {
  const Strings all = words(line, " \t'\"`;&|()");
  Strings found;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::string program = all[i].substr(all[i].rfind('/') + 1);
    if (program.starts_with("git-")) {
      found.push_back(program.substr(program.find('-') + 1));
    } else if (program == "git") {
      std::size_t next = i + 1;
      while (next < all.size() && all[next].starts_with('-')) {
        next += all[next] == "-C" || all[next] == "-c" ? 2U : 1U;
      }
      found.push_back(next < all.size() ? all[next] : "");
    }
  }
  return found;
}

/// These take a file's content from git's objects, and so do not open it.
bool reads_git_objects(const Strings& command) {
  const Strings readers{"archive",      "blame",   "bundle",     "cat-file",   "checkout-index",
                        "clang-format", "diff",    "diff-files", "diff-index", "diff-tree",
                        "format-patch", "grep",    "log",        "ls-files",   "ls-tree",
                        "show",         "worktree"};
  return std::ranges::any_of(words(command[0], "\n"), [&](const std::string& line) {
    return std::ranges::any_of(git_subcommands(line), [&](const std::string& subcommand) {
      return subcommand == "clone" ? !contains(line, "https://") : has(readers, subcommand);
    });
  });
}

/// Areas decide what a pull request runs, and what is reused. So the commands of those tiers must
/// be among the ones that ran.
std::string doubt_about_commands(const matrix::Matrix& matrix, const matrix::Cell& cell,
                                 Tier tier_of_run) {
  const Strings all_areas = names_of(matrix.areas);
  const std::set<Strings> ran = commands_of(matrix, cell, {tier_of_run, all_areas});
  for (const Tier tier : tiers_of(*cell.job)) {
    if ((tier == Tier::presubmit || cell.job->reuses_on(tier)) &&
        !std::ranges::includes(ran, commands_of(matrix, cell, {tier, all_areas}))) {
      return fmt::format("has other commands on {} than on {}", k_tiers(tier),
                         k_tiers(tier_of_run));
    }
  }
  if (!std::ranges::includes(ran, commands_of(matrix, cell, {Tier::presubmit, {}}))) {
    return "has commands that depend on 'changed'";
  }
  if (std::ranges::any_of(ran, asks_git_for_files)) {
    return "asks git for its files, so a new file anywhere may matter to it";
  }
  if (std::ranges::any_of(ran, reads_git_objects)) {
    return "reads files from git's objects, which cannot be seen";
  }
  return "";
}

std::string doubt_about_run(const matrix::Matrix& matrix, const matrix::Cell& cell,
                            const WatchedCell& watched, const Tree& tree) {
  const auto& [result, seen] = watched;
  if (result.status != Status::passed) {
    return "did not pass: " + result.reason;
  }
  if (result.partial) {
    return "ran only in part: " + *result.partial;
  }
  if (!seen) {
    return "ran without --watch-all";
  }
  if (!seen->gap.empty()) {
    return "was not fully observed, as " + seen->gap;
  }
  if (seen->commit != tree.commit) {
    return fmt::format("ran on commit {:.10}, and HEAD is {:.10}", seen->commit, tree.commit);
  }
  if (!seen->is_checkout_clean) {
    return "ran in a checkout that was not clean, where a build may hide its sources";
  }
  if (seen->has_walked) {
    return "walks the whole tree, so a new file anywhere may matter to it";
  }
  const std::string doubt = doubt_about_stages(matrix, cell, result);
  return doubt.empty() ? doubt_about_commands(matrix, cell, result.tier) : doubt;
}

/// Whether a word of a script stands for something that may open any of the repository's files.
bool leads_into_repository(std::string word, const Tree& tree) {
  for (const std::string_view root : {"$GITHUB_WORKSPACE", "${GITHUB_WORKSPACE}", "."}) {
    if (word == root || word.starts_with(fmt::format("{}/", root))) {
      return true;
    }
  }
  if (word == "make" || word == "pre-commit" || std::ranges::binary_search(tree.files, word)) {
    return true;
  }
  word += word.ends_with('/') ? "" : "/";
  const auto below = std::ranges::lower_bound(tree.files, word);
  return below != tree.files.end() && below->starts_with(word);
}

/// Nothing watches an Actions step. What it names counts anyway, but not what that opens in turn.
bool uses_repository(const yaml::Node& step, const Tree& tree) {
  if (const yaml::Node* action = step.find("uses")) {
    return action->text.starts_with("./");
  }
  const yaml::Node* script = step.find("run");
  bool is_requirements_file = false;  // The planner follows those.
  for (const std::string& word : words(script ? script->text : "", " \t\n'\";&|()[]=")) {
    if (!is_requirements_file && leads_into_repository(word, tree)) {
      return true;
    }
    is_requirements_file = word == "-r";
  }
  return false;
}

std::string doubt_about_cell(const matrix::Matrix& matrix, const matrix::Cell& cell,
                             const WatchedRun& run, const Tree& tree) {
  const matrix::Job& job = *cell.job;
  if (job.is_workflow_call()) {
    return "is a workflow, which only GitHub runs";
  }
  for (const matrix::ActionSteps* steps : {&job.platform->setup, &job.setup, &job.after()}) {
    if (std::ranges::any_of(*steps,
                            [&](const yaml::Node& step) { return uses_repository(step, tree); })) {
      return "uses the repository in a 'setup' or 'after' step, which nothing watches";
    }
  }
  if (const auto context = cell.varying_context()) {
    return fmt::format("reads '{}', so another run may open other files", *context);
  }
  if (const auto watched = run.cells.find(cell.id); watched != run.cells.end()) {
    return doubt_about_run(matrix, cell, watched->second, tree);
  }
  if (!ever_has_work(matrix, cell)) {
    return "";
  }
  const std::string why = value_or(run.why_not_run, cell.id);
  return why.empty() ? "has no result" : "did not run: " + why;
}

OpenedPaths opened_by(const matrix::Matrix& matrix, const matrix::Cell& cell,
                      const WatchedRun& run) {
  OpenedPaths opened = matrix.learnt_by(cell);
  if (const auto watched = run.cells.find(cell.id);
      watched != run.cells.end() && watched->second.seen) {
    opened.add(watched->second.seen->opened);
  }
  PathMatcher not_inputs({cell.job->not_inputs.patterns});
  std::erase_if(opened.files, [&](const std::string& file) { return not_inputs.any_holds(file); });
  std::erase_if(opened.folders,
                [&](const std::string& folder) { return !not_inputs.below(folder).all.empty(); });
  return opened;
}

std::string doubt_about_names(const OpenedPaths& opened) {
  for (const OpenedPaths::Paths* paths : {&opened.files, &opened.folders}) {
    for (const std::string& path : *paths) {
      if (!can_be_named(top_of(path))) {
        return fmt::format("opens {}, which no pattern can name", top_of(path));
      }
    }
  }
  return "";
}

}  // namespace

std::vector<Evidence> weigh(const matrix::Matrix& matrix, const WatchedRun& run, const Tree& tree) {
  std::vector<Evidence> all;
  std::map<std::string, std::size_t> positions;
  for (const auto& job : matrix.jobs) {
    if (positions.emplace(job->name, all.size()).second) {
      all.push_back({job->name});
    }
  }
  for (const matrix::Cell& cell : matrix.cells) {
    Evidence& evidence = all[positions.at(cell.job->name)];
    const OpenedPaths opened = opened_by(matrix, cell, run);
    evidence.opened.add(opened);
    if (evidence.doubt.empty()) {
      std::string doubt = doubt_about_cell(matrix, cell, run, tree);
      doubt = doubt.empty() ? doubt_about_names(opened) : doubt;
      evidence.doubt = doubt.empty() ? "" : fmt::format("{} {}", cell.id, doubt);
    }
  }
  for (Evidence& evidence : all) {
    const auto& [files, folders] = evidence.opened;
    if (evidence.doubt.empty() && files.empty() && folders.size() == folders.count(k_root_folder)) {
      evidence.doubt = "it opened nothing, so it may read the repository in a way that is not seen";
    }
  }
  return all;
}

}  // namespace ci_driver::areas
