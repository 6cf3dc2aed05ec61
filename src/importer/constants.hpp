#pragma once

#include "nodes.hpp"

namespace ci_driver::importer {

/// The text of a job's output, if a step only ever sets it to one constant.
[[nodiscard]] std::optional<std::string> constant_output(const Node& job, const Term& output);

}  // namespace ci_driver::importer
