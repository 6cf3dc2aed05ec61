#include "enclosing_shells.hpp"

#include <string>
#include <vector>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::run {
namespace {

/// Lists work folders and devices, each followed by a colon.
constexpr const char* k_held_variable = "CI_DRIVER_SHELL_HOLDS";

bool is_held_by_shell(const Settings& settings, const std::string& name) {
  return contains(":" + value_or(settings.env, k_held_variable), ":" + name + ":");
}

}  // namespace

void note_held_by_shell(StringMap& env, const CellPaths& paths, const gpu::Lease& lease) {
  env[k_held_variable] += paths.work.native() + ":";
  for (const gpu::Device& device : lease.devices) {
    env[k_held_variable] += device.id + ":";
  }
}

void refuse_folders_of_shell(const Settings& settings, const matrix::Cell& cell) {
  const CellPaths paths(settings, cell);
  if (is_held_by_shell(settings, paths.work) && !paths.try_to_lock()) {
    throw UserError("this shell is using the folders of {}; leave it first", cell.id);
  }
}

void refuse_gpus_of_shell(const Settings& settings, const gpu::GpuRequest& request) {
  if (!settings.env.contains(k_held_variable)) {
    return;
  }
  std::vector<gpu::Device> devices = request.candidates(gpu::probe(settings.gpu_allocator.host));
  const auto held = std::erase_if(devices, [&](const gpu::Device& device) {
    return is_held_by_shell(settings, device.id) && settings.gpu_allocator.holder_of(device);
  });
  if (held > 0 && devices.size() < request.count) {
    throw InfraError("this shell holds the {} that it needs; leave the shell first",
                     request.target);
  }
}

}  // namespace ci_driver::run
