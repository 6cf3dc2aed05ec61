#pragma once

#include <string>
#include <string_view>

#include "ci_driver/analysis/records.hpp"

// The record of a whole run is one line of JSON. It lies among those of attempts, under a name that
// no cell has, and so is shared and collected as they are.

namespace ci_driver::history {

inline constexpr std::string_view k_run_cell = "(run)";

[[nodiscard]] bool is_run_record(std::string_view name);
[[nodiscard]] std::string encode_run(const analysis::RunRecord& run);
/// Throws a UserError.
[[nodiscard]] analysis::RunRecord decode_run(std::string_view bytes);

}  // namespace ci_driver::history
