#include "ci_driver/cutoff/deal.hpp"

#include <algorithm>

#include "ci_driver/base/json.hpp"

namespace ci_driver::cutoff {
namespace {

constexpr int k_deal_schema = 1;

}  // namespace

std::string to_json(const ShardDeal& deal, std::string_view key) {
  return compact({{"schema", k_deal_schema},
                  {"key", key},
                  {"shard", deal.shard},
                  {"shards", deal.shards},
                  {"tests", deal.tests}});
}

ShardDeal deal_from_json(std::string_view bytes, std::string_view key) {
  return read_versioned(bytes, k_deal_schema, "the deal of the tests", [&](const Json& json) {
    ShardDeal deal{json.at("shard"), json.at("shards"), json.at("tests")};
    if (text_at(json, "key") != key) {
      throw UserError("it is for other outputs than its needs have now");
    }
    if (deal.shard == 0 || deal.shard > deal.shards) {
      throw UserError("it has no shard {}", deal.shard);
    }
    return deal;
  });
}

std::vector<std::size_t> deal_by_time(const Strings& tests, const TestDurations& durations,
                                      std::size_t shards) {
  std::vector<std::pair<std::int64_t, std::size_t>> longest_first;
  for (std::size_t test = 0; test < tests.size(); ++test) {
    const auto known =
        durations.empty() ? durations.end() : durations.find(duration_key(tests[test]));
    longest_first.emplace_back(known == durations.end() ? 0 : -std::int64_t{known->second}, test);
  }
  std::ranges::sort(longest_first);

  std::vector<std::pair<std::int64_t, std::size_t>> loads;
  loads.reserve(shards);
  for (std::size_t shard = 0; shard < shards; ++shard) {
    loads.emplace_back(0, shard);
  }
  std::vector<std::size_t> takers(tests.size());
  std::size_t unknown = 0;
  for (const auto& [minus_milliseconds, test] : longest_first) {
    if (minus_milliseconds == 0) {
      takers[test] = loads[unknown++ % shards].second;
      continue;
    }
    takers[test] = loads.front().second;
    loads.front().first -= minus_milliseconds;
    std::rotate(loads.begin(), loads.begin() + 1,
                std::upper_bound(loads.begin() + 1, loads.end(), loads.front()));
  }
  return takers;
}

}  // namespace ci_driver::cutoff
