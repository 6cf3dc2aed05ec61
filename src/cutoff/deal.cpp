#include "ci_driver/cutoff/deal.hpp"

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

}  // namespace ci_driver::cutoff
