#include "ci_driver/app/forget.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/core/scopes.hpp"
#include "ci_driver/inputs/cache_aliases.hpp"

namespace ci_driver::app {

OpenedPaths forget_learnt(const Project& project) {
  const store::Store& store = project.services.store;
  if (const std::string& scope = store.options().scopes.own; scope != k_local_scope) {
    throw UserError("`store forget` drops only what local runs have learnt, and this is {}", scope);
  }
  const auto [by_cell, is_whole] = project.past.learnt.forget();
  if (!is_whole) {
    log::warning("the remote's copy may have more; run this again once it can be read");
  }
  OpenedPaths all;
  for (const auto& [cell, opened] : by_cell) {
    all.add(opened);
  }
  // A cache that is restored through an alias would teach them again.
  inputs::forget_aliases(store, all);
  return all;
}

}  // namespace ci_driver::app
