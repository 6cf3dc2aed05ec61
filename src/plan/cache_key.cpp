#include <fmt/core.h>

#include "ci_driver/plan/fingerprint.hpp"
#include "definition_hasher.hpp"

namespace ci_driver::plan {
namespace {

/// A new version makes every project build every cache again.
constexpr std::string_view k_cache_key_version = "1";
constexpr std::string_view k_extended_mark = "from-";

bool is_default_checkout(const matrix::Checkout& checkout) {
  return checkout.depth == 1 && checkout.submodules == "false" && !checkout.lfs;
}

}  // namespace

/// It leaves out all that cannot alter the files built, since a new key costs hours.
Hasher hash_cache_definition(const DefinitionRequest& request) {
  const matrix::Job& job = *request.cell.job;
  // One build of a cache serves every tier, though its platform's setup may ask for the tier.
  DefinitionHasher hash(request, matrix::EvalContext(), DefinitionHasher::ActionPins::ignored);
  hash.add_version_and_arch(k_cache_key_version);
  hash.key({"path"}).add("path", job.cache().path.value);
  hash.key({"salt"}).add("salt", job.cache().salt);
  if (!is_default_checkout(job.checkout)) {
    hash.add_checkout();
  }
  hash.add_not_inputs();
  for (const matrix::ResolvedStep& step : hash.add_surroundings()) {
    if (step.after_success == expr::Truth::no) {
      continue;
    }
    hash.begin_stage(step);
    hash.add_condition(step);
    for (const matrix::ResolvedCommand& command : step.commands) {
      hash.add_command(command);
      hash.stage_key("run").add_unknowns(command.unknowns);
    }
  }
  hash.add_wheels_and_assets();
  return std::move(hash).finish();
}

std::string cache_key(std::string_view cache, std::string_view fingerprint) {
  return fmt::format("{}{}-{}", k_cache_key_prefix, cache, fingerprint);
}

std::string extended_key_prefix(std::string_view cache, std::string_view github_key,
                                std::string_view commit) {
  const std::string origin = Hasher().add("key", github_key).add("commit", commit).hex();
  return cache_key(cache, fmt::format("{}{:.16}-", k_extended_mark, origin));
}

bool is_extended_key(std::string_view github_key, std::string_view cache,
                     std::string_view fingerprint) {
  return github_key.starts_with(cache_key(cache, k_extended_mark)) &&
         github_key.ends_with(fingerprint);
}

}  // namespace ci_driver::plan
