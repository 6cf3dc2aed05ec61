#include "ci_driver/results/learnt_record.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <limits>
#include <tuple>

#include <fmt/core.h>

#include "ci_driver/base/hash.hpp"

namespace ci_driver::results {
namespace {

constexpr std::size_t k_sighting_id_digits = 12;
constexpr std::size_t k_sightings_kept = 8;
/// More than there are runs between the copies that a reader merges.
constexpr std::size_t k_replaced_kept = 24;
constexpr std::size_t k_commits_kept = 8;

Sighting sighting_in(const Result& result, const Observation& observation) {
  // Rounded as in its file, so that the run and its gate see the same.
  const double seconds = std::round(result.seconds * 1000) / 1000;
  Sighting sighting{.opened = observation.opened,
                    .ended = result.started + seconds,
                    .fingerprint = result.later_fingerprint().value_or("")};
  for (const StageResult& stage : result.stages) {
    (stage.status == Status::skipped ? sighting.skipped : sighting.ran).push_back(stage.name);
  }
  std::ranges::sort(sighting.ran);
  std::ranges::sort(sighting.skipped);
  return sighting;
}

std::string id_of_sighting(const Sighting& sighting) {
  Hasher hash;
  const auto add_all = [&](std::string_view kind, const auto& names) {
    for (const std::string& name : names) {
      hash.add(kind, name);
    }
  };
  add_all("file", sighting.opened.files);
  add_all("folder", sighting.opened.folders);
  add_all("ran", sighting.ran);
  add_all("skipped", sighting.skipped);
  hash.add("ended", fmt::format("{}", sighting.ended));
  return hash.hex().substr(0, k_sighting_id_digits);
}

/// Whether `other` adds nothing to `one`.
bool subsumes(const Sighting& one, const Sighting& other) {
  return one.opened.includes(other.opened) && std::ranges::includes(one.ran, other.ran);
}

/// Whether a whole run left out no stage that `earlier` had. Comparing what they skipped allows for
/// a stage that has since been renamed or removed.
bool has_stages_of(const Sighting& whole, const Sighting& earlier) {
  return std::ranges::includes(whole.ran, earlier.ran) ||
         std::ranges::includes(earlier.skipped, whole.skipped);
}

/// On the same inputs a cell would open the same files. If it opens fewer, then something hides
/// them, such as a build folder outside the checkout or a variable that narrows its tests.
bool has_inputs_of(const Result& result, const Sighting& earlier) {
  return result.fingerprint == earlier.fingerprint;
}

/// The keys of a map, the one with the earliest `time_of` its value first.
Strings ids_by_time(const auto& by_id, const auto& time_of) {
  Strings ids;
  for (const auto& [id, value] : by_id) {
    ids.push_back(id);
  }
  std::ranges::sort(ids, {}, [&](const std::string& id) {
    return std::pair(std::invoke(time_of, by_id.at(id)), std::string_view(id));
  });
  return ids;
}

void keep_latest(std::map<std::string, double>& times, std::size_t count) {
  for (const std::string& id : ids_by_time(times, std::identity())) {
    if (times.size() > count) {
      times.erase(id);
    }
  }
}

void merge_times(std::map<std::string, double>& ours, const std::map<std::string, double>& theirs) {
  for (const auto& [id, time] : theirs) {
    ours[id] = std::max(ours[id], time);
  }
}

bool counts_in(const Lineage& lineage, const Sighting& sighting) {
  return std::ranges::none_of(sighting.forgotten_at,
                              [&](const auto& commit) { return lineage.contains(commit.first); });
}

/// Names the head in all that its lineage has forgotten, so that those sightings stay forgotten
/// there when they are joined.
void renew_forgettings(LearntEntry& entry, const Lineage& lineage, double time) {
  for (auto& [id, sighting] : entry.sightings) {
    if (!counts_in(lineage, sighting)) {
      sighting.forgotten_at[lineage.head] = time;
    }
  }
}

void drop_replaced_sightings(LearntEntry& entry) {
  std::erase_if(entry.sightings,
                [&](const auto& sighting) { return entry.replaced.contains(sighting.first); });
}

/// Puts one sighting in the place of the two oldest.
void join_oldest_sightings(LearntEntry& entry) {
  const Strings ids = ids_by_time(entry.sightings, &Sighting::ended);
  const Sighting& first = entry.sightings.at(ids[0]);
  const Sighting& second = entry.sightings.at(ids[1]);
  Sighting both{.opened = first.opened,
                .ended = std::nextafter(second.ended, std::numeric_limits<double>::max())};
  both.opened.add(second.opened);
  std::ranges::set_union(first.ran, second.ran, std::back_inserter(both.ran));
  std::ranges::set_intersection(first.skipped, second.skipped, std::back_inserter(both.skipped));
  for (const auto& [commit, time] : first.forgotten_at) {
    if (const auto other = second.forgotten_at.find(commit); other != second.forgotten_at.end()) {
      both.forgotten_at[commit] = std::max(time, other->second);
    }
  }
  entry.replaced[ids[0]] = entry.replaced[ids[1]] = entry.sightings.at(ids.back()).ended;
  entry.sightings[sha256(ids[0] + ids[1]).substr(0, k_sighting_id_digits)] = std::move(both);
  entry.sightings.erase(ids[0]);
  entry.sightings.erase(ids[1]);
}

}  // namespace

LearntInputs LearntRecord::inputs(const Lineage& lineage) const {
  LearntInputs inputs;
  for (const auto& [key, entry] : entries) {
    for (const auto& [id, sighting] : entry.sightings) {
      if (counts_in(lineage, sighting)) {
        inputs[key.first].add(sighting.opened);
      }
    }
  }
  return inputs;
}

bool LearntRecord::add(const Result& result, const OpenedPaths* forgettable,
                       const Lineage& lineage) {
  const std::pair key(result.cell, result.tier);
  if (!result.observation || (result.observation->opened.empty() && !entries.contains(key))) {
    return false;
  }
  LearntEntry& entry = entries[key];
  Sighting seen = sighting_in(result, *result.observation);
  const std::string id = id_of_sighting(seen);
  // A shard's result comes again with the other shards', and may forget only then.
  const bool is_known = entry.sightings.contains(id);
  if ((is_known && !forgettable) || entry.replaced.contains(id)) {
    return false;
  }
  const bool adds = !is_known && !seen.opened.empty() &&
                    std::ranges::none_of(entry.sightings, [&](const auto& known) {
                      return subsumes(known.second, seen) && counts_in(lineage, known.second);
                    });
  if (result.cutoff && !adds) {  // It repeats an old sighting, which must not pass for a new one.
    return false;
  }

  OpenedPaths accounted_for = forgettable ? *forgettable : OpenedPaths();
  accounted_for.add(seen.opened);
  bool forgets = false;
  bool renews = false;
  for (auto& [earlier_id, earlier] : entry.sightings) {
    // With this order, no two sightings can replace each other in different copies.
    if (std::tie(earlier.ended, earlier_id) >= std::tie(seen.ended, id)) {
      continue;
    }
    if (subsumes(seen, earlier)) {
      entry.replaced[earlier_id] = seen.ended;
      renews |= seen.fingerprint != earlier.fingerprint;
    } else if (forgettable && earlier.ended <= result.started && !has_inputs_of(result, earlier) &&
               has_stages_of(seen, earlier) && accounted_for.includes(earlier.opened) &&
               counts_in(lineage, earlier)) {
      (lineage.head.empty() ? entry.replaced[earlier_id] : earlier.forgotten_at[lineage.head]) =
          seen.ended;
      forgets |= !seen.opened.includes(earlier.opened);
    }
  }
  if (forgets) {
    renew_forgettings(entry, lineage, seen.ended);
  }
  drop_replaced_sightings(entry);
  if (!seen.opened.empty()) {
    entry.sightings.try_emplace(id, std::move(seen));
  } else if (forgets) {
    entry.replaced[id] = seen.ended;  // So that it forgets only once.
  }
  return adds || forgets || renews;
}

void LearntRecord::forget_all() {
  for (auto& [key, entry] : entries) {
    // They must be the last that `prune` lets go of, whatever the clocks said.
    double latest = 0;
    for (const auto& [id, time] : entry.replaced) {
      latest = std::max(latest, time);
    }
    for (const auto& [id, sighting] : entry.sightings) {
      entry.replaced[id] = std::max(latest + 1, sighting.ended);
    }
    entry.sightings.clear();
  }
}

void LearntRecord::merge(const LearntRecord& other) {
  includes.insert(includes.end(), other.includes.begin(), other.includes.end());
  std::ranges::sort(includes);
  includes.erase(std::ranges::unique(includes).begin(), includes.end());
  for (const auto& [key, theirs] : other.entries) {
    LearntEntry& ours = entries[key];
    for (const auto& [id, sighting] : theirs.sightings) {
      merge_times(ours.sightings.try_emplace(id, sighting).first->second.forgotten_at,
                  sighting.forgotten_at);
    }
    merge_times(ours.replaced, theirs.replaced);
    drop_replaced_sightings(ours);
  }
}

void LearntRecord::prune() {
  for (auto& [key, entry] : entries) {
    while (entry.sightings.size() > k_sightings_kept) {
      join_oldest_sightings(entry);
    }
    for (auto& [id, sighting] : entry.sightings) {
      keep_latest(sighting.forgotten_at, k_commits_kept);
    }
    keep_latest(entry.replaced, k_replaced_kept);
  }
}

}  // namespace ci_driver::results
