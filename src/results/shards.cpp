#include "ci_driver/results/shards.hpp"

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "ci_driver/base/hash.hpp"
#include "ci_driver/results/outcomes.hpp"

namespace ci_driver::results {
namespace {

constexpr std::size_t k_short_digest = 16;

/// One command's shares, by cell.
using Shares = std::map<std::string_view, const Share*>;

std::optional<std::string> compare_collections(const Shares& shares) {
  const auto& [first_cell, first] = *shares.begin();
  for (const auto& [cell, share] : shares) {
    if (share->collection != first->collection) {
      return fmt::format(
          "its shards did not collect the same tests, so some may have run in none: {} found {}, "
          "and {} found {}{}",
          first_cell, first->collected, cell, share->collected,
          share->collected == first->collected ? " with other names or parameters" : "");
    }
  }
  return std::nullopt;
}

std::optional<std::string> check_each_ran_once(const Shares& shares) {
  const std::size_t collected = shares.begin()->second->collected;
  std::set<std::size_t> dealt;
  std::size_t repeats = 0;
  for (const auto& [cell, share] : shares) {
    for (const std::size_t position : share->dealt) {
      repeats += position < collected && dealt.insert(position).second ? 0U : 1U;
    }
  }
  if (dealt.size() < collected) {
    return fmt::format("{} of its {} ran in no shard", collected - dealt.size(),
                       count_of(collected, "test"));
  }
  if (repeats > 0) {
    return fmt::format("{} of its {} ran in more than one shard", repeats,
                       count_of(collected, "test"));
  }
  return std::nullopt;
}

/// A test that several shards ran, such as a fixture, counts once.
std::optional<std::string> check_enough_ran(const Shares& shares) {
  std::unordered_set<std::string_view> ran;
  std::size_t skipped = 0;
  for (const auto& [cell, share] : shares) {
    ran.insert(share->ran.begin(), share->ran.end());
    skipped += share->skipped;
  }
  const auto why = judge_count(ran.size(), skipped, shares.begin()->second->min_tests);
  return why ? std::optional("in all its shards, " + *why) : std::nullopt;
}

std::optional<std::string> judge_shares(const Shares& shares, std::size_t results) {
  if (auto why = compare_collections(shares)) {
    return why;
  }
  if (results < shares.begin()->second->shards) {
    return std::nullopt;
  }
  if (auto why = check_each_ran_once(shares)) {
    return why;
  }
  return check_enough_ran(shares);
}

}  // namespace

Share share_of(const std::vector<TestCase>& cases, const std::optional<Deal>& deal,
               std::size_t shards, std::size_t min_tests) {
  Share share{.shards = shards, .min_tests = min_tests};
  std::unordered_map<std::string_view, std::string_view> ids;
  if (deal) {
    Hasher hash;
    for (const std::string& id : deal->collected) {
      hash.add("test", id);
      if (const auto found = deal->dealt.find(id); found != deal->dealt.end()) {
        share.dealt.push_back(share.collected);
        ids[found->second] = id;
      }
      ++share.collected;
    }
    share.collection = hash.hex();
  }
  for (const TestCase& test : cases) {
    if (test.outcome == Outcome::skipped) {
      ++share.skipped;
      continue;
    }
    const auto id = ids.find(test.name);
    const std::string key =
        fmt::format("{}\n{}", id == ids.end() ? test.name : id->second, test.place);
    share.ran.push_back(sha256(key).substr(0, k_short_digest));
  }
  return share;
}

std::optional<Shortfall> judge_shards(const std::vector<const Result*>& results) {
  std::map<std::pair<std::size_t, std::string_view>, Shares> commands;
  for (const Result* result : results) {
    for (std::size_t i = 0; i < result->stages.size(); ++i) {
      for (const Share& share : result->stages[i].shares) {
        if (!result->stages[i].allow_failure) {
          commands[{i, share.item}][result->cell] = &share;
        }
      }
    }
  }
  for (const auto& [command, shares] : commands) {
    const auto& [stage, item] = command;
    if (const auto why = judge_shares(shares, results.size())) {
      return Shortfall{stage, item.empty() ? *why : fmt::format("{}: {}", item, *why)};
    }
  }
  return std::nullopt;
}

}  // namespace ci_driver::results
