// AMD's GPUs, from the files that the kernel's KFD driver keeps in sysfs. ROCm is not needed.
#include <cerrno>
#include <map>

#include <fcntl.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/size.hpp"
#include "vendors.hpp"

namespace ci_driver::gpu {
namespace {

using Properties = std::map<std::string, std::uint64_t>;

std::string read_line(const fs::path& path) {
  return std::string(trim(try_read_file(path, k_mebibyte).value_or("")));
}

Properties parse_properties(std::string_view text) {
  Properties properties;
  for (const std::string_view line : split(text, '\n')) {
    if (const Strings fields = words(line); fields.size() == 2) {
      properties[fields[0]] = parse_unsigned(fields[1]).value_or(0);
    }
  }
  return properties;
}

std::map<std::uint64_t, fs::path> numbered_entries(const fs::path& folder) {
  std::map<std::uint64_t, fs::path> entries;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (const auto number = parse_unsigned(entry.path().filename().native())) {
      entries[*number] = entry.path();
    }
  }
  return entries;
}

/// 0, or the `errno` of opening a device file as ROCm would.
int access_error(const fs::path& path) {
  return Fd(::open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK)) ? 0 : errno;
}

std::string explain_denial(const fs::path& path, int error) {
  const char* advice =
      error == EACCES ? "join the group that owns it" : "a container must be given it";
  return fmt::format("cannot open {}: {}; {}", path.string(),
                     std::generic_category().message(error), advice);
}

void read_memory(const fs::path& node, const fs::path& drm, Device& device) {
  for (const auto& [number, bank] : numbered_entries(node / "mem_banks")) {
    Properties properties = parse_properties(read_line(bank / "properties"));
    if (properties["heap_type"] == 1 || properties["heap_type"] == 2) {
      device.memory = device.memory.value_or(0) + properties["size_in_bytes"];
      if (const auto used = parse_unsigned(read_line(bank / "used_memory"))) {
        device.memory_used = device.memory_used.value_or(0) + *used;
      }
    }
  }
  // These are the whole card's, so a partition takes them only for want of its own.
  const auto total = parse_unsigned(read_line(drm / "mem_info_vram_total"));
  const bool is_partition = device.memory && total && *device.memory < *total / 4 * 3;
  // An APU computes in system memory, and DRM's figures are only the firmware's carve-out.
  const bool is_apu = device.memory && total && *device.memory > *total;
  if (const auto used = parse_unsigned(read_line(drm / "mem_info_vram_used"));
      used && !is_partition && !is_apu) {
    device.memory = total ? total : device.memory;
    device.memory_used = std::max(*used, device.memory_used.value_or(0));
  }
}

void read_holders(const fs::path& kfd, const std::string& gpu_id, Device& device) {
  std::uint64_t held = 0;
  for (const auto& [pid, folder] : numbered_entries(kfd / "proc")) {
    if (const auto bytes = parse_unsigned(read_line(folder / ("vram_" + gpu_id))).value_or(0);
        bytes > 0) {
      device.holders.push_back(fmt::format("pid {} ({})", pid, format_size(bytes)));
      held += bytes;
    }
  }
  if (held > device.memory_used.value_or(0)) {
    device.memory_used = held;
  }
}

Device describe(Properties properties) {
  const std::uint64_t version = properties["gfx_target_version"];
  const std::uint64_t location = properties["location_id"];
  Device device;
  device.id = fmt::format("renderD{}", properties["drm_render_minor"]);
  device.target = version == 0 ? "unknown"
                               : fmt::format("gfx{}{:x}{:x}", version / 10000, version / 100 % 100,
                                             version % 100);
  device.name =
      fmt::format("AMD {:04x}, {} CUs", properties["device_id"],
                  properties["simd_count"] / std::max<std::uint64_t>(properties["simd_per_cu"], 1));
  device.uuid =
      properties["unique_id"] == 0 ? "" : fmt::format("GPU-{:016x}", properties["unique_id"]);
  device.pci = fmt::format("{:04x}:{:02x}:{:02x}.{}", properties["domain"],
                           (location >> 8U) & 0xFFU, (location >> 3U) & 0x1FU, location & 7U);
  return device;
}

std::string driver_version(const fs::path& sysroot) {
  const std::string version = read_line(sysroot / "sys/module/amdgpu/version");
  return version.empty() ? "amdgpu of Linux " + read_line("/proc/sys/kernel/osrelease")
                         : "amdgpu " + version;
}

}  // namespace

Inventory probe_kfd(const fs::path& sysroot) {
  const fs::path kfd = sysroot / "sys/class/kfd/kfd";
  Inventory inventory;
  std::size_t denied = 0;
  for (const auto& [number, node] : numbered_entries(kfd / "topology/nodes")) {
    // A container lists every node of the host, and refuses to read those that it was not given.
    Properties properties = parse_properties(read_line(node / "properties"));
    if (!properties.empty() && properties["simd_count"] == 0) {
      continue;
    }
    Device device = describe(properties);
    device.node = sysroot / "dev/dri" / device.id;
    const int error = properties.empty() ? EPERM : access_error(device.node);
    if (error == ENOENT || error == EPERM) {
      ++denied;
      continue;
    }
    if (error != 0) {  // ROCm does not start at all then.
      return {{}, {explain_denial(device.node, error)}};
    }
    device.token = std::to_string(inventory.devices.size());
    device.driver = driver_version(sysroot);
    read_memory(node, sysroot / "sys/class/drm" / device.id / "device", device);
    read_holders(kfd, read_line(node / "gpu_id"), device);
    inventory.devices.push_back(std::move(device));
  }
  if (const int error =
          inventory.devices.size() + denied > 0 ? access_error(sysroot / "dev/kfd") : 0;
      error != 0) {
    return {{}, {explain_denial(sysroot / "dev/kfd", error)}};
  }
  if (denied > 0) {
    inventory.notes.push_back(fmt::format("the host has {} more that this process is denied",
                                          count_of(denied, "AMD GPU")));
  }
  return inventory;
}

}  // namespace ci_driver::gpu
