#include <gtest/gtest.h>

#include "ci_driver/app/cell_jobs.hpp"
#include "ci_driver/app/scope.hpp"

namespace ci_driver::app {
namespace {

std::string scope_in_run_7(const std::string& event_name, const std::string& ref,
                           std::uint64_t pull_request = 0) {
  github::Event event;
  event.name = event_name;
  if (pull_request != 0) {
    event.pull_request.emplace().number = pull_request;
  }
  return own_scope({.context = {.scope_follows_event = true, .run_id = 7},
                    .github = {.repository = "acme/kernels", .ref = ref}},
                   event);
}

TEST(OwnScope, IsLocalWhateverTheEventSays) {
  github::Event push;
  push.name = "push";
  push.ref = "refs/heads/main";
  EXPECT_EQ(own_scope({}, push), "local");
}

TEST(OwnScope, IsTheBranchWhoseCodeRuns) {
  for (const char* event : {"push", "schedule", "workflow_dispatch", "merge_group"}) {
    EXPECT_EQ(scope_in_run_7(event, "refs/heads/release/2"), "branch/release/2") << event;
  }
}

TEST(OwnScope, IsThePullRequestEvenOnTheDefaultBranchsRef) {
  EXPECT_EQ(scope_in_run_7("pull_request_target", "refs/heads/main", 12), "pull/acme/kernels/12");
  EXPECT_EQ(scope_in_run_7("push", "refs/heads/main", 12), "pull/acme/kernels/12");
}

TEST(OwnScope, FindsThePullRequestInTheRef) {
  EXPECT_EQ(scope_in_run_7("pull_request", "refs/pull/12/merge"), "pull/acme/kernels/12");
}

TEST(OwnScope, IsTheRunAloneIfAnyCodeMayRun) {
  for (const char* event : {"issue_comment", "workflow_run", "pull_request_target", ""}) {
    EXPECT_EQ(scope_in_run_7(event, "refs/heads/main"), "run/7") << event;
  }
  EXPECT_EQ(scope_in_run_7("push", "refs/tags/main"), "run/7");
}

TEST(OwnScope, PrefersTheVariablesToThePayload) {
  github::Event push;
  push.name = "push";
  push.ref = "refs/heads/main";
  Environment environment{.context = {.scope_follows_event = true}};
  EXPECT_EQ(own_scope(environment, push), "branch/main");
  environment.github.ref = "refs/heads/topic";
  EXPECT_EQ(own_scope(environment, push), "branch/topic");
}

std::optional<CellJobs> jobs_of_docs(const std::vector<github::Job>& jobs) {
  plan::PlannedCell cell;
  cell.id = "docs";
  cell.kind = plan::Kind::workflow;
  return jobs_of_cell(cell, jobs);
}

std::string conclusion_of_two(const std::string& first, const std::string& second) {
  return jobs_of_docs({{"docs / a", first, ""}, {"docs / b", second, ""}}).value().conclusion;
}

TEST(CellJobs, AreFoundByTheirWholeName) {
  EXPECT_FALSE(jobs_of_docs({{"docs-site", "failure", "other"}}));
  EXPECT_EQ(jobs_of_docs({{"docs", "success", "own"}, {"lint", "failure", "other"}}).value().url,
            "own");
}

TEST(CellJobs, EndAsTheWorstOneDid) {
  EXPECT_EQ(conclusion_of_two("failure", "success"), "failure");
  EXPECT_EQ(conclusion_of_two("success", "cancelled"), "cancelled");
  EXPECT_EQ(conclusion_of_two("skipped", "success"), "success");
  EXPECT_EQ(conclusion_of_two("success", "skipped"), "success");
}

}  // namespace
}  // namespace ci_driver::app
