#pragma once

#include "workflows.hpp"

namespace ci_driver::importer {

/// If the gate would pass and fail as this job does, the names of the job's steps that do more than
/// that, such as to send a message. Otherwise nothing.
[[nodiscard]] std::optional<Strings> as_summary(const yaml::Entry& job, const Workflow& workflow,
                                                const Workflows& workflows);

}  // namespace ci_driver::importer
