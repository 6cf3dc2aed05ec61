#pragma once

#include "ci_driver/gpu/inventory.hpp"

namespace ci_driver::gpu {

/// These list every usable device in the vendor's order, before any `*_VISIBLE_DEVICES`.
[[nodiscard]] Inventory probe_kfd(const fs::path& sysroot);
/// Nothing if NVML is not installed, or cannot be loaded.
[[nodiscard]] std::optional<Inventory> probe_nvml(const Host& host);
[[nodiscard]] Inventory probe_nvidia_smi(const Host& host);

}  // namespace ci_driver::gpu
