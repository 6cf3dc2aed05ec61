#pragma once

#include "ci_driver/facts/gather.hpp"
#include "ci_driver/git/repository.hpp"

namespace ci_driver::facts {

/// Throws an InfraError that says why, where the change cannot be known for certain.
[[nodiscard]] plan::Change find_change(const matrix::Matrix& matrix, const Sources& sources,
                                       const Checkout& checkout);

[[nodiscard]] plan::Change change_of(const git::Differences& differences, std::string origin);

/// Fills in the folders that a known change adds or removes. The rest is as for `Repository::diff`.
void find_folders(plan::Change& change, const git::Repository& repository, const std::string& base,
                  const std::string& head, const git::Edits& edits = {});

}  // namespace ci_driver::facts
