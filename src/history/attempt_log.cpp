#include "ci_driver/history/attempt_log.hpp"

#include <random>
#include <utility>

#include "ci_driver/base/log.hpp"
#include "compression.hpp"
#include "layout.hpp"
#include "record_format.hpp"
#include "remote_sync.hpp"
#include "retention.hpp"
#include "run_record.hpp"
#include "scope_folder.hpp"

namespace ci_driver::history {
namespace {

/// In a scope's folder. A note there is the record to append if its attempt never ends, and its
/// writer holds a lock on it.
constexpr std::string_view k_running_folder = "running";

/// Writes the blobs that `folder` lacks, and gives the names of all their files.
Strings add_blobs(const ScopeFolder& folder, const std::string& record, const Blobs& blobs) {
  Strings files;
  for (const auto& [name, bytes] : blobs) {
    files.push_back(blob_name(record, name));
    if (!folder.has(files.back())) {
      folder.add(files.back(), compress(bytes));
    }
  }
  return files;
}

/// Gives the record's name.
std::string add_record(const Sources& sources, const ScopeFolder& folder, const Attempt& attempt,
                       std::string_view bytes) {
  std::string record = record_name(attempt, bytes);
  folder.add(record, bytes);
  note_retention(folder, sources.keep);
  return record;
}

void share_record(const Sources& sources, const ScopeFolder& folder, const std::string& record,
                  Strings blobs, const std::optional<fs::path>& result_folder) {
  if (push_to_remote(sources, folder, record, blobs) || !result_folder) {
    return;
  }
  blobs.push_back(record);
  for (const std::string& file : blobs) {
    write_file(*result_folder / k_history_folder / file, folder.read(file),
               Durability::checked_by_digest);
  }
}

void record_if_abandoned(const Sources& sources, const ScopeFolder& folder, const fs::path& note) {
  const auto lock = try_lock(note);
  if (!lock) {
    return;
  }
  const std::string bytes = try_read_file(note, k_largest_history_file).value_or("");
  try {
    const std::string record = add_record(sources, folder, decode_header(bytes), bytes);
    std::ignore = push_to_remote(sources, folder, record, {});
  } catch (const store::Damaged& error) {
    log::debug("{} is no record: {}", note.string(), error.what());
  } catch (const store::TooNew&) {
    return;
  }
  fs::remove(note);
}

}  // namespace

void append(const Sources& sources, const Attempt& attempt, results::Result result, Blobs blobs,
            const std::optional<fs::path>& result_folder) {
  const ScopeFolder folder(sources, attempt.scope);
  const std::string bytes = encode_record(attempt, std::move(result), blobs);
  // The blobs come first, so that no reader finds a record without them.
  Strings files = add_blobs(folder, record_name(attempt, bytes), blobs);
  share_record(sources, folder, add_record(sources, folder, attempt, bytes), std::move(files),
               result_folder);
}

void append(const Sources& sources, const analysis::RunRecord& run,
            const std::optional<fs::path>& result_folder) {
  const ScopeFolder folder(sources, sources.scopes().own);
  const Attempt naming{.cell = std::string(k_run_cell), .started = run.time};
  share_record(sources, folder, add_record(sources, folder, naming, encode_run(run)), {},
               result_folder);
}

RunningAttempt::RunningAttempt(const Sources& sources, const Attempt& started) {
  results::Result result{};
  result.cell = started.cell;
  worsen(result, results::Status::fault, "ci-driver was killed, or its machine went down");
  Attempt killed = started;
  killed.status = result.status;
  killed.reason = result.reason;
  Blobs none;
  const std::string bytes = encode_record(killed, std::move(result), none);

  // A reader that locks the new file first takes it for abandoned, so try another name then.
  for (std::random_device random; !m_lock;) {
    m_note = local_folder(sources, started.scope) / k_running_folder /
             fmt::format("{:08x}{:08x}", random(), random());
    m_lock = try_lock(m_note);
  }
  append_file(m_note, bytes);
}

RunningAttempt::~RunningAttempt() {
  std::error_code ignored;
  fs::remove(m_note, ignored);
}

void record_killed_attempts(const Sources& sources) {
  const ScopeFolder folder(sources, sources.scopes().own);
  for (const std::string& note : names_in(folder.path() / k_running_folder)) {
    record_if_abandoned(sources, folder, folder.path() / k_running_folder / note);
  }
}

}  // namespace ci_driver::history
