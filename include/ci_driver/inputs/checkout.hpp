#pragma once

#include "ci_driver/inputs/services.hpp"
#include "ci_driver/matrix/asset.hpp"

namespace ci_driver::inputs {

struct CheckoutRequest {
  const matrix::Asset& asset;  ///< It has a revision.
  fs::path workspace;          ///< A repository's relative path starts here.
  fs::path destination;        ///< No other process may use it meanwhile.
  const StringMap& env;        ///< The caller's, in which git finds its credentials.
  std::optional<Duration> timeout = {};
};

/// Replaces the destination with a pristine checkout, from the store or else from the first of the
/// asset's repositories that has the commit. Throws a UserError if they all lack it, and an
/// InfraError if one cannot be reached. Returns nothing if the store could not take it.
[[nodiscard]] std::optional<store::RestoredTree> fetch_checkout(const Services& services,
                                                                const CheckoutRequest& request);

}  // namespace ci_driver::inputs
