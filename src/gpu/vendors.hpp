#pragma once

#include "ci_driver/gpu/survey.hpp"

namespace ci_driver::gpu {

/// These list every usable device in the vendor's order, before any `*_VISIBLE_DEVICES`.
[[nodiscard]] Survey survey_kfd(const fs::path& sysroot);
/// Nothing if NVML is not installed, or cannot be loaded.
[[nodiscard]] std::optional<Survey> survey_nvml(const Host& host);
[[nodiscard]] Survey survey_nvidia_smi(const Host& host);

}  // namespace ci_driver::gpu
