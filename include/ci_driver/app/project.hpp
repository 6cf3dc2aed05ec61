#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/app/environment.hpp"
#include "ci_driver/app/past.hpp"
#include "ci_driver/github/event.hpp"
#include "ci_driver/inputs/services.hpp"
#include "ci_driver/matrix/matrix.hpp"
#include "ci_driver/plan/plan.hpp"

/// One function for each use of ci-driver. They take values and return values: none reads a
/// variable, depends on the current folder or writes to standard output.
namespace ci_driver::app {

/// A workspace and its matrix.
struct Checkout {
  fs::path workspace;  ///< Absolute.
  matrix::Matrix matrix;
  /// The matrix's path from the workspace's root, if it is inside.
  std::optional<std::string> matrix_file;
};

/// A checkout, with the event that it is planned for and the stores that it uses.
struct Project : Checkout {
  github::Event event;  ///< Has no name in a local call.
  Environment environment;
  inputs::Services services;
  Past past;

  [[nodiscard]] const RunContext& context() const { return environment.context; }
};

/// Another source for a wheel set.
struct WheelOverride {
  std::string name;
  std::string source;  ///< `run:ID`, `commit:SHA`, or `dir:PATH` from the workspace's root.
};

/// Opens a project to plan it, with what its cells have learnt. The event's `artifact_run_id`
/// overrides wheels too, before `wheels`.
[[nodiscard]] Project open_project(Environment environment, Checkout checkout, github::Event event,
                                   const std::vector<WheelOverride>& wheels = {});

/// Opens a project to carry out a saved plan, with the plan's wheel overrides, learnt inputs and
/// scope.
[[nodiscard]] Project open_project_for(const plan::Plan& plan, Environment environment,
                                       Checkout checkout, github::Event event);

/// What runs on this machine have learnt, for a command that asks no remote. Nothing if the record
/// is damaged.
[[nodiscard]] std::optional<LearntInputs> read_learnt_here(Environment environment,
                                                           const Checkout& checkout);

/// Opens a project without overriding any wheels or reading what was learnt. `scope` is as for
/// `open_services`.
[[nodiscard]] Project open_project_as_is(Environment environment, Checkout checkout,
                                         github::Event event,
                                         const std::optional<std::string>& scope = {});

/// Sets up the stores and GitHub's API, without reading or requesting anything. A `scope` replaces
/// the one that the event would give.
[[nodiscard]] inputs::Services open_services(const Environment& environment,
                                             const matrix::Matrix& matrix,
                                             const github::Event& event,
                                             const std::optional<std::string>& scope = {});

}  // namespace ci_driver::app
