#pragma once

#include "ci_driver/core/run_context.hpp"
#include "ci_driver/inputs/members.hpp"
#include "ci_driver/inputs/placement.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::inputs {

/// Where a cell leaves its `outputs`. `tracked` is null outside a repository.
[[nodiscard]] Site site_of_outputs(const fs::path& workspace, const matrix::Cell& cell,
                                   const Paths* tracked);

/// How to clear a site so that it is as in a clean checkout. Files that ci-driver did not make stay
/// outside a repository, where they may be sources, and in Actions, where `setup` put them there.
[[nodiscard]] Placement::Clearing like_a_clean_checkout(const Site& site,
                                                        const RunContext& context);

/// The outputs in which the cell wrote nothing. Throws a UserError if one is missing.
[[nodiscard]] Strings untouched_outputs(const matrix::Cell& cell, const Products& products);

/// Packs `members` into the file `to`, with a note of the workspace that they were made in. The
/// note is first written in the folder `work`.
void pack_outputs(std::vector<archive::Member> members, const fs::path& workspace,
                  const fs::path& work, const fs::path& to);

/// The archive that `pack_outputs` wrote for a cell.
struct PackedOutputs {
  std::string cell;
  fs::path file;
  std::string digest;
  /// The cell could run again here, which is better than using outputs that may work only in the
  /// workspace where they were made.
  bool can_be_remade = false;
};

/// Unpacks the outputs in the folder `work` and moves them to `site`, in place of what earlier runs
/// left there. Returns false, and leaves the site alone, if they should be remade instead.
[[nodiscard]] bool unpack_outputs(const PackedOutputs& packed, const Site& site,
                                  Placement& placement, const fs::path& work,
                                  const RunContext& context);

}  // namespace ci_driver::inputs
