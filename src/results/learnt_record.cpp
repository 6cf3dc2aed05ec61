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

Sighting sighting_in(const Result& result, const Observation& observation) {
  // Rounded as in its file, so that the run and its gate see the same.
  const double seconds = std::round(result.seconds * 1000) / 1000;
  Sighting sighting{.opened = observation.opened, .ended = result.started + seconds};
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
  entry.replaced[ids[0]] = entry.replaced[ids[1]] = entry.sightings.at(ids.back()).ended;
  entry.sightings[sha256(ids[0] + ids[1]).substr(0, k_sighting_id_digits)] = std::move(both);
  entry.sightings.erase(ids[0]);
  entry.sightings.erase(ids[1]);
}

}  // namespace

LearntInputs LearntRecord::inputs() const {
  LearntInputs inputs;
  for (const auto& [key, entry] : entries) {
    for (const auto& [id, sighting] : entry.sightings) {
      inputs[key.first].add(sighting.opened);
    }
  }
  return inputs;
}

bool LearntRecord::add(const Result& result, const OpenedPaths* forgettable) {
  const std::pair key(result.cell, result.tier);
  if (!result.observation || (result.observation->opened.empty() && !entries.contains(key))) {
    return false;
  }
  LearntEntry& entry = entries[key];
  Sighting seen = sighting_in(result, *result.observation);
  const std::string id = id_of_sighting(seen);
  if (entry.sightings.contains(id) || entry.replaced.contains(id)) {
    return false;
  }
  const bool adds =
      !seen.opened.empty() && std::ranges::none_of(entry.sightings, [&](const auto& known) {
        return subsumes(known.second, seen);
      });
  if (result.cutoff && !adds) {  // It repeats an old sighting, which must not pass for a new one.
    return false;
  }

  OpenedPaths accounted_for = forgettable ? *forgettable : OpenedPaths();
  accounted_for.add(seen.opened);
  bool forgets = false;
  for (const auto& [earlier_id, earlier] : entry.sightings) {
    // With this order, no two sightings can replace each other in different copies.
    if (std::tie(earlier.ended, earlier_id) > std::tie(seen.ended, id)) {
      continue;
    }
    if (subsumes(seen, earlier) ||
        (forgettable && earlier.ended <= result.started && has_stages_of(seen, earlier) &&
         accounted_for.includes(earlier.opened))) {
      entry.replaced[earlier_id] = seen.ended;
      forgets |= !seen.opened.includes(earlier.opened);
    }
  }
  drop_replaced_sightings(entry);
  if (!seen.opened.empty()) {
    entry.sightings[id] = std::move(seen);
  } else if (forgets) {
    entry.replaced[id] = seen.ended;  // So that it forgets only once.
  }
  return adds || forgets;
}

void LearntRecord::merge(const LearntRecord& other) {
  includes.insert(includes.end(), other.includes.begin(), other.includes.end());
  std::ranges::sort(includes);
  includes.erase(std::ranges::unique(includes).begin(), includes.end());
  for (const auto& [key, theirs] : other.entries) {
    LearntEntry& ours = entries[key];
    ours.sightings.insert(theirs.sightings.begin(), theirs.sightings.end());
    for (const auto& [id, time] : theirs.replaced) {
      ours.replaced[id] = std::max(ours.replaced[id], time);
    }
    drop_replaced_sightings(ours);
  }
}

void LearntRecord::prune() {
  for (auto& [key, entry] : entries) {
    while (entry.sightings.size() > k_sightings_kept) {
      join_oldest_sightings(entry);
    }
    for (const std::string& id : ids_by_time(entry.replaced, std::identity())) {
      if (entry.replaced.size() > k_replaced_kept) {
        entry.replaced.erase(id);
      }
    }
  }
}

}  // namespace ci_driver::results
