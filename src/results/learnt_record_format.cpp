#include <algorithm>

#include "ci_driver/base/json.hpp"
#include "ci_driver/results/learnt_record.hpp"

namespace ci_driver::results {
namespace {

constexpr int k_learnt_schema = 1;

Json sighting_to_json(const Sighting& sighting) {
  Json json = ci_driver::to_json(sighting.opened);
  json.update({{"ran", sighting.ran},
               {"skipped", sighting.skipped},
               {"ended", sighting.ended},
               {"fingerprint", sighting.fingerprint}});
  put_if_set(json, "forgotten_at", sighting.forgotten_at);
  return json;
}

Sighting sighting_from_json(const Json& json) {
  Sighting sighting{opened_paths_from_json(json), json.at("ran"), json.at("skipped"),
                    json.at("ended"), json.at("fingerprint")};
  if (json.contains("forgotten_at")) {
    json.at("forgotten_at").get_to(sighting.forgotten_at);
  }
  std::ranges::sort(sighting.ran);
  std::ranges::sort(sighting.skipped);
  return sighting;
}

}  // namespace

std::string to_json(const LearntRecord& record) {
  Json entries = Json::array();
  for (const auto& [key, entry] : record.entries) {
    Json sightings = Json::object();
    for (const auto& [id, sighting] : entry.sightings) {
      sightings[id] = sighting_to_json(sighting);
    }
    entries.push_back({{"cell", key.first},
                       {"tier", k_tiers(key.second)},
                       {"sightings", std::move(sightings)},
                       {"replaced", entry.replaced}});
  }
  return compact({{"schema", k_learnt_schema},
                  {"includes", record.includes},
                  {"entries", std::move(entries)}});
}

LearntRecord learnt_record_from_json(std::string_view bytes) {
  return read_versioned(bytes, k_learnt_schema, "the record", [](const Json& json) {
    LearntRecord record{.includes = json.at("includes")};
    for (const Json& stored : json.at("entries").get_ref<const Json::array_t&>()) {
      const Tier tier = k_tiers.require(text_at(stored, "tier"), "tier");
      LearntEntry& entry = record.entries[{stored.at("cell").get<std::string>(), tier}];
      for (const auto& [id, sighting] : stored.at("sightings").get_ref<const Json::object_t&>()) {
        entry.sightings[id] = sighting_from_json(sighting);
      }
      stored.at("replaced").get_to(entry.replaced);
    }
    return record;
  });
}

}  // namespace ci_driver::results
