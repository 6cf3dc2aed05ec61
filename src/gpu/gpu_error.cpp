#include "ci_driver/gpu/gpu_error.hpp"

#include "ci_driver/base/regex.hpp"

namespace ci_driver::gpu {

std::optional<GpuError> recognise_gpu_error(std::string_view line) {
  static const Regex hang(
      "HW Exception by GPU|GPU Hang|GPU reset|amdgpu.*ring \\S+ timeout|hipErrorLaunchTimeOut|"
      "cudaErrorLaunchTimeout|CUDA_ERROR_LAUNCH_TIMEOUT|the launch timed out and was terminated|"
      "fallen off the bus|uncorrectable ECC "
      "error|(VK_ERROR|hipError)_?(DEVICE_LOST|ECCNotCorrectable)");
  static const Regex memory_fault(
      "Memory access fault by GPU|HSA_STATUS_ERROR_MEMORY_(FAULT|APERTURE_VIOLATION)|"
      "(hip|cuda)ErrorIllegalAddress|CUDA_ERROR_ILLEGAL_ADDRESS|an illegal memory access was "
      "encountered");
  if (hang.found_in(line)) {
    return GpuError::hang;
  }
  return memory_fault.found_in(line) ? std::optional(GpuError::memory_fault) : std::nullopt;
}

}  // namespace ci_driver::gpu
