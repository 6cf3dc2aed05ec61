#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ci_driver/analysis/records.hpp"
#include "ci_driver/app/project.hpp"
#include "ci_driver/report/report.hpp"
#include "ci_driver/report/templates.hpp"

// Reporting has three steps: open, judge, and publish. What goes wrong without changing the verdict
// is added to `warnings`.
//
// On a `workflow_run` event the report is about that other run. Its plan and results are untrusted,
// so the pull request, the commit and the links then come from GitHub alone.
namespace ci_driver::app {

/// Opens a project to report on a run. The matrix is used only to find the store, so it may be
/// empty. Returns nothing if the report is about another run that has no open pull request.
[[nodiscard]] std::optional<Project> open_project_to_report(Environment environment,
                                                            Checkout checkout, github::Event event);

struct ReportRequest {
  fs::path results;  ///< The folder of the results.
  /// The folder is the workspace's usual one, so its results were made from this work tree.
  bool are_results_from_here = true;
  std::optional<fs::path> plan = {};  ///< By default, the last run's in that folder.
  /// In a workflow's gate: GitHub's `toJSON(needs)`, in one or more pieces.
  Strings needs = {};
};

/// The other run started no cell, so its comments stay as they are.
struct NoNews {};

/// The run was started by an edit that changes no verdict, so an earlier run's gate stands.
struct RepeatedGate {
  bool is_green = false;
  std::string text;
};

/// What a workflow run's gate has to add to the learnt inputs.
struct RunObservations {
  LearntInputs planned;                  ///< What the run was planned with.
  std::vector<results::Result> results;  ///< Those with an observation, even if they are stale.
};

struct JudgedRun {
  report::Report report;
  /// Whether the results are to become their branch's baseline.
  bool is_baseline = false;
  /// Holds the reused results and the baseline, whose logs the report refers to.
  std::unique_ptr<TemporaryFolder> downloads;
  /// Nothing outside Actions, where cells add their own, and for another run, which is untrusted.
  std::optional<RunObservations> observations;
  std::optional<analysis::RunRecord> record;  ///< What the gate has to add to the history.
};

using Judgement = std::variant<NoNews, RepeatedGate, JudgedRun>;

/// Decides the gate from a plan and its results. It publishes nothing.
[[nodiscard]] Judgement judge_run(const Project& project, const ReportRequest& request,
                                  Strings& warnings);

/// Writes the report as one HTML file.
void write_page(const report::Report& report, const report::Templates& templates,
                const fs::path& file, Strings& warnings);

/// Posts or updates the pull request's summary and coverage comments.
void post_comments(const Project& project, const report::Report& report,
                   const report::Templates& templates, Strings& warnings);

/// Stores the results as their branch's baseline, if they are one. Where no store takes it, the
/// baseline is left in `staging`, and the step outputs that are returned tell the workflow to
/// upload it.
[[nodiscard]] StringMap store_baseline(const Project& project, const JudgedRun& judged,
                                       const std::optional<fs::path>& staging, Strings& warnings);

/// Adds the run's observations to what its scope has learnt. `staging` and the result are as for
/// `store_baseline`.
[[nodiscard]] StringMap store_learnt(const Project& project, const JudgedRun& judged,
                                     const std::optional<fs::path>& staging, Strings& warnings);

}  // namespace ci_driver::app
