#include "standing_pass.hpp"

#include <algorithm>

#include "ci_driver/core/cached_pass.hpp"
#include "record_names.hpp"

namespace ci_driver::history {
namespace {

bool came_after(const Record& pass, const Record& failure) {
  if (pass.artifact == 0 && failure.artifact == 0) {
    return has(words(value_or(pass.notes, k_after_note)), id_of(failure));
  }
  // GitHub's clock dates all artifacts. Between it and a runner's, the runs' ids must agree.
  const bool has_one_clock = pass.artifact != 0 && failure.artifact != 0;
  return pass.saved > failure.saved && (has_one_clock || pass.run > failure.run);
}

Record newest_record(const Records& records) {
  return std::ranges::max(records, {}, &Record::saved);
}

/// Removes the passes that are too old or dated ahead. If none is left, it says why.
std::optional<NoPass> drop_misdated(Records& passes, const PassConditions& conditions) {
  if (passes.empty()) {
    return NoPass();
  }
  const Record newest = newest_record(passes);
  const double earliest = conditions.now - conditions.max_age.count();
  const double latest = conditions.now + k_most_skew.count();
  std::erase_if(passes,
                [&](const Record& pass) { return pass.saved < earliest || pass.saved > latest; });
  if (!passes.empty()) {
    return std::nullopt;
  }
  return no_pass(newest.saved > latest ? NoPass::Cause::dated_ahead : NoPass::Cause::expired,
                 newest);
}

std::optional<NoPass> why_void(const FingerprintRecords& records) {
  if (const auto failure = unanswered_failure(records.passes, records.failures)) {
    return no_pass(NoPass::Cause::failed, *failure);
  }
  if (const auto marker = unanswered_failure(records.passes, records.markers)) {
    return no_pass(NoPass::Cause::unfinished, *marker);
  }
  return std::nullopt;
}

NoPass had_other_variables(const Record& pass, const StringMap& inherited) {
  NoPass why = no_pass(NoPass::Cause::other_variables, pass);
  std::ranges::set_symmetric_difference(words(value_or(pass.notes, k_variables_note), "\n"),
                                        names_of_variables(inherited),
                                        std::back_inserter(why.variables));
  return why;
}

}  // namespace

NoPass no_pass(NoPass::Cause cause, const Record& record) {
  return {.cause = cause, .time = record.saved, .run = record.run};
}

std::optional<Record> unanswered_failure(const Records& passes, const Records& failures) {
  Records unanswered;
  std::ranges::copy_if(failures, std::back_inserter(unanswered), [&](const Record& failure) {
    return std::ranges::none_of(passes,
                                [&](const Record& pass) { return came_after(pass, failure); });
  });
  return unanswered.empty() ? std::nullopt : std::optional(newest_record(unanswered));
}

std::variant<Record, NoPass> standing_pass(FingerprintRecords records,
                                           const PassConditions& conditions) {
  if (auto why = drop_misdated(records.passes, conditions)) {
    return *why;
  }
  if (auto why = why_void(records)) {
    return *why;
  }
  const Record with_any_variables = newest_record(records.passes);
  const std::string environment = digest_of_variables(conditions.inherited);
  std::erase_if(records.passes, [&](const Record& pass) {
    return pass.is_local && value_or(pass.notes, k_environment_note) != environment;
  });
  // A pass that was just removed may have been the only one that came after a failure.
  if (records.passes.empty() || why_void(records)) {
    return had_other_variables(with_any_variables, conditions.inherited);
  }
  return newest_record(records.passes);
}

}  // namespace ci_driver::history
