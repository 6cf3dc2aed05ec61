#pragma once

#include <optional>
#include <string>

#include "ci_driver/app/project.hpp"

namespace ci_driver::app {

/// What the command line says of the trigger. It replaces what the event says.
struct TriggerChoices {
  StringMap params = {};
  std::optional<std::string> schedule = {};
};

/// A manual run that names a schedule, by an option or an input, counts as that schedule's run.
void follow_named_schedule(const matrix::Matrix& matrix, TriggerChoices& choices,
                           github::Event& event);

/// What the project's expressions may know of its event. Where the event and the variables are
/// silent, as in a local run, git answers. Throws a UserError for an unknown parameter or schedule.
[[nodiscard]] matrix::Trigger find_trigger(const Project& project, const TriggerChoices& choices);

}  // namespace ci_driver::app
