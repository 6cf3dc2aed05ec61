#include "ci_driver/facts/stored.hpp"

#include "caches.hpp"
#include "ci_driver/supply/wheel_sources.hpp"
#include "shard_passes.hpp"

namespace ci_driver::facts {
namespace {

using plan::Action;

void find_precedents(const matrix::Matrix& matrix, const store::Records& records,
                     const plan::Plan& draft, plan::Facts& facts) {
  std::vector<std::size_t> candidates;
  Strings names;
  for (std::size_t i = 0; i < draft.cells.size(); ++i) {
    const plan::PlannedCell& cell = draft.cells[i];
    // An untested cell may yet run, once a cache that it needs turns out to be stored.
    if (cell.is_recordable && has(matrix.cells[i].job->reuse, draft.tier) &&
        (cell.action == Action::run || cell.untested)) {
      candidates.push_back(i);
      names.insert(names.end(), {store::pass_record(*cell.fingerprint),
                                 store::failure_record(*cell.fingerprint)});
      if (!matrix.cells[i].outputs.empty()) {
        names.push_back(store::outputs_record(*cell.fingerprint));
      }
    }
  }
  const double since = seconds_since_1970() - matrix.reuse_for.count();
  const auto found =
      names.empty() ? std::map<std::string, store::Record>() : records.find(names, since);
  for (const std::size_t i : candidates) {
    const std::string& fingerprint = *draft.cells[i].fingerprint;
    const auto pass = found.find(store::pass_record(fingerprint));
    const auto failure = found.find(store::failure_record(fingerprint));
    if (pass == found.end() || pass->second.saved < since ||
        (failure != found.end() && failure->second.saved >= pass->second.saved)) {
      continue;
    }
    const store::Record& record = pass->second;
    const auto beside = records.artifact_beside(record, matrix.outputs_artifact(matrix.cells[i]));
    const bool is_stored = found.contains(store::outputs_record(fingerprint));
    facts.precedents[draft.cells[i].id] = {record.run, record.saved, record.artifact,
                                           is_stored || beside, is_stored ? 0 : beside.value_or(0)};
  }
}

}  // namespace

bool ask_stores(const matrix::Matrix& matrix, const Sources& sources,
                const supply::Services& services, const plan::Plan& draft, plan::Facts& facts) {
  find_caches(sources, services, draft, facts);
  if (sources.may_reuse) {
    find_precedents(matrix, services.records, draft, facts);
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
