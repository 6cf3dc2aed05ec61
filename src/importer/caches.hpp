#pragma once

#include "draft.hpp"

// `actions/cache`, as a matrix's caches and folders.
namespace ci_driver::importer {

struct Store {
  std::string name;  ///< A wish, which another may have taken.
  Node definition;
  Steps builders = {};  ///< The steps that build a cache. A folder has none.
  std::string note = {};
};

/// Takes those uses of `actions/cache` out of `steps` that can be a cache or a folder, with the
/// steps that run on a miss. Each leaves an idle step behind.
[[nodiscard]] std::vector<Store> take_stores(const Outline& outline, Steps& steps,
                                             const Draft& draft);

}  // namespace ci_driver::importer
