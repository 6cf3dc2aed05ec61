#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/gpu/inventory.hpp"

namespace ci_driver::gpu {

/// What a platform asks of a machine's GPUs.
struct GpuRequest {
  std::string target;
  std::size_t count = 1;
  std::optional<std::uint64_t> memory = {};  ///< Free on each. Without it, half of the device's.

  /// The devices of the right kind and size, whoever is using them.
  [[nodiscard]] std::vector<Device> candidates(const Inventory& inventory) const;
  /// Why the machine can never meet the request, as in "expected 1 gfx942, found 1 gfx1036".
  [[nodiscard]] std::optional<std::string> why_unmet(const Inventory& inventory) const;
  /// Why a candidate cannot be used now, if its memory is taken.
  [[nodiscard]] std::optional<std::string> why_too_full(const Device& device) const;
};

}  // namespace ci_driver::gpu
