#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "ci_driver/analysis/records.hpp"
#include "ci_driver/history/attempt.hpp"

// A record is one line of JSON with the Attempt, and then its Result, compressed. The names of
// passing tests and the installed packages seldom change, so the record refers to blobs for them.

namespace ci_driver::history {

/// The bytes of a record. The blobs that it refers to are added to `blobs`.
[[nodiscard]] std::string encode_record(const Attempt& attempt, results::Result result,
                                        Blobs& blobs);

/// Reads a record's first line. Throws `store::Damaged` or `store::TooNew`.
[[nodiscard]] Attempt decode_header(std::string_view bytes);

/// Reads the rest. Each stage's tests come in the order of their names. Throws `store::Damaged`.
[[nodiscard]] results::Result decode_result(
    std::string_view bytes, const std::function<std::string(const std::string&)>& read_blob);

// These two read only what the analyses need, and throw `store::Damaged`.

/// `attempt` is the record's first line. The summary's cell, scope and record are left empty.
[[nodiscard]] analysis::AttemptSummary summarize(const Attempt& attempt, std::string_view bytes);

using NamesInBlob = std::function<std::shared_ptr<const Strings>(const std::string& blob)>;
[[nodiscard]] std::vector<analysis::StageTests> decode_tests(std::string_view bytes,
                                                             const NamesInBlob& names_in_blob);

}  // namespace ci_driver::history
