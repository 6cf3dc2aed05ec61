#include "shard_passes.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "ci_driver/results/shards.hpp"

namespace ci_driver::history {
namespace {

struct PassedShard {
  const PassKey* key;
  PassAnswer* answer;

  [[nodiscard]] const CachedPass& pass() const { return std::get<CachedPass>(*answer); }
};

std::optional<std::string> why_incomplete(const Passes& passes,
                                          const std::vector<PassedShard>& shards) {
  const TemporaryFolder folder;
  std::vector<results::Result> fetched;
  for (const PassedShard& shard : shards) {
    auto stored = passes.fetch_result(*shard.key, shard.pass(), folder / "shard");
    if (!stored) {
      return fmt::format("the result of {} cannot be fetched", shard.key->cell);
    }
    fetched.push_back(std::move(stored->result));
  }
  if (!std::ranges::all_of(fetched, [&](const results::Result& result) {
        return result.durations == fetched.front().durations;
      })) {
    return "their tests were dealt by other durations";
  }
  std::vector<const results::Result*> all;
  std::ranges::transform(fetched, std::back_inserter(all),
                         [](const results::Result& result) { return &result; });
  const auto shortfall = results::judge_shards(all);
  return shortfall ? std::optional(shortfall->reason) : std::nullopt;
}

void reject_shards(const std::vector<PassedShard>& shards, const std::string& why) {
  for (const PassedShard& shard : shards) {
    *shard.answer = NoPass{.cause = NoPass::Cause::incomplete_shards,
                           .time = shard.pass().time,
                           .run = shard.pass().run,
                           .detail = why};
  }
}

}  // namespace

void reject_incomplete_shards(const Passes& passes, const std::vector<PassQuery>& queries,
                              std::vector<PassAnswer>& answers) {
  std::map<std::string, std::vector<PassedShard>> by_job;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    const PassQuery& query = queries[i];
    if (query.shards == 1 || !std::holds_alternative<CachedPass>(answers[i])) {
      continue;
    }
    by_job[query.sharded_job].push_back({&query.key, &answers[i]});
  }
  for (const PassQuery& query : queries) {
    const std::vector<PassedShard> shards = std::exchange(by_job[query.sharded_job], {});
    if (shards.empty()) {
      continue;
    }
    // The shards that are still to run will deal as these did, so these must agree.
    const auto why = query.reuses_tests && shards.size() < query.shards
                         ? "another has no pass, so their tests are dealt anew"
                         : why_incomplete(passes, shards);
    if (why) {
      reject_shards(shards, *why);
    }
  }
}

}  // namespace ci_driver::history
