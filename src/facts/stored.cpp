#include "ci_driver/facts/stored.hpp"

#include "cached_passes.hpp"
#include "caches.hpp"
#include "ci_driver/inputs/wheel_sources.hpp"
#include "shard_passes.hpp"

namespace ci_driver::facts {

bool ask_stores(const matrix::Matrix& matrix, const Sources& sources,
                const inputs::Services& services, const plan::Plan& draft, plan::Facts& facts) {
  find_caches(sources, services, draft, facts);
  if (sources.may_reuse) {
    find_cached_passes(matrix, services, draft, facts);
    drop_incomplete_shards(matrix, services.records, draft, facts);
  }
  return !facts.caches.empty() || !facts.cached_passes.empty();
}

void resolve_wheels(const matrix::Matrix& matrix, const Sources& sources,
                    const inputs::Services& services, plan::Facts& facts) {
  for (const matrix::Wheels& wheels : matrix.wheels) {
    const bool is_used = matrix.first_user_of(wheels) != nullptr;
    try {
      if (const auto resolved = is_used
                                    ? inputs::resolve_wheels(services, wheels, sources.workspace)
                                    : std::nullopt) {
        facts.resolved_wheels[wheels.name] = *resolved;
      }
    } catch (const InfraError& error) {
      facts.warnings.push_back(fmt::format(
          "the cells that need wheel set '{}' will look for it themselves, and are not reused: {}",
          wheels.name, error.what()));
    }
  }
}

}  // namespace ci_driver::facts
