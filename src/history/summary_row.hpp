#pragma once

#include <string>
#include <string_view>

#include "ci_driver/analysis/records.hpp"

// An AttemptSummary as the index keeps it: fields that each end with a NUL. A query reads 50,000 of
// them, which would take several times as long as JSON.

namespace ci_driver::history {

struct SummaryRow {
  std::string facts;
  std::string readings;
};

/// The cell, the scope and the record's name are left to the index's other columns.
[[nodiscard]] SummaryRow encode_summary(analysis::AttemptSummary summary);
/// Throws `sqlite::Error` if the row is corrupt.
[[nodiscard]] analysis::AttemptSummary decode_summary(std::string_view facts,
                                                      std::string_view readings);

}  // namespace ci_driver::history
