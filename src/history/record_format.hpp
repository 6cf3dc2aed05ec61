#pragma once

#include <functional>
#include <string>
#include <string_view>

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

}  // namespace ci_driver::history
