#include "ci_driver/facts/stored.hpp"

#include "caches.hpp"
#include "ci_driver/supply/wheel_sources.hpp"
#include "precedents.hpp"
#include "shard_passes.hpp"

namespace ci_driver::facts {

bool ask_stores(const matrix::Matrix& matrix, const Sources& sources,
                const supply::Services& services, const plan::Plan& draft, plan::Facts& facts) {
  find_caches(sources, services, draft, facts);
  if (sources.may_reuse) {
    find_precedents(matrix, services, draft, facts);
    drop_incomplete_shards(matrix, services.records, draft, facts);
  }
  return !facts.caches.empty() || !facts.precedents.empty();
}

void pin_wheels(const matrix::Matrix& matrix, const Sources& sources,
                const supply::Services& services, plan::Facts& facts) {
  for (const matrix::Wheels& wheels : matrix.wheels) {
    const bool is_used = std::ranges::any_of(
        matrix.cells, [&](const matrix::Cell& cell) { return has(cell.wheels, wheels.name); });
    try {
      if (const auto pin =
              is_used ? supply::pin_wheels(services, wheels, sources.workspace) : std::nullopt) {
        facts.pins[wheels.name] = *pin;
      }
    } catch (const Fault& fault) {
      facts.warnings.push_back(fmt::format(
          "the cells that need wheel set '{}' will look for it themselves, and are not reused: {}",
          wheels.name, fault.what()));
    }
  }
}

}  // namespace ci_driver::facts
