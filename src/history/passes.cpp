#include "ci_driver/history/passes.hpp"

#include <algorithm>

#include "ci_driver/results/load_pass.hpp"
#include "ci_driver/results/quarantine.hpp"
#include "record_names.hpp"
#include "shard_passes.hpp"
#include "standing_pass.hpp"

namespace ci_driver::history {
namespace {

/// Nothing if a store could not be searched, since what was missed may be a failure.
std::optional<std::vector<FingerprintRecords>> read_records(const RecordStores& stores,
                                                            const std::vector<PassQuery>& queries,
                                                            double since) {
  const auto find = [&](std::string (*name_of)(std::string_view)) {
    Strings names;
    std::ranges::transform(queries, std::back_inserter(names),
                           [&](const PassQuery& query) { return name_of(query.key.fingerprint); });
    return stores.find(names, since);
  };
  // A failure is written before its marker goes, and a pass is evicted before its failure. Read in
  // this order, neither can slip through.
  auto markers = find(marker_record);
  auto failures = find(failure_record);
  auto passes = find(pass_record);
  if (!markers || !failures || !passes) {
    return std::nullopt;
  }
  std::vector<FingerprintRecords> all;
  all.reserve(queries.size());
  for (std::size_t i = 0; i < queries.size(); ++i) {
    all.push_back({std::move((*passes)[i]), std::move((*failures)[i]), std::move((*markers)[i])});
  }
  return all;
}

CachedPass cached_pass_of(const Record& record) {
  CachedPass pass{.run = record.run,
                  .time = record.saved,
                  .artifact = record.artifact,
                  .id = value_or(record.notes, k_id_note),
                  .outputs_digest = value_or(record.notes, k_outputs_note)};
  const std::string_view prefix = k_need_note_prefix;
  for (const auto& [name, digest] : record.notes) {
    if (name.starts_with(prefix)) {
      pass.needs[name.substr(prefix.size())] = digest;
    }
  }
  return pass;
}

}  // namespace

std::vector<PassAnswer> Passes::find(const std::vector<PassQuery>& queries, Duration max_age,
                                     double now) const {
  std::vector<PassAnswer> answers(queries.size(), NoPass{NoPass::Cause::stores_down});
  if (queries.empty()) {  // Even a search for nothing would list the recent runs.
    return answers;
  }
  auto records = read_records(m_stores, queries, now - max_age.count());
  if (!records) {
    return answers;
  }
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const auto standing = standing_pass(std::move((*records)[i]), {now, max_age, m_inherited});
    const Record* pass = std::get_if<Record>(&standing);
    answers[i] = pass ? complete(queries[i], *pass) : std::get<NoPass>(standing);
    if (pass && queries[i].reuses_tests) {
      const double failed = ledgers(max_age).read({queries[i].key.cell}, now).last_failure();
      if (failed > pass->saved) {
        answers[i] = NoPass{NoPass::Cause::failed, failed};
      }
    }
  }
  reject_incomplete_shards(*this, queries, answers);
  return answers;
}

PassAnswer Passes::complete(const PassQuery& query, const Record& pass) const {
  // A job that loses its runner uploads no failure. So where artifacts are the records, a later
  // plan to run the cell counts as one.
  if (pass.artifact != 0) {
    const Records plans =
        m_stores.artifacts->find_unsuccessful_plans(query.key.fingerprint, pass.saved);
    if (!plans.empty()) {
      return no_pass(NoPass::Cause::failure_may_be_lost, plans.front());
    }
  }
  CachedPass cached = cached_pass_of(pass);
  if (pass.notes.contains(k_excused_note)) {
    const TemporaryFolder folder;
    const auto fetched = fetch_result(query.key, cached, folder / "pass");
    if (!fetched) {
      return NoPass();
    }
    if (const Strings lapsed = results::lapsed_excuses(query.quarantined, fetched->result);
        !lapsed.empty()) {
      NoPass why = no_pass(NoPass::Cause::quarantine_ended, pass);
      why.detail = join_some(lapsed, 3);
      return why;
    }
  }
  cached.has_outputs = has_stored_outputs(query.key.fingerprint, pass);
  if (!cached.has_outputs && m_stores.artifacts) {
    if (const auto outputs = m_stores.artifacts->find_upload(pass.run, query.outputs_artifact)) {
      cached.has_outputs = true;
      cached.outputs_artifact = outputs->artifact;
    }
  }
  return cached;
}

bool Passes::has_stored_outputs(const std::string& fingerprint, const Record& pass) const {
  return pass.notes.contains(k_outputs_note) &&
         std::ranges::any_of(m_stores.find_stored(outputs_record(fingerprint)),
                             [&](const Record& outputs) { return id_of(outputs) == id_of(pass); });
}

bool Passes::has_failed_since(const std::string& fingerprint, double time) const {
  Records failures = m_stores.find_stored(failure_record(fingerprint));
  std::erase_if(failures, [&](const Record& failure) { return failure.saved <= time; });
  return !failures.empty() &&
         unanswered_failure(m_stores.find_stored(pass_record(fingerprint)), failures);
}

bool Passes::is_in_doubt(const std::string& fingerprint, double time) const {
  const auto found = read_records(m_stores, {{{"", fingerprint}}}, time);
  if (!found) {
    return true;
  }
  const FingerprintRecords& records = found->front();
  const auto is_later = [&](const std::optional<Record>& failure) {
    return failure && failure->saved > time - k_most_skew.count();
  };
  return is_later(unanswered_failure(records.passes, records.failures)) ||
         is_later(unanswered_failure(records.passes, records.markers)) ||
         (m_stores.artifacts &&
          !m_stores.artifacts->find_unsuccessful_plans(fingerprint, time).empty());
}

std::string Passes::environment() const {
  return m_stores.context.inherits_user_variables ? digest_of_variables(m_inherited) : "";
}

std::optional<results::ResultFolder> Passes::fetch_result(const PassKey& key,
                                                          const CachedPass& pass,
                                                          const fs::path& folder) const {
  if (!m_stores.fetch(pass_record(key.fingerprint), {pass.artifact, pass.id, pass.run}, folder)) {
    return std::nullopt;
  }
  return results::load_pass(folder, key.cell, key.fingerprint);
}

std::optional<results::ResultFolder> Passes::fetch_outputs(const PassKey& key,
                                                           const CachedPass& pass,
                                                           const fs::path& folder) const {
  if (!m_stores.fetch(outputs_record(key.fingerprint), {pass.outputs_artifact, pass.id, pass.run},
                      folder)) {
    return std::nullopt;
  }
  return results::load_pass(folder, key.cell, key.fingerprint);
}

AttemptGuard Passes::begin(std::string fingerprint, fs::path scratch) const {
  return {m_stores, m_inherited, std::move(fingerprint), std::move(scratch)};
}

}  // namespace ci_driver::history
