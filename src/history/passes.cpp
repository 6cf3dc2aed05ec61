#include "ci_driver/history/passes.hpp"

#include <random>

#include "ci_driver/base/hash.hpp"

namespace ci_driver::history {
namespace {

// A pass's notes. Lists have an item to a line.
constexpr const char* k_after_note = "after";
constexpr const char* k_outputs_note = "outputs";
constexpr const char* k_environment_note = "environment";
constexpr const char* k_variables_note = "variables";
constexpr std::string_view k_need_note = "need ";

/// A pass from further ahead was dated by a wrong clock, and would outlive `reuse-for`.
constexpr Duration k_most_skew = std::chrono::minutes(15);

std::string random_id() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}", source(), source(), source());
}

std::string id_of(const Record& record) {
  return value_or(record.notes, k_id_note, fmt::format("{:.6f}", record.saved));
}

bool came_after(const Record& pass, const Record& failure) {
  if (pass.artifact == 0 && failure.artifact == 0) {
    return has(words(value_or(pass.notes, k_after_note)), id_of(failure));
  }
  // GitHub's clock dates all artifacts. Between it and a runner's, the runs' ids must agree.
  const bool has_one_clock = pass.artifact != 0 && failure.artifact != 0;
  return pass.saved > failure.saved && (has_one_clock || pass.run > failure.run);
}

/// A value may be a secret that the matrix does not know of, so only this is stored of them.
std::string digest_of_variables(const StringMap& variables) {
  Hasher hash;
  for (const auto& [name, value] : variables) {
    hash.add(name, value);
  }
  return hash.hex();
}

Strings names_of_variables(const StringMap& variables) {
  Strings names;
  for (const auto& [name, value] : variables) {
    names.push_back(name);
  }
  return names;
}

std::string describe_other_environment(const Record& pass, const StringMap& inherited) {
  Strings names;
  std::ranges::set_symmetric_difference(words(value_or(pass.notes, k_variables_note), "\n"),
                                        names_of_variables(inherited), std::back_inserter(names));
  return names.empty() ? "an inherited variable had another value"
                       : "the inherited variables differed in " + join_some(names, 3);
}

Pass pass_of(const Record& record, const std::vector<Record>& outputs) {
  Pass pass{
      record, value_or(record.notes, k_id_note), {value_or(record.notes, k_outputs_note), {}}};
  for (const auto& [name, digest] : record.notes) {
    if (name.starts_with(k_need_note)) {
      pass.digests.needs[name.substr(k_need_note.size())] = digest;
    }
  }
  pass.has_outputs = std::ranges::any_of(
      outputs, [&](const Record& packed) { return !pass.id.empty() && id_of(packed) == pass.id; });
  return pass;
}

Past judge_past(std::vector<Record> passes, const std::vector<Record>& failures,
                const std::vector<Record>& outputs, double since, const StringMap& inherited) {
  const double latest = seconds_since_1970() + k_most_skew.count();
  std::erase_if(passes,
                [&](const Record& pass) { return pass.saved < since || pass.saved > latest; });
  const auto in_any_environment = standing_pass(passes, failures);
  std::erase_if(passes, [environment = digest_of_variables(inherited)](const Record& pass) {
    return pass.is_local && value_or(pass.notes, k_environment_note) != environment;
  });
  if (const auto pass = standing_pass(passes, failures)) {
    return {pass_of(*pass, outputs)};
  }
  return {{}, in_any_environment ? describe_other_environment(*in_any_environment, inherited) : ""};
}

}  // namespace

std::optional<Record> standing_pass(const std::vector<Record>& passes,
                                    const std::vector<Record>& failures) {
  const auto is_outlived = [&](const Record& failure) {
    return std::ranges::any_of(passes,
                               [&](const Record& pass) { return came_after(pass, failure); });
  };
  if (passes.empty() || !std::ranges::all_of(failures, is_outlived)) {
    return std::nullopt;
  }
  return std::ranges::max(passes, {}, &Record::saved);
}

std::vector<Past> find_passes(const Records& records, const Strings& fingerprints, double since,
                              const StringMap& inherited) {
  const auto find = [&](std::string (*name_of)(std::string_view)) {
    Strings names;
    std::ranges::transform(fingerprints, std::back_inserter(names), name_of);
    return records.find(names, since);
  };
  // A failure is written before its marker goes, and a pass is evicted before its failure. Read in
  // this order, neither can slip through.
  const auto markers = find(running_record);
  auto failures = find(failure_record);
  const auto passes = find(pass_record);
  std::vector<Past> pasts(fingerprints.size());
  if (!markers || !failures || !passes) {  // What could not be read may hold a failure.
    return pasts;
  }
  for (std::size_t i = 0; i < pasts.size(); ++i) {
    std::ranges::copy((*markers)[i], std::back_inserter((*failures)[i]));
    const bool made_outputs = std::ranges::any_of(
        (*passes)[i], [](const Record& pass) { return pass.notes.contains(k_outputs_note); });
    pasts[i] = judge_past(
        (*passes)[i], (*failures)[i],
        made_outputs ? records.find_stored(outputs_record(fingerprints[i])) : std::vector<Record>(),
        since, inherited);
  }
  return pasts;
}

bool has_failed_since(const Records& records, const std::string& fingerprint, double time) {
  std::vector<Record> failures = records.find_stored(failure_record(fingerprint));
  std::erase_if(failures, [&](const Record& failure) { return failure.saved <= time; });
  return !failures.empty() &&
         !standing_pass(records.find_stored(pass_record(fingerprint)), failures);
}

AttemptGuard::AttemptGuard(const Records& records, std::string fingerprint)
    : m_records(records), m_fingerprint(std::move(fingerprint)), m_id(random_id()) {
  if (m_records.can_keep()) {
    m_markers = m_records.find_stored(running_record(m_fingerprint));
    m_failures = m_records.find_stored(failure_record(m_fingerprint));
    hide_passes();
  }
}

void AttemptGuard::hide_passes() {
  const std::string pass = pass_record(m_fingerprint);
  if (m_records.find_stored(pass).empty() && !m_records.is_remote_down()) {
    return;
  }
  const TemporaryFolder empty;
  m_has_marker = m_records.keep(running_record(m_fingerprint), empty.path(), {{k_id_note, m_id}});
  if (m_has_marker) {
    return;
  }
  m_records.forget(pass);
  // In Actions an artifact will carry the failure.
  if (!m_records.is_in_actions() && !m_records.find_stored(pass).empty()) {
    throw InfraError("the store cannot be written, so an earlier pass would outlive a failure");
  }
}

void AttemptGuard::remove_marker() const {
  if (m_has_marker || !m_markers.empty()) {
    m_records.forget(running_record(m_fingerprint));
  }
}

bool AttemptGuard::pass(const fs::path& result, const std::optional<fs::path>& outputs,
                        const Digests& digests, const StringMap& inherited) const {
  Strings after{m_id};
  std::ranges::transform(m_failures, std::back_inserter(after), id_of);
  std::ranges::transform(m_markers, std::back_inserter(after), id_of);
  StringMap notes{{k_id_note, m_id}, {k_after_note, join(after, "\n")}};
  if (outputs) {
    notes[k_outputs_note] = digests.outputs;
    std::ignore = m_records.keep(outputs_record(m_fingerprint), *outputs, {{k_id_note, m_id}});
  }
  for (const auto& [need, digest] : digests.needs) {
    notes[std::string(k_need_note) + need] = digest;
  }
  if (!m_records.is_in_actions()) {
    notes[k_environment_note] = digest_of_variables(inherited);
    notes[k_variables_note] = join(names_of_variables(inherited), "\n");
  }
  if (!m_records.keep(pass_record(m_fingerprint), result, std::move(notes))) {
    return false;
  }
  if (std::ranges::any_of(m_failures, &Record::is_unreadable)) {  // It has no id to list.
    m_records.forget(failure_record(m_fingerprint));
  }
  remove_marker();
  return true;
}

bool AttemptGuard::fail(const fs::path& result) const {
  // Another attempt that saw this one's marker and then passes has not seen this failure.
  if (!m_records.keep(failure_record(m_fingerprint), result, {{k_id_note, random_id()}})) {
    if (m_records.can_keep()) {
      m_records.forget(pass_record(m_fingerprint));
    }
    return false;
  }
  remove_marker();
  return true;
}

void AttemptGuard::withdraw() const {
  // Another attempt's marker, earlier or later, may be all that is left of a failure.
  const auto is_own = [&](const Record& marker) { return id_of(marker) == m_id; };
  if (m_has_marker && m_markers.empty() &&
      std::ranges::all_of(m_records.find_stored(running_record(m_fingerprint)), is_own)) {
    remove_marker();
  }
}

}  // namespace ci_driver::history
