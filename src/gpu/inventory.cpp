#include <memory>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "vendors.hpp"

namespace ci_driver::gpu {
namespace {

constexpr const char* k_rocr = "ROCR_VISIBLE_DEVICES";
constexpr const char* k_hip = "HIP_VISIBLE_DEVICES";
constexpr const char* k_cuda = "CUDA_VISIBLE_DEVICES";
constexpr const char* k_ordinal = "GPU_DEVICE_ORDINAL";
constexpr const char* k_dri_prime = "DRI_PRIME";
constexpr const char* k_vulkan_disabled = "VK_LOADER_DRIVERS_DISABLE";

/// By position, or by a prefix of its UUID that no other has.
const Device* find_device(const std::vector<Device>& devices, std::string_view token) {
  if (const auto index = parse_unsigned(token)) {
    return *index < devices.size() ? &devices[*index] : nullptr;
  }
  const std::string prefix = lower_ascii(token);
  const auto fits = [&](const Device& device) {
    return lower_ascii(device.uuid).starts_with(prefix);
  };
  const bool is_unique =
      prefix.size() > std::string_view("gpu-").size() && std::ranges::count_if(devices, fits) == 1;
  return is_unique ? &*std::ranges::find_if(devices, fits) : nullptr;
}

/// As the vendors' runtimes do it: the first bad or repeated token ends the list.
void restrict(Inventory& inventory, const StringMap& env, const char* variable) {
  const auto list = env.find(variable);
  if (list == env.end()) {
    return;
  }
  std::vector<Device> visible;
  for (const std::string_view token : split(list->second, ',')) {
    const Device* device = find_device(inventory.devices, trim(token));
    if (!device || std::ranges::count(visible, device->id, &Device::id) > 0) {
      break;
    }
    visible.push_back(*device);
  }
  if (visible.size() < inventory.devices.size()) {
    inventory.notes.push_back(
        fmt::format("{}='{}' hides {}", variable, list->second,
                    count_of(inventory.devices.size() - visible.size(), "GPU")));
  }
  inventory.devices = std::move(visible);
}

Inventory probe_all(const Host& host) {
  Inventory amd = probe_kfd(host.sysroot);
  restrict(amd, host.env, k_rocr);
  restrict(amd, host.env, host.env.contains(k_hip) ? k_hip : k_cuda);
  const auto through_nvml = probe_nvml(host);
  Inventory nvidia = through_nvml ? *through_nvml : probe_nvidia_smi(host);
  restrict(nvidia, host.env, k_cuda);
  std::ranges::move(nvidia.devices, std::back_inserter(amd.devices));
  std::ranges::move(nvidia.notes, std::back_inserter(amd.notes));
  return amd;
}

/// Vulkan heeds none of the vendors' variables. Mesa's layer for choosing devices, which serves
/// every driver, puts the one named first, and after a `!` hides the others.
void set_vulkan_device(StringMap& env, const std::vector<Device>& devices) {
  env.erase(k_dri_prime);
  if (devices.empty()) {
    Strings disabled = words(value_or(env, k_vulkan_disabled), ",");
    for (const char* driver : {"*radeon*", "*amd*", "*nvidia*"}) {
      add_unique(disabled, std::string(driver));
    }
    env[k_vulkan_disabled] = join(disabled, ",");
  } else if (!devices.front().pci.empty()) {
    env[k_dri_prime] = fmt::format("pci-{}{}", join(words(devices.front().pci, ":."), "_"),
                                   devices.size() == 1 ? "!" : "");
  }
}

}  // namespace

std::optional<std::uint64_t> Device::memory_free() const {
  return memory && memory_used ? std::optional(*memory - std::min(*memory, *memory_used))
                               : std::nullopt;
}

Inventory probe(const Host& host) {
  // A call into a wedged driver cannot be interrupted, only abandoned.
  const auto inventory = std::make_shared<Inventory>();
  if (!call_or_abandon([inventory, host] { *inventory = probe_all(host); }, host.deadline)) {
    throw InfraError("the GPU driver did not answer the probe within {}",
                     format_duration(host.deadline));
  }
  return std::move(*inventory);
}

void set_visible_devices(StringMap& env, const std::vector<Device>& devices) {
  // HIP's variables index what ROCr's leaves, so setting both would hide the device.
  for (const char* variable : {k_rocr, k_hip, k_cuda, k_ordinal}) {
    env.erase(variable);
  }
  Strings tokens;
  std::ranges::transform(devices, std::back_inserter(tokens), &Device::token);
  const bool is_amd = !devices.empty() && devices.front().vendor == Vendor::amd;
  env[k_rocr] = is_amd ? join(tokens, ",") : "";
  if (!is_amd) {
    env[k_cuda] = join(tokens, ",");
  }
  set_vulkan_device(env, devices);
}

Strings visibility_variables() {
  return {k_rocr, k_hip, k_cuda, k_ordinal, k_dri_prime, k_vulkan_disabled};
}

}  // namespace ci_driver::gpu
