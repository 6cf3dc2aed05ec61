#pragma once

#include "ci_driver/history/records.hpp"

/// When an earlier pass still stands. Machines' clocks differ, so a stored pass lists the failures
/// that it came after, and any other failure voids it.
namespace ci_driver::history {

/// What a pass says of the outputs that its cell made and took.
struct Digests {
  std::string outputs;
  StringMap needs;  ///< By cell.
};

struct Pass {
  Record record;
  std::string id;            ///< Empty for an artifact.
  Digests digests;           ///< Likewise.
  bool has_outputs = false;  ///< Whether a store has the outputs of this very pass.
};

/// What is known of one fingerprint.
struct Past {
  std::optional<Pass> pass = {};
  /// Why a local pass does not count for this caller, if one would otherwise.
  std::string other_environment = {};
};

/// The newest of `passes`, if each of `failures` is older than one of them.
[[nodiscard]] std::optional<Record> standing_pass(const std::vector<Record>& passes,
                                                  const std::vector<Record>& failures);

/// For each fingerprint, the pass since `since` that stands for a caller with these variables.
[[nodiscard]] std::vector<Past> find_passes(const Records& records, const Strings& fingerprints,
                                            double since, const StringMap& inherited);

/// Whether a store has a failure of the fingerprint from after `time`, and no pass after that.
[[nodiscard]] bool has_failed_since(const Records& records, const std::string& fingerprint,
                                    double time);

/// One run of a fingerprint. From its start it hides any earlier pass, so that a crash or a full
/// disk cannot lose a failure.
class AttemptGuard {
public:
  /// Throws an InfraError if a pass can be neither hidden nor removed.
  AttemptGuard(const Records& records, std::string fingerprint);

  // One of these three ends it. They are false if no store took the record.
  /// `outputs` is the folder with its packed outputs, if it has any.
  [[nodiscard]] bool pass(const fs::path& result, const std::optional<fs::path>& outputs,
                          const Digests& digests, const StringMap& inherited) const;
  [[nodiscard]] bool fail(const fs::path& result) const;
  /// It has learnt nothing, so what stood before stands again.
  void withdraw() const;

private:
  void hide_passes();
  void remove_marker() const;

  const Records& m_records;
  std::string m_fingerprint;
  std::string m_id;
  std::vector<Record> m_failures;  ///< As they were at the start, like the markers.
  std::vector<Record> m_markers;
  bool m_has_marker = false;
};

}  // namespace ci_driver::history
