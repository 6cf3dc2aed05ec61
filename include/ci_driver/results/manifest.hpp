#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/results/result.hpp"

namespace ci_driver::results {

/// The file beside a result that lists the cell's outputs.
inline constexpr std::string_view k_manifest_file = "outputs.json";

/// What a cell made. A dependant's tests can be chosen from it, without the outputs themselves.
struct Manifest {
  std::string digest;  ///< As `Result::outputs_digest`.
  /// By path from the workspace's root: a digest of each file's mode and bytes, or of a link's
  /// text. Folders are left out.
  StringMap files = {};
  StringMap links = {};  ///< By the path of each link: where it leads, from the workspace's root.
  StringMap keys = {};   ///< By path: the bytes of each file that a dependant names as `keys`.
};

void save_manifest(const Manifest& manifest, const fs::path& folder);
/// Nothing if it is missing or damaged, or is not of this result's outputs.
[[nodiscard]] std::optional<Manifest> load_manifest(const ResultFolder& producer);

}  // namespace ci_driver::results
