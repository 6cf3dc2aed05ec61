#pragma once

#include <cstddef>
#include <cstdint>

#include "ci_driver/history/sources.hpp"

// Removes the records and blobs that are older than `keep-history`.

namespace ci_driver::history {

struct Collected {
  std::size_t attempts = 0;
  std::uint64_t bytes = 0;
};

/// The scopes to which the caller's `keep-history` applies. A pull request can edit that key, so it
/// must not reach other scopes.
enum class Reach { own_scope, all_scopes };

/// Collects this machine's history. Other projects, and scopes out of reach, are kept for as long
/// as their last writer asked. Throws an InfraError.
Collected collect_here(const Sources& sources, Reach reach);
/// Calls `collect_here` for the own scope, unless that was done in the last day, or in the last
/// tenth of `keep-history`.
void collect_here_if_due(const Sources& sources);

/// Collects the matrix's history in a remote, whose clock says `now`. Throws an InfraError.
Collected collect_remote(const Sources& sources, const store::Remote& remote, Reach reach,
                         double now);

}  // namespace ci_driver::history
