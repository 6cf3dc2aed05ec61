#include "ci_driver/history/test_ledgers.hpp"

#include <algorithm>
#include <functional>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "record_names.hpp"

namespace ci_driver::history {
namespace {

using results::TestLedger;

constexpr std::size_t k_largest_ledger = 1024 * k_mebibyte;

std::optional<TestLedger> fetch_ledger(const RecordStores& stores, const std::string& name,
                                       const Record& record) {
  const TemporaryFolder scratch;
  const fs::path folder = scratch / "record";
  if (!stores.fetch(name, {record.artifact, id_of(record), record.run}, folder)) {
    return std::nullopt;
  }
  try {
    return results::ledger_from_json_lines(
        read_input(folder / results::k_ledger_file, "the ledger of tests", k_largest_ledger));
  } catch (const UserError& error) {
    log::warning("{}", printable(error.what()));
    return std::nullopt;
  }
}

}  // namespace

std::string TestLedgers::key_of(const std::string& cell) const {
  return "tests-" + Hasher().add("project", m_project).add("cell", cell).hex();
}

TestLedger TestLedgers::read_one(const std::string& cell, const std::optional<Marker>& own,
                                 double now) const {
  const std::string name = pass_record(key_of(cell));
  const double since = now - m_max_age.count();
  // The ledger is written before its marker goes. Read in this order, no failure slips through.
  const auto markers = m_stores.find({marker_record(key_of(cell))}, since);
  auto found = m_stores.find({name}, since);
  Records records = found ? std::move(found->front()) : Records();
  std::ranges::sort(records, std::greater(), &Record::saved);

  TestLedger ledger;
  std::optional<double> void_until = markers && found ? std::nullopt : std::optional(now);
  std::vector<std::uint64_t> artifacts;
  for (const Record& record : records) {
    if (record.artifact != 0) {
      artifacts.push_back(record.artifact);
    }
    if (has(ledger.includes, record.artifact)) {
      continue;
    }
    if (auto one = fetch_ledger(m_stores, name, record)) {
      ledger.merge(std::move(*one));
    } else {
      void_until = now;
    }
  }
  for (const Record& marker : markers ? markers->front() : Records()) {
    if (!own || own->replaced_another || id_of(marker) != own->id) {
      void_until = std::max(void_until.value_or(0), marker.saved);
    }
  }
  // A job that loses its runner leaves no ledger, and its tests may be why.
  if (m_stores.artifacts && !records.empty()) {
    if (const auto plan = m_stores.artifacts->find_unsuccessful_plan(cell, records.front().saved)) {
      void_until = std::max(void_until.value_or(0), plan->saved);
    }
  }
  if (void_until) {
    ledger.void_all(*void_until);
  }
  ledger.includes = std::move(artifacts);
  return ledger;
}

TestLedger TestLedgers::read(const Strings& cells, double now) const {
  TestLedger ledger;
  for (const std::string& cell : cells) {
    ledger.merge(read_one(cell, std::nullopt, now));
  }
  return ledger;
}

TestLedgers::Marker TestLedgers::hide(const std::string& cell) const {
  RecordStore& store = *m_stores.stored;
  const std::string name = marker_record(key_of(cell));
  Marker marker{new_record_id(), !m_stores.find_stored(name).empty()};
  const TemporaryFolder empty;
  if (!store.save(name, empty.path(), {{k_id_note, marker.id}})) {
    throw InfraError("the store cannot be written, so an earlier pass would outlive a failure");
  }
  return marker;
}

AttemptGuard::Upload TestLedgers::add(const std::string& cell, TestLedger news,
                                      const std::optional<Marker>& marker, const fs::path& folder,
                                      double now) const {
  RecordStore& store = *m_stores.stored;
  const std::string name = pass_record(key_of(cell));
  TestLedger ledger = read_one(cell, marker, now);
  // The news are of this moment, and must outlive a doubt about all that came before.
  ledger.void_until = std::min(ledger.void_until, now - 1e-3);
  ledger.merge(std::move(news));
  ledger.prune(now - m_max_age.count());
  const std::string bytes = to_json_lines(ledger);

  const TemporaryFolder record;
  write_file(record / results::k_ledger_file, bytes, Durability::checked_by_digest);
  if (store.is_writable() && store.save(name, record.path(), {{k_id_note, new_record_id()}})) {
    store.remove(marker_record(key_of(cell)));
    return std::nullopt;
  }
  if (store.is_writable()) {  // What it holds must not outlive the failures among the news.
    store.remove(name);
  }
  if (m_stores.context.is_workflow_step) {
    write_file(folder / results::k_ledger_file, bytes, Durability::checked_by_digest);
  }
  return artifact_name(name, m_stores.scopes.own);
}

}  // namespace ci_driver::history
