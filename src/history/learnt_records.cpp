#include "ci_driver/history/learnt_records.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <tuple>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/history/reuse_effect.hpp"
#include "ci_driver/results/savings.hpp"
#include "record_names.hpp"

namespace ci_driver::history {
namespace {

using results::LearntRecord;

/// The copies of one scope's record, merged.
struct MergedCopies {
  LearntRecord record;
  std::size_t count = 0;
  /// The artifacts that have been dealt with: merged, included in a merged copy, or damaged.
  std::vector<std::uint64_t> artifacts;
  bool has_damage = false;  ///< A copy is lost for good, so the next write should replace it.
  bool has_gap = false;     ///< A copy could not be had this time, so it must not be replaced.

  void read(RecordStore* store, const std::string& name, const std::string& scope);
};

void MergedCopies::read(RecordStore* store, const std::string& name, const std::string& scope) {
  const auto note = [&](bool& trouble, const std::exception& error) {
    log::info("what was learnt in {} cannot be read: {}", scope, printable(error.what()));
    trouble = true;
  };
  RecordCopies copies;
  try {
    copies = store ? store->find_copies(name, scope) : RecordCopies();
  } catch (const std::runtime_error& error) {
    note(has_gap, error);
  }
  count += copies.size();
  for (const RecordCopy& copy : copies) {
    try {
      if (!has(record.includes, copy.artifact)) {
        record.merge(results::learnt_record_from_json(
            copy.read(results::k_learnt_file, results::k_largest_learnt_record)));
      }
    } catch (const UserError& error) {
      note(has_damage, error);
    } catch (const std::runtime_error& error) {
      note(has_gap, error);
      continue;
    }
    if (copy.artifact != 0) {
      artifacts.push_back(copy.artifact);
    }
  }
}

/// Whether the result shows all that its stages open, so that nothing else is their input.
bool shows_all_it_opens(const results::Result& result) {
  return result.observation && result.observation->gap.empty() &&
         result.observation->is_checkout_clean && is_clean_pass(result) &&
         !has_carried_work(result);
}

void write_learnt_record(LearntRecord record, const fs::path& folder) {
  record.prune();
  const std::string bytes = to_json(record);
  if (bytes.size() > results::k_largest_learnt_record) {
    log::warning(
        "the list of what cells open outside their inputs is over its limit of {} MiB, so plans "
        "will assume that they open everything; add those files to the jobs' areas",
        results::k_largest_learnt_record / k_mebibyte);
  }
  write_file(folder / results::k_learnt_file, bytes, Durability::checked_by_digest);
}

}  // namespace

LearntRecords LearntRecords::for_plan_with(LearntInputs learnt) const {
  LearntRecords records = *this;
  records.m_planned = std::move(learnt);
  return records;
}

std::string LearntRecords::name_in(const std::string& scope) const {
  const bool is_local = scope == k_local_scope && !m_local_project.empty();
  return learnt_record_name(is_local ? m_local_project : m_project);
}

bool LearntRecords::add_to(LearntRecord& record, Results results) const {
  std::ranges::sort(results, {}, &results::Result::started);
  LearntInputs forgettable = m_planned ? *m_planned : record.inputs();
  bool has_news = false;
  for (const results::Result* result : results) {
    has_news |=
        record.add(*result, shows_all_it_opens(*result) ? &forgettable[result->cell] : nullptr);
  }
  return has_news;
}

std::optional<LearntInputs> LearntRecords::read() const {
  return read_with({});
}

std::optional<LearntInputs> LearntRecords::read_with(const Results& results) const {
  LearntInputs all;
  for (const std::string& scope : m_stores.scopes.readable()) {
    MergedCopies copies;
    copies.read(m_stores.stored.get(), name_in(scope), scope);
    copies.read(m_stores.artifacts.get(), name_in(scope), scope);
    if (copies.has_gap || copies.has_damage) {
      return std::nullopt;
    }
    if (scope == m_stores.scopes.own && !results.empty()) {
      add_to(copies.record, results);
    }
    for (const auto& [cell, opened] : copies.record.inputs()) {
      all[cell].add(opened);
    }
  }
  return all;
}

void LearntRecords::add(const Results& results) const {
  RecordStore& store = *m_stores.stored;
  if (!store.is_writable()) {
    return;
  }
  const std::string& scope = m_stores.scopes.own;
  const std::string name = name_in(scope);
  const auto updated_record = [&]() -> std::optional<LearntRecord> {
    MergedCopies copies;
    copies.read(&store, name, scope);
    const bool is_due = add_to(copies.record, results) || copies.has_damage;
    return is_due && !copies.has_gap ? std::optional(std::move(copies.record)) : std::nullopt;
  };
  try {
    if (!updated_record()) {  // Most runs have no news, and then leave no trace in the store.
      return;
    }
    const store::Claim claim = store.claim(name);
    if (auto record = updated_record()) {
      const TemporaryFolder folder;
      write_learnt_record(std::move(*record), folder.path());
      std::ignore = store.save(name, folder.path(), {});
    }
  } catch (const std::runtime_error& error) {
    log::warning("what was learnt was not saved: {}", error.what());
  }
}

std::optional<std::string> LearntRecords::carry_forward(const Results& results,
                                                        const fs::path& folder) const {
  const std::string& scope = m_stores.scopes.own;
  const std::string name = name_in(scope);
  MergedCopies copies;
  copies.read(m_stores.stored.get(), name, scope);
  const bool may_replace_stored = !copies.has_gap;
  copies.read(m_stores.artifacts.get(), name, scope);
  if (!add_to(copies.record, results) && copies.count == 0) {
    return std::nullopt;
  }
  if (!copies.artifacts.empty()) {
    copies.record.includes = copies.artifacts;
  }
  write_learnt_record(std::move(copies.record), folder);
  if (may_replace_stored && m_stores.stored->save(name, folder, {})) {
    return std::nullopt;
  }
  return artifact_name(name, scope);
}

}  // namespace ci_driver::history
