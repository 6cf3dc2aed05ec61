#pragma once

#include "cell_setup.hpp"
#include "ci_driver/inputs/members.hpp"
#include "ci_driver/inputs/placement.hpp"

/// A cell's `outputs`, from its workspace to those of the cells that need it.
namespace ci_driver::run {

/// `tracked` is null outside a repository.
[[nodiscard]] inputs::Site site_of_outputs(const Settings& settings, const matrix::Cell& cell,
                                           const inputs::Paths* tracked);

/// How to leave a site as a clean checkout has it. Without a repository nothing tells sources from
/// strays, and in Actions what is there is the doing of `setup`, so then the rest stays.
[[nodiscard]] inputs::Placement::Clearing like_a_clean_checkout(const Settings& settings,
                                                                const inputs::Site& site);

/// The outputs in which the cell wrote nothing. Throws a UserError if one is missing.
[[nodiscard]] Strings untouched_outputs(const matrix::Cell& cell, const inputs::Products& products);

/// Writes the archive beside the cell's result.
void pack_outputs(const CellSetup& setup, std::vector<archive::Member> members);

/// Puts the outputs of `maker` at `site`, in the place of what earlier runs left there.
/// With `can_be_remade`, false if they might work only in the workspace where they were made.
[[nodiscard]] bool deliver_outputs(const CellSetup& setup, const results::ResultFolder& maker,
                                   const inputs::Site& site, inputs::Placement& placement,
                                   bool can_be_remade);

}  // namespace ci_driver::run
