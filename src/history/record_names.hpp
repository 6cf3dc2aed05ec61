#pragma once

#include <string>
#include <string_view>

#include "ci_driver/history/record_store.hpp"

// The names and notes of records, as version 1 stores them. docs/formats.md describes them.
namespace ci_driver::history {

/// Holds the result of a clean pass.
[[nodiscard]] std::string pass_record(std::string_view fingerprint);
/// Holds the packed outputs of a pass.
[[nodiscard]] std::string outputs_record(std::string_view fingerprint);
/// Holds a failed result, which voids the earlier passes.
[[nodiscard]] std::string failure_record(std::string_view fingerprint);
/// An empty marker, which hides the earlier passes while the cell runs again.
[[nodiscard]] std::string marker_record(std::string_view fingerprint);
/// Holds what a project's cells have been seen to open.
[[nodiscard]] std::string learnt_record_name(std::string_view project);
inline constexpr const char* k_baseline_record = "baseline";

/// The name of the artifact that stands for a record, without the workflow's id in front.
[[nodiscard]] std::string artifact_name(const std::string& record, const std::string& scope);

// The notes of a pass. A list has one item on each line.
inline constexpr const char* k_after_note = "after";  ///< The ids of the failures that it follows.
inline constexpr const char* k_outputs_note = "outputs";    ///< The digest of its outputs.
inline constexpr const char* k_need_note_prefix = "need ";  ///< The digest of a need's.
/// Set if it excused a quarantined test. See `excused_artifact`.
inline constexpr const char* k_excused_note = "excused";
inline constexpr const char* k_environment_note = "environment";  ///< `digest_of_variables`
inline constexpr const char* k_variables_note = "variables";      ///< `names_of_variables`

[[nodiscard]] std::string new_record_id();
/// What a pass's `after` note calls this record. One that has no id goes by its time.
[[nodiscard]] std::string id_of(const Record& record);

/// A value may be a secret that the matrix does not know of, so only a digest is stored.
[[nodiscard]] std::string digest_of_variables(const StringMap& variables);
[[nodiscard]] Strings names_of_variables(const StringMap& variables);

/// What a pass is called as an artifact, if it has the note `excused`.
[[nodiscard]] std::string excused_artifact(const std::string& record);

}  // namespace ci_driver::history
