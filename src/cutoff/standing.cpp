#include "ci_driver/cutoff/standing.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "ci_driver/core/cached_pass.hpp"

namespace ci_driver::cutoff {
namespace {

/// An outcome that may be due to `select` stands under the same one. A postsubmit run's also stands
/// for a pull request that selects less, unless the test has shown that some selection runs it.
bool stands_under(const results::TestPass& pass, const results::TestRecord& test,
                  const std::string& select, Tier tier) {
  using Kind = results::TestPass::Kind;
  if (!pass.select || *pass.select == select) {
    return true;
  }
  const bool is_contradicted =
      pass.kind == Kind::absent ||
      (pass.kind == Kind::skipped &&
       std::ranges::count(test.passes, Kind::passed, &results::TestPass::kind) > 0);
  const Strings then = words(*pass.select);
  const Strings now = words(select);
  return !is_contradicted && pass.tier == Tier::postsubmit && tier == Tier::presubmit &&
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
  if (!stands_under(pass, test, select, occasion.tier)) {
    return "its outcome may be due to another 'select'";
  }
  return std::nullopt;
}

}  // namespace ci_driver::cutoff
