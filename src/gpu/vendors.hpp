#pragma once

#include "ci_driver/gpu/survey.hpp"

namespace ci_driver::gpu {

/// These list every usable device in the vendor's order, before any `*_VISIBLE_DEVICES`.
[[nodiscard]] Survey survey_kfd(const fs::path& sysroot);
[[nodiscard]] Survey survey_nvml();

}  // namespace ci_driver::gpu
