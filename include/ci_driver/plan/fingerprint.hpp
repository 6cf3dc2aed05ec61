#pragma once

#include <string>
#include <string_view>

#include "ci_driver/matrix/context.hpp"
#include "ci_driver/plan/reads.hpp"

namespace ci_driver::plan {

/// One for each cell: the hash of its definition, of what it reads and of what it needs.
[[nodiscard]] Strings fingerprints(const matrix::Matrix& matrix, const matrix::Situation& situation,
                                   const Reads& reads, const Strings& digests,
                                   const StringMap& pins);

/// The parts of a cell's definition that its fingerprint covers, each as `name: value`.
[[nodiscard]] Strings explain_definition(const matrix::Matrix& matrix, const matrix::Cell& cell,
                                         const matrix::Situation& situation, const StringMap& pins);

inline constexpr std::string_view k_cache_key_prefix = "ci-driver-";

/// What a cache with this fingerprint is stored under.
[[nodiscard]] std::string cache_key(std::string_view cache, std::string_view fingerprint);

}  // namespace ci_driver::plan
