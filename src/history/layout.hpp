#pragma once

#include <string>
#include <string_view>

#include "ci_driver/base/files.hpp"
#include "ci_driver/history/attempt.hpp"
#include "ci_driver/history/sources.hpp"

// The names of the history's files. Each scope has a folder, which looks the same on this machine,
// in a remote and in an artifact:
//
//   attempts/DAY/TIME-CELL-KIND-DIGEST   a record
//   blobs/DAY/NAME                       a blob that records of that day refer to
//
// Names sort by time, and a record refers only to its own day's blobs, so old files can be removed
// without being read.

namespace ci_driver::history {

inline constexpr std::string_view k_history_folder = "history/v1";
inline constexpr std::string_view k_attempts_folder = "attempts";
inline constexpr std::string_view k_blobs_folder = "blobs";

/// The folder on this machine that has a folder for each project.
[[nodiscard]] fs::path local_root(const Sources& sources);
[[nodiscard]] fs::path local_folder(const Sources& sources, const std::string& scope);
[[nodiscard]] std::string remote_folder(const Sources& sources, const std::string& scope);

/// Whether `name` is a day, such as `2026-01-31`. Days are in UTC.
[[nodiscard]] bool is_day_name(std::string_view name);
/// `attempts/DAY`
[[nodiscard]] std::string day_folder(std::string_view day);

/// The name of the attempt's record, whose content is `bytes`.
[[nodiscard]] std::string record_name(const Attempt& attempt, std::string_view bytes);
/// A name that sorts after all records from before `time`, and before all others.
[[nodiscard]] std::string record_name_at(double time);
/// The name of a blob that `record` refers to.
[[nodiscard]] std::string blob_name(std::string_view record, std::string_view blob);

// A name from elsewhere must pass one of these two before it is used as a path.
[[nodiscard]] bool is_record_name(std::string_view name);
[[nodiscard]] bool is_blob_name(std::string_view name);

// What a record's name tells without reading it.
[[nodiscard]] std::string_view day_in_name(std::string_view record);
[[nodiscard]] double time_in_name(std::string_view record);
[[nodiscard]] std::string_view digest_in_name(std::string_view record);
[[nodiscard]] bool has_content(std::string_view record, std::string_view bytes);
/// The `CELL-KIND` of a record's name.
[[nodiscard]] std::string_view label_in_name(std::string_view record);
/// What the labels of all the cell's records start with.
[[nodiscard]] std::string cell_label(std::string_view cell);
/// The label of the cell's passes.
[[nodiscard]] std::string pass_label(std::string_view cell);

/// The names in a local folder, sorted. A folder that is not there has none.
[[nodiscard]] Strings names_in(const fs::path& folder);
/// The records and blobs in a local copy of a scope's folder, the blobs first.
[[nodiscard]] Strings files_in(const fs::path& folder);

}  // namespace ci_driver::history
