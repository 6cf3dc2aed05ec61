#include "ci_driver/history/attempt_guard.hpp"

#include <algorithm>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/results/manifest.hpp"
#include "record_names.hpp"

namespace ci_driver::history {
namespace {

/// A temporary folder with a result, and some of the files beside it.
class ResultExcerpt {
public:
  ResultExcerpt(const fs::path& scratch, const fs::path& from, Strings files) : m_folder(scratch) {
    files.emplace_back(results::k_result_file);
    if (fs::exists(from / results::k_manifest_file)) {
      files.emplace_back(results::k_manifest_file);
    }
    for (const std::string& file : files) {
      fs::create_directories((m_folder / file).parent_path());
      std::error_code other_disk;
      if (fs::create_hard_link(from / file, m_folder / file, other_disk); other_disk) {
        fs::copy_file(from / file, m_folder / file);
      }
    }
  }

  [[nodiscard]] const fs::path& path() const { return m_folder.path(); }

private:
  TemporaryFolder m_folder;
};

Strings coverage_files_of(const results::Result& result) {
  Strings files;
  for (const results::StageResult& stage : result.stages) {
    std::ranges::copy(stage.coverage, std::back_inserter(files));
  }
  return files;
}

std::string pass_artifact(const std::string& fingerprint, const results::Result& result) {
  const std::string record = pass_record(fingerprint);
  return result.tests.quarantined > 0 ? excused_artifact(record) : record;
}

}  // namespace

AttemptGuard::AttemptGuard(RecordStores stores, StringMap inherited, std::string fingerprint,
                           fs::path scratch)
    : m_stores(std::move(stores)),
      m_inherited(std::move(inherited)),
      m_fingerprint(std::move(fingerprint)),
      m_scratch(std::move(scratch)),
      m_id(new_record_id()) {
  if (m_stores.stored->is_writable()) {
    m_markers = m_stores.find_stored(marker_record(m_fingerprint));
    m_failures = m_stores.find_stored(failure_record(m_fingerprint));
    hide_passes();
  }
}

void AttemptGuard::hide_passes() {
  RecordStore& store = *m_stores.stored;
  const std::string pass = pass_record(m_fingerprint);
  if (m_stores.find_stored(pass).empty() && !store.is_down()) {
    return;
  }
  const TemporaryFolder empty;
  m_has_marker = store.save(marker_record(m_fingerprint), empty.path(), {{k_id_note, m_id}});
  if (m_has_marker) {
    return;
  }
  store.remove(pass);
  // In Actions an artifact will carry the failure.
  if (!m_stores.context.is_workflow_step && !m_stores.find_stored(pass).empty()) {
    throw InfraError("the store cannot be written, so an earlier pass would outlive a failure");
  }
}

void AttemptGuard::remove_marker() const {
  if (m_has_marker || !m_markers.empty()) {
    m_stores.stored->remove(marker_record(m_fingerprint));
  }
}

StringMap AttemptGuard::pass_notes(const results::Result& result, bool has_outputs) const {
  Strings after{m_id};
  std::ranges::transform(m_failures, std::back_inserter(after), id_of);
  std::ranges::transform(m_markers, std::back_inserter(after), id_of);
  StringMap notes{{k_id_note, m_id}, {k_after_note, join(after, "\n")}};
  if (result.tests.quarantined > 0) {
    notes[k_excused_note] = "true";
  }
  if (has_outputs) {
    notes[k_outputs_note] = result.outputs_digest;
  }
  for (const auto& [need, digest] : result.needs) {
    notes[k_need_note_prefix + need] = digest;
  }
  if (m_stores.context.inherits_user_variables) {
    notes[k_environment_note] = digest_of_variables(m_inherited);
    notes[k_variables_note] = join(names_of_variables(m_inherited), "\n");
  }
  return notes;
}

bool AttemptGuard::save_pass(const results::ResultFolder& result,
                             const std::optional<std::string>& outputs_file) const {
  RecordStore& store = *m_stores.stored;
  const ResultExcerpt pass(m_scratch, result.folder, coverage_files_of(result.result));
  if (outputs_file) {  // Without them the pass still stands, unless a running cell needs them.
    const ResultExcerpt outputs(m_scratch, result.folder, {*outputs_file});
    std::ignore = store.save(outputs_record(m_fingerprint), outputs.path(), {{k_id_note, m_id}});
  }
  if (!store.save(pass_record(m_fingerprint), pass.path(),
                  pass_notes(result.result, outputs_file.has_value()))) {
    return false;
  }
  if (std::ranges::any_of(m_failures, &Record::is_unreadable)) {  // It has no id to list.
    store.remove(failure_record(m_fingerprint));
  }
  remove_marker();
  return true;
}

bool AttemptGuard::save_failure(const results::ResultFolder& result) const {
  RecordStore& store = *m_stores.stored;
  const ResultExcerpt failure(m_scratch, result.folder, {});
  // The id is new: another attempt that saw this one's marker has not seen this failure.
  if (!store.save(failure_record(m_fingerprint), failure.path(), {{k_id_note, new_record_id()}})) {
    store.remove(pass_record(m_fingerprint));
    return false;
  }
  remove_marker();
  return true;
}

AttemptGuard::Upload AttemptGuard::upload_unless(const std::function<bool()>& save,
                                                 const std::string& record,
                                                 const std::string& cell) const {
  try {
    if (m_stores.stored->is_writable() && save()) {
      return std::nullopt;
    }
  } catch (const std::exception& error) {
    log::warning("the result of {} was not recorded: {}", cell, error.what());
  }
  return artifact_name(record, m_stores.scopes.own);
}

AttemptGuard::Upload AttemptGuard::pass(const results::ResultFolder& result,
                                        const std::optional<std::string>& outputs_file) const {
  return upload_unless([&] { return save_pass(result, outputs_file); },
                       pass_artifact(m_fingerprint, result.result), result.result.cell);
}

AttemptGuard::Upload AttemptGuard::leave_pass_to_workflow(const results::Result& result) const {
  withdraw();
  return artifact_name(pass_artifact(m_fingerprint, result), m_stores.scopes.own);
}

AttemptGuard::Upload AttemptGuard::fail(const results::ResultFolder& result) const {
  return upload_unless([&] { return save_failure(result); }, failure_record(m_fingerprint),
                       result.result.cell);
}

void AttemptGuard::withdraw() const {
  // Another attempt's marker, earlier or later, may be all that is left of a failure.
  const auto is_own = [&](const Record& marker) { return id_of(marker) == m_id; };
  try {
    if (m_has_marker && m_markers.empty() &&
        std::ranges::all_of(m_stores.find_stored(marker_record(m_fingerprint)), is_own)) {
      remove_marker();
    }
  } catch (const std::exception& error) {
    log::warning("an earlier pass stays hidden: {}", error.what());
  }
}

}  // namespace ci_driver::history
