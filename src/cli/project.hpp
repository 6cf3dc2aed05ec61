#pragma once

#include "ci_driver/facts/gather.hpp"
#include "ci_driver/inputs/services.hpp"
#include "session.hpp"

namespace ci_driver::cli {

/// The matrix, the event and the stores of one call.
struct Project {
  matrix::Matrix matrix;
  github::Event event;
  inputs::Services services;
};

/// With a `plan`, its wheel overrides and its scope hold.
[[nodiscard]] Project open_project(const Session& session, const PlanningOptions& options,
                                   const plan::Plan* plan = nullptr);

[[nodiscard]] github::Event read_event(const Session& session, const EventOptions& options);
/// It reads and requests nothing. `scope` replaces the one that the event would give.
[[nodiscard]] inputs::Services open_services(const Session& session, const matrix::Matrix& matrix,
                                             const github::Event& event,
                                             const std::string& scope = "");

/// Gathers the facts, makes the plan and prints its warnings. With a `selection`, those cells run.
[[nodiscard]] plan::Plan plan_now(const Session& session, const Project& project,
                                  const PlanningOptions& options,
                                  const std::vector<std::size_t>& selection = {});
/// Only its fingerprints and pins are of use: no store is asked, and the change is left unknown.
[[nodiscard]] plan::Plan plan_keys(const Session& session, const Project& project);
[[nodiscard]] plan::Plan read_plan(const fs::path& file);

/// What `run` does once it has a plan. All that it shows goes to `fd`, unless that is standard
/// output and JSON was asked for. Gives the exit code.
[[nodiscard]] int run_cells(const Session& session, const Project& project, const plan::Plan& plan,
                            const RunOptions& options, int fd);

}  // namespace ci_driver::cli
