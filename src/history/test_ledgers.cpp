#include "ci_driver/history/test_ledgers.hpp"

#include <algorithm>
#include <cmath>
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

bool save_ledger(RecordStore& store, const std::string& name, std::string_view bytes) {
  const TemporaryFolder record;
  write_file(record / results::k_ledger_file, bytes, Durability::checked_by_digest);
  return store.save(name, record.path(), {{k_id_note, new_record_id()}});
}

bool has_any_failure(const TestLedger& ledger) {
  return std::ranges::any_of(ledger.stages, [](const auto& stage) {
    return std::ranges::any_of(stage.second.tests,
                               [](const auto& test) { return test.second.failures > 0; });
  });
}

}  // namespace

std::string TestLedgers::key_of(const std::string& cell) const {
  return "tests-" + Hasher().add("project", m_project).add("cell", cell).hex();
}

/// False if one cannot be read.
bool TestLedgers::merge_records(const std::string& name, Records records,
                                TestLedger& ledger) const {
  std::ranges::sort(records, std::greater(), &Record::saved);
  bool has_all = true;
  for (const Record& record : records) {
    if (has(ledger.includes, record.artifact)) {
      continue;
    }
    auto one = fetch_ledger(m_stores, name, record);
    has_all &= one.has_value();
    ledger.merge(std::move(one).value_or(TestLedger()));
  }
  return has_all;
}

/// A job that loses its runner leaves no ledger, and its tests may be why.
double TestLedgers::time_of_last_lost_run(const Owner& owner, const TestLedger& ledger,
                                          double since) const {
  RecordStore& artifacts = *m_stores.artifacts;
  double latest = 0;
  for (const Record& plan : artifacts.find_unsuccessful_plans(owner.cell, since)) {
    const auto is_uploaded = [&](const std::string& name) {
      return artifacts.find_upload(plan.run, name).has_value();
    };
    if (!has(ledger.runs, plan.run) && std::ranges::all_of(owner.awaited_uploads, is_uploaded)) {
      latest = std::max(latest, plan.saved);
    }
  }
  return latest;
}

TestLedger TestLedgers::read(const Owner& owner, double now,
                             const std::optional<Marker>& own) const {
  const std::string key = key_of(owner.cell);
  const double since = now - m_max_age.count();
  // A ledger is written before its marker goes. Read in this order, no failure slips through.
  const auto markers = m_stores.find({marker_record(key)}, since);
  const auto failures = m_stores.find({failure_record(key)}, since);
  auto found = m_stores.find({pass_record(key)}, since);
  TestLedger ledger;
  if (!markers || !failures || !found) {
    ledger.void_all(now);
    return ledger;
  }
  Records& records = found->front();
  // On a busy default branch, none of the few runs that are searched may have ended yet.
  if (m_stores.artifacts && std::ranges::all_of(records, &Record::artifact)) {
    if (auto newest =
            m_stores.artifacts->find_newest(pass_record(key), m_stores.scopes.default_branch)) {
      if (std::ranges::count(records, newest->artifact, &Record::artifact) == 0) {
        records.push_back(std::move(*newest));
      }
    }
  }
  const bool has_ledgers = merge_records(pass_record(key), records, ledger);
  if (!merge_records(failure_record(key), failures->front(), ledger) || !has_ledgers) {
    ledger.void_all(now);
  }
  for (const Record& marker : markers->front()) {
    if (!own || own->replaced_another || id_of(marker) != own->id) {
      ledger.void_all(marker.saved);
    }
  }
  if (m_stores.artifacts && !records.empty()) {
    ledger.void_until = std::max(ledger.void_until, time_of_last_lost_run(owner, ledger, since));
  }
  ledger.includes.clear();
  for (const Record& record : records) {
    if (record.artifact != 0) {
      ledger.includes.push_back(record.artifact);
    }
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

/// A store has one ledger for each scope, and the last writer wins. So failures are also kept in a
/// record of their own, which a run that only passed does not replace.
void TestLedgers::save_failures(const std::string& cell, const TestLedger& ledger) const {
  TestLedger failures;
  for (const auto& [id, stage] : ledger.stages) {
    for (const auto& [name, test] : stage.tests) {
      if (test.failures > 0) {
        failures.stages[id].tests[name] = {.failures = test.failures, .failed = test.failed};
      }
    }
  }
  std::ignore =
      save_ledger(*m_stores.stored, failure_record(key_of(cell)), to_json_lines(failures));
}

AttemptGuard::Upload TestLedgers::add(const Owner& owner, TestLedger news,
                                      const std::optional<Marker>& marker, const fs::path& folder,
                                      double now) const {
  RecordStore& store = *m_stores.stored;
  const std::string key = key_of(owner.cell);
  TestLedger ledger = read(owner, now, marker);
  // A record that could not be read is replaced too, or it would void every pass for ever.
  const bool renews_failures = has_any_failure(news) || ledger.void_until >= now;
  // Whatever was in doubt came before the news, which must not be voided with it.
  ledger.void_until = std::min(ledger.void_until, std::nextafter(now, 0.0));
  ledger.merge(std::move(news));
  if (m_stores.context.run_id != 0) {
    add_unique(ledger.runs, m_stores.context.run_id);
  }
  ledger.prune(now - m_max_age.count());
  const std::string bytes = to_json_lines(ledger);

  if (store.is_writable()) {
    if (renews_failures) {
      save_failures(owner.cell, ledger);
    }
    if (save_ledger(store, pass_record(key), bytes)) {
      const auto is_own = [&](const Record& found) {
        return !marker || id_of(found) == marker->id;
      };
      const Records markers = m_stores.find_stored(marker_record(key));
      if (!markers.empty() && std::ranges::all_of(markers, is_own)) {
        store.remove(marker_record(key));
      }
      return std::nullopt;
    }
    store.remove(pass_record(key));  // Its passes must not outlive the failures among the news.
  }
  if (m_stores.context.is_workflow_step) {
    write_file(folder / results::k_ledger_file, bytes, Durability::checked_by_digest);
  }
  return artifact_name(pass_record(key), m_stores.scopes.own);
}

}  // namespace ci_driver::history
