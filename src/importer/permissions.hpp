#pragma once

#include "workflows.hpp"

namespace ci_driver::importer {

/// The `permissions` of a matrix's job that give the token all that `job` had, and all that the
/// workflows that it calls ask for. Null if the default does. `job` may be a whole workflow.
[[nodiscard]] Node permissions_of(const Node& job, const Workflows& workflows, Strings& notes);

}  // namespace ci_driver::importer
