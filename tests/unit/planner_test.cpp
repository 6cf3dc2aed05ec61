#include "ci_driver/plan/planner.hpp"

#include <set>

#include "ci_driver/matrix/load.hpp"
#include "ci_driver/plan/tree_digest.hpp"
#include "generators.hpp"

namespace ci_driver::plan {
namespace {

std::string some_path() {
  return one_of({"a/", "b/", "c/", "docs/", "other/", ""}) + one_of({"x.c", "y.md", "pin"});
}

std::string some_selector(std::size_t jobs) {
  return one_of({"gpu", "cpu", "amd", fmt::format("j{}", some_number(0, jobs - 1))});
}

struct Project {
  std::string text;
  std::size_t jobs;
};

Project some_project(bool may_remove) {
  const std::size_t jobs = some_number(1, 6);
  std::string text = fmt::format(R"(
version: 1
platforms: {{cpu: {{runs-on: x}}, amd: {{runs-on: y, gpu: gfx942, disabled: {}}}}}
ignore: [docs, "**/*.md"]
areas: {{a: a, b: [b, "!b/pin"], c: "**/pin"}}
caches: {{llvm: {{path: out, key: c/pin, platform: cpu, stages: [run: make]}}}}
jobs:
)",
                                 one_of({"false", "false", "broken"}));
  for (std::size_t i = 0; i < jobs; ++i) {
    const std::string earlier = i == 0 ? "llvm" : fmt::format("j{}", some_number(0, i - 1));
    text += fmt::format(
        "  j{}: {{platforms: {}, when: {}, needs: [{}], {} stages: [run: {}]}}\n", i,
        one_of({"cpu", "amd", "all"}), one_of({"presubmit", "presubmit", "nightly", "[]"}),
        one_of({"", "llvm", earlier, earlier}), one_of({"", "areas: a,", "areas: [b, c],"}),
        one_of({"make", "cat docs/y.md"}));
  }
  text += "rules:\n";
  for (std::size_t left = some_number(0, 3); left > 0; --left) {
    text += fmt::format("  - {{paths: {}, {}: {}}}\n", some_path(),
                        one_of({"add", may_remove ? "remove" : "add"}), some_selector(jobs));
  }
  return {text, jobs};
}

/// `files` maps each path of the repository to its content.
Plan plan_for(const Project& project, const std::set<std::string>& changed,
              const std::string& description = "", const StringMap& files = {},
              const std::map<std::string, CachedPass>& cached_passes = {}) {
  Diagnostics diagnostics;
  const matrix::Matrix matrix = matrix::load("test", project.text, diagnostics).value();
  InputSets input_sets(matrix, Tier::presubmit, std::nullopt);
  TreeDigest digest(input_sets, matrix.cells.size());
  for (const auto& [path, content] : files) {
    digest.add({path, 0100644, content});
  }
  Facts facts{.change = {std::vector<ChangedPath>()},
              .pull_request = PullRequest{.body = description},
              .digests = digest.finish(),
              .cached_passes = cached_passes};
  for (const std::string& path : changed) {
    facts.change.paths->push_back({path});
  }
  return make_plan(matrix, facts, input_sets);
}

std::set<std::string> some_paths() {
  std::set<std::string> paths;
  for (std::size_t left = some_number(0, 3); left > 0; --left) {
    paths.insert(some_path());
  }
  return paths;
}

RC_GTEST_PROP(Planner, OneMorePathNeverRemovesACell, ()) {
  const Project project = some_project(false);
  std::set<std::string> changed = some_paths();
  const Plan before = plan_for(project, changed);
  changed.insert(some_path());
  const Plan after = plan_for(project, changed);
  for (const PlannedCell& cell : before.cells) {
    RC_ASSERT(cell.action != Action::run || after.find(cell.id)->action == Action::run);
  }
}

RC_GTEST_PROP(Planner, TheNeedsOfWhatRunsAreAlwaysPlanned, ()) {
  const Project project = some_project(true);
  const Plan plan = plan_for(
      project, some_paths(),
      one_of({"", "ci-extra: ", "ci-skip: ", "ci-exactly: "}) + some_selector(project.jobs));
  for (const PlannedCell& cell : plan.cells) {
    RC_ASSERT(!cell.reason.empty());
    for (const std::string& need : cell.needs) {
      RC_ASSERT(cell.action != Action::run || plan.find(need)->action != Action::skip);
    }
  }
}

RC_GTEST_PROP(Planner, AFileSelectsJustTheCellsWhoseFingerprintsItChanges, ()) {
  Project project = some_project(false);
  // Tiers, rules and disabling decide whether a touched cell runs; this is about touching alone.
  project.text = replace_all(replace_all(project.text.substr(0, project.text.find("rules:")),
                                         "when: nightly", "when: presubmit"),
                             "when: []", "when: presubmit");
  project.text = replace_all(project.text, "broken", "false");
  const std::string path = some_path();
  const Plan before = plan_for(project, {}, "", {{path, "old"}});
  const Plan after = plan_for(project, {path}, "", {{path, "new"}});
  for (const PlannedCell& cell : after.cells) {
    const bool is_touched = cell.action == Action::run && !cell.reason.starts_with("needed by");
    RC_ASSERT(cell.kind == Kind::cache ||
              is_touched == (cell.fingerprint != before.find(cell.id)->fingerprint));
  }
}

RC_GTEST_PROP(Planner, AReusedCellBringsInNothingAndLeavesNoDependantWithoutOutputs, ()) {
  Project project = some_project(true);
  project.text = replace_all(project.text, "stages: [run: cat",
                             "outputs: '${{ platform.name }}', stages: [run: cat");
  const auto changed = some_paths();
  Diagnostics diagnostics;
  const auto matrix = matrix::load("test", project.text, diagnostics);
  RC_PRE(matrix.has_value());
  std::map<std::string, CachedPass> cached_passes;
  for (const matrix::Cell& cell : matrix->cells) {
    if (some_number(0, 1) == 1) {
      cached_passes[cell.id] = {.has_outputs = some_number(0, 1) == 1};
    }
  }
  const Plan fresh = plan_for(project, changed);
  const Plan plan = plan_for(project, changed, "", {}, cached_passes);
  for (const PlannedCell& cell : plan.cells) {
    RC_ASSERT(cell.action == Action::skip || fresh.find(cell.id)->action == Action::run);
    if (cell.action != Action::run) {
      continue;
    }
    for (const std::string& id : cell.needs) {
      const PlannedCell& need = *plan.find(id);
      RC_ASSERT(need.action == Action::run ||
                (need.cached_pass &&
                 (need.cached_pass->has_outputs || matrix->find_cell(id)->outputs.empty())));
    }
  }
}

RC_GTEST_PROP(Planner, APlanSurvivesItsJson, ()) {
  const std::string json = to_json(plan_for(some_project(true), some_paths()));
  RC_ASSERT(to_json(plan_from_json(json, "the plan")) == json);
}

RC_GTEST_PROP(Loader, ADamagedMatrixLoadsOrIsReported, ()) {
  std::string text = some_project(true).text;
  for (std::size_t left = some_number(1, 3); left > 0; --left) {
    text.replace(some_number(0, text.size() - 1), some_number(0, 6),
                 one_of({"", "[", "]", "{}", "[]", ": ", "\n", "null", "'${{ x }}'", "*a", "&a ",
                         ",", "\"\"", "j0"}));
  }
  Diagnostics diagnostics;
  const bool loaded = matrix::check("test", text, {"a/x.c"}, diagnostics).has_value();
  RC_ASSERT(loaded != diagnostics.has_errors());
  for (const Diagnostic& finding : diagnostics.all()) {
    RC_ASSERT(render(finding, {}).starts_with("test:"));
  }
}

TEST(Slugs, DifferWhereIdsDo) {
  const Strings ids{"a@b",
                    "a.b",
                    "a@b/x=1",
                    "a@b/x=1.0",
                    "a@b/x=1_0",
                    "a@b.x/y=1",
                    "a@b/x=y/1",
                    "a@b/x=" + std::string(300, 'v') + "1",
                    "a@b/x=" + std::string(300, 'v') + "2"};
  std::set<std::string> slugs;
  std::ranges::transform(ids, std::inserter(slugs, slugs.end()), slug);
  EXPECT_EQ(slugs.size(), ids.size());
  EXPECT_EQ(slug("water@mi325/shared_libs=ON"), "water.mi325.shared_libs.ON");
}

}  // namespace
}  // namespace ci_driver::plan
