#include "ci_driver/cutoff/standing.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "ci_driver/core/cached_pass.hpp"

namespace ci_driver::cutoff {
namespace {

/// A skip may be due to `select`. It stands for a pull request that selects no more than the wider
/// tier did.
bool stands_under(const results::TestPass& pass, const std::string& select, Tier tier) {
  if (!pass.select || *pass.select == select) {
    return true;
  }
  const Strings then = words(*pass.select);
  const Strings now = words(select);
  return pass.tier != Tier::presubmit && tier == Tier::presubmit &&
         (now.empty() || !std::ranges::search(then, now).empty());
}

}  // namespace

std::string describe_devices(const std::vector<results::Device>& devices) {
  std::set<std::string> kinds;
  for (const results::Device& device : devices) {
    kinds.insert(fmt::format("{} with driver {}", device.target,
                             device.driver.empty() ? "unknown" : device.driver));
  }
  return join({kinds.begin(), kinds.end()}, ", ");
}

std::optional<std::string> why_unusable(const results::TestPass& pass,
                                        const results::TestRecord& test,
                                        const results::TestLedger& ledger,
                                        const std::string& select, const Occasion& occasion) {
  if (test.voids(pass)) {
    return "it has failed since it passed";
  }
  if (pass.time <= ledger.void_until) {
    return "a later run may have failed it, and left no record";
  }
  if (pass.time < occasion.now - occasion.max_age.count()) {
    return "its pass is older than 'reuse-for'";
  }
  if (pass.time > occasion.now + k_most_skew.count()) {
    return "its pass is dated in the future";
  }
  if (!pass.environment.empty() && pass.environment != occasion.environment) {
    return "it passed with other inherited variables";
  }
  if (occasion.devices && pass.devices != *occasion.devices) {
    return fmt::format("it passed on {}, and this is {}", pass.devices, *occasion.devices);
  }
  if (!stands_under(pass, select, occasion.tier)) {
    return "its outcome may be due to another 'select'";
  }
  return std::nullopt;
}

}  // namespace ci_driver::cutoff
