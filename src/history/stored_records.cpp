#include "ci_driver/history/stored_records.hpp"

#include <algorithm>
#include <functional>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/http/transfer.hpp"

namespace ci_driver::history {
namespace {

constexpr const char* k_run_note = "run";

Record record_of_entry(const store::Entry& entry) {
  return {.saved = entry.saved,
          .run = parse_unsigned(value_or(entry.notes, k_run_note)).value_or(0),
          .is_local = entry.scope == k_local_scope,
          .is_unreadable = entry.is_unreadable,
          .notes = entry.notes};
}

void throw_if_remote_is_down(const store::Store& store) {
  if (store.is_remote_down()) {
    throw InfraError("the store is down");
  }
}

/// Stands for whatever a remote that is down may have.
RecordCopy copy_out_of_reach() {
  return {.read = [](std::string_view, std::size_t) -> std::string {
            throw InfraError("the store is down");
          },
          .is_only_in_remote = true};
}

std::string read_file_of_entry(const store::Store& store, const store::Entry& entry,
                               std::string_view file, std::size_t limit) {
  const TemporaryFolder scratch;
  if (!store.copy(entry, scratch / "record")) {
    throw_if_remote_is_down(store);
    throw UserError("the record is damaged");
  }
  return read_input(scratch / "record" / file, "the record", limit);
}

}  // namespace

std::vector<store::Entry> StoredRecords::entries(const std::string& name) const {
  std::vector<store::Entry> found = m_store.find_in_remote(name);
  if (!m_run) {
    std::ranges::move(m_store.find_here(name), std::back_inserter(found));
  }
  std::ranges::sort(found, std::greater(), &store::Entry::saved);
  return found;
}

std::vector<Records> StoredRecords::find(const Strings& names, double /*since*/) {
  std::vector<Records> found(names.size());
  in_parallel(names.size(), m_store.options().remote ? http::k_connections : 1, [&](std::size_t i) {
    std::ranges::transform(entries(names[i]), std::back_inserter(found[i]), record_of_entry);
  });
  return found;
}

std::optional<Record> StoredRecords::find_newest(const std::string& name,
                                                 const std::string& scope) {
  const std::vector<store::Entry> found = entries(name);
  const auto entry = std::ranges::find(found, scope, &store::Entry::scope);
  return entry == found.end() ? std::nullopt : std::optional(record_of_entry(*entry));
}

RecordCopies StoredRecords::find_copies(const std::string& name, const std::string& scope) {
  std::vector<store::Entry> found = m_store.find_in_remote(name, {scope});
  const std::vector<store::Entry> here =
      m_run ? std::vector<store::Entry>() : m_store.find_here(name, {scope});
  for (const store::Entry& entry : here) {
    if (!has(found, entry)) {
      found.push_back(entry);
    }
  }
  std::ranges::sort(found, std::greater(), &store::Entry::saved);
  RecordCopies copies;
  for (const store::Entry& entry : found) {
    copies.push_back({.read = std::bind_front(read_file_of_entry, m_store, entry),
                      .is_only_in_remote = !has(here, entry)});
  }
  if (m_store.is_remote_down()) {
    copies.push_back(copy_out_of_reach());
  }
  return copies;
}

bool StoredRecords::fetch(const std::string& name, const RecordChoice& choice,
                          const fs::path& folder) {
  std::vector<store::Entry> found = entries(name);
  std::ranges::sort(found, std::greater(), [&](const store::Entry& entry) {
    const bool is_chosen = !choice.id.empty() && value_or(entry.notes, k_id_note) == choice.id;
    return std::pair(is_chosen, entry.saved);
  });
  return std::ranges::any_of(
      found, [&](const store::Entry& entry) { return m_store.copy(entry, folder); });
}

bool StoredRecords::is_writable() const {
  const auto& remote = m_store.options().remote;
  return !m_run || (remote && remote->is_writable());
}

bool StoredRecords::save(const std::string& name, const fs::path& folder, StringMap notes) {
  if (!is_writable()) {
    return false;
  }
  notes[k_run_note] = std::to_string(m_run.value_or(0));
  try {
    const bool is_uploaded = m_store.upload(m_store.save(name, folder, std::move(notes)));
    return is_uploaded || !m_run;
  } catch (const std::runtime_error& error) {
    log::warning("{} was not saved: {}", name, error.what());
    return false;
  }
}

void StoredRecords::remove(const std::string& name) {
  m_store.forget(name);
}

}  // namespace ci_driver::history
