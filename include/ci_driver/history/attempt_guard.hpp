#pragma once

#include <functional>

#include "ci_driver/history/record_store.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::history {

/// Records one run of a fingerprint. From its start a marker hides any earlier pass, and only an
/// orderly end removes the marker. So neither a crash nor a full disk can lose a failure.
class AttemptGuard {
public:
  /// If no store took a record: the name of the artifact that the workflow must upload instead,
  /// without the workflow's id in front.
  using Upload = std::optional<std::string>;

  // One of these four ends the attempt. An error of the store is only a warning.

  /// Records a pass. `outputs_file` names the packed outputs in the result's folder, if the cell
  /// has outputs.
  [[nodiscard]] Upload pass(const results::ResultFolder& result,
                            const std::optional<std::string>& outputs_file) const;
  /// Ends an attempt that passed, but whose job's later steps may yet fail. Only those steps may
  /// record the pass.
  [[nodiscard]] Upload leave_pass_to_workflow(const results::Result& result) const;
  [[nodiscard]] Upload fail(const results::ResultFolder& result) const;
  /// Ends an attempt that proved nothing, so an earlier pass can be reused again.
  void withdraw() const;

private:
  friend class Passes;
  AttemptGuard(RecordStores stores, StringMap inherited, std::string fingerprint, fs::path scratch);

  void hide_passes();
  void remove_marker() const;
  [[nodiscard]] StringMap pass_notes(const results::Result& result, bool has_outputs) const;
  [[nodiscard]] bool save_pass(const results::ResultFolder& result,
                               const std::optional<std::string>& outputs_file) const;
  [[nodiscard]] bool save_failure(const results::ResultFolder& result) const;
  [[nodiscard]] Upload upload_unless(const std::function<bool()>& save, const std::string& record,
                                     const std::string& cell) const;

  RecordStores m_stores;
  StringMap m_inherited;
  std::string m_fingerprint;
  fs::path m_scratch;
  std::string m_id;
  // What the store held when the attempt began.
  Records m_failures;
  Records m_markers;
  bool m_has_marker = false;
};

}  // namespace ci_driver::history
