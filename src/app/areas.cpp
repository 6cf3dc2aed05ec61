#include "ci_driver/app/areas.hpp"

#include <algorithm>
#include <system_error>
#include <tuple>
#include <utility>

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/progress.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/git/repository.hpp"

namespace ci_driver::app {
namespace {

constexpr int k_commits_to_replay = 100;

git::Repository repository_at(const fs::path& workspace) {
  if (auto repository = git::Repository::open(workspace)) {
    return std::move(*repository);
  }
  throw UserError("{} is in no git repository", workspace.string());
}

bool leads_to_tracked(const fs::path& workspace, const std::string& link, const Strings& files) {
  std::error_code error;
  const fs::path target = fs::canonical(workspace / link, error);
  if (error) {
    return false;
  }
  const std::string path = target.lexically_relative(fs::canonical(workspace));
  const auto below = std::ranges::lower_bound(files, path + "/");
  return std::ranges::binary_search(files, path) ||
         (below != files.end() && below->starts_with(path + "/"));
}

/// Untracked files are left out: no job had them, so nothing can be said of them.
areas::Tree tree_of_head(const fs::path& workspace) {
  const git::Repository repository = repository_at(workspace);
  const auto head = repository.commit("HEAD");
  areas::Tree tree{head ? head->id : ""};
  repository.for_each_file(
      tree.commit, [&](std::string_view path, std::uint32_t mode, std::string_view /*id*/) {
        tree.files.push_back(std::string(path) + (mode == git::k_submodule_mode ? "/" : ""));
        if (mode == git::k_link_mode) {
          tree.outward_links.emplace_back(path);
        }
      });
  std::ranges::sort(tree.files);
  std::erase_if(tree.outward_links, [&](const std::string& link) {
    return leads_to_tracked(workspace, link, tree.files);
  });
  return tree;
}

areas::Proposal proposal_for(const Project& project, matrix::Matrix matrix,
                             const areas::WatchedRun& run) {
  const areas::Tree tree = tree_of_head(project.workspace);
  const std::vector<areas::Evidence> evidence = weigh(matrix, run, tree);
  matrix.learnt.clear();  // It is in the evidence, and is to be declared.
  matrix.is_learnt_unknown = false;
  plan::InputSets input_sets(matrix, Tier::presubmit, project.matrix_file);
  facts::complete_input_sets(matrix, project.workspace, input_sets);
  return propose(matrix, input_sets, evidence, tree);
}

areas::Saving replay_both(const Project& project, const matrix::Matrix& before,
                          const matrix::Matrix& after, const std::string& range) {
  if (range.empty()) {
    return {};
  }
  plan::Replay present(before, "present", project.matrix_file);
  plan::Replay proposed(after, "proposed", project.matrix_file);
  facts::complete_input_sets(before, project.workspace, present.input_sets());
  facts::complete_input_sets(after, project.workspace, proposed.input_sets());
  ProgressBar progress("commits", project.environment.shows_progress);
  facts::for_each_commit(project.workspace, range,
                         [&](const plan::PastCommit& commit, std::size_t total) {
                           present.add(commit);
                           proposed.add(commit);
                           progress.show(present.rows().size(), total);
                         });
  progress.clear();
  for (const std::string& warning : present.warnings()) {
    log::warning("{}", printable(warning));
  }
  return {range, present.rows().size(), present.total(), proposed.total()};
}

}  // namespace

areas::WatchedRun read_watched_run(const matrix::Matrix& matrix, const fs::path& folder) {
  areas::WatchedRun run;
  Strings damaged;
  for (const results::ResultFolder& stored : results::load_results(folder, damaged)) {
    if (matrix.find_cell(stored.result.cell)) {
      run.cells[stored.result.cell] = {stored.result, load_opened(stored)};
    }
  }
  if (!damaged.empty()) {
    throw UserError("{}", printable(damaged.front()));
  }
  if (std::ranges::none_of(run.cells,
                           [](const auto& cell) { return cell.second.seen.has_value(); })) {
    throw UserError("no result in or below {} is from `ci-driver run --watch-all` on this matrix",
                    folder.string());
  }
  return run;
}

std::string range_to_replay(const fs::path& workspace, const std::optional<std::string>& range) {
  const git::Repository repository = repository_at(workspace);
  if (range) {
    std::ignore = repository.history(*range);
    return *range;
  }
  const std::string start = fmt::format("HEAD~{}", k_commits_to_replay);
  auto commit = repository.commit("HEAD");
  if (!commit) {
    return "";
  }
  for (int i = 0; commit && i < k_commits_to_replay; ++i) {
    commit = commit->parents.empty() ? std::nullopt : repository.commit(commit->parents.front());
  }
  return commit ? start + "..HEAD" : "HEAD";
}

ProposedAreas propose_areas(const Project& project, const areas::WatchedRun& run,
                            const std::string& range) {
  matrix::Matrix matrix = project.matrix;
  if (auto [learnt, is_whole] = project.past.learnt.read(); is_whole) {  // The run may have added.
    matrix.learnt = std::move(learnt);
  }
  const areas::Proposal proposal = proposal_for(project, matrix, run);
  return {proposal, replay_both(project, matrix, with_proposal(matrix, proposal), range)};
}

}  // namespace ci_driver::app
