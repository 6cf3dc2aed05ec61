#pragma once

#include <string>
#include <string_view>

#include "ci_driver/matrix/context.hpp"
#include "ci_driver/plan/input_sets.hpp"

namespace ci_driver::plan {

/// One for each cell: the hash of its definition, of what it reads and of what it needs.
[[nodiscard]] Strings fingerprints(const matrix::Matrix& matrix,
                                   const matrix::EvalContext& eval_context,
                                   const InputSets& input_sets, const Strings& digests,
                                   const StringMap& resolved_wheels);

/// The parts of a cell's definition that its fingerprint covers, each as `name: value`.
[[nodiscard]] Strings explain_definition(const matrix::Matrix& matrix, const matrix::Cell& cell,
                                         const matrix::EvalContext& eval_context,
                                         const StringMap& resolved_wheels);

inline constexpr std::string_view k_cache_key_prefix = "ci-driver-";

/// What a cache with this fingerprint is stored under.
[[nodiscard]] std::string cache_key(std::string_view cache, std::string_view fingerprint);

}  // namespace ci_driver::plan
