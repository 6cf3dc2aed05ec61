#pragma once

#include "ci_driver/store/remote_gc.hpp"

namespace ci_driver::store {

/// Removes the garbage of `scopes`, except what has been written again since it was read. `result`
/// counts each removal at once, so it is right even if this throws.
void remove_garbage(const Remote& remote, const std::vector<ScopeContents>& scopes,
                    const std::vector<ScopeGarbage>& garbage, RemoteGcResult& result);

}  // namespace ci_driver::store
