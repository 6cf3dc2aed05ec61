// NVIDIA's GPUs, through the stable part of NVML. Its header is not needed to build.
#include <array>

#include <gnu/libc-version.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/shared_library.hpp"
#include "ci_driver/process/command.hpp"
#include "vendors.hpp"

namespace ci_driver::gpu {
namespace {

constexpr int k_driver_not_loaded = 9;

struct Memory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

class Nvml {
public:
  explicit Nvml(SharedLibrary library) : m_library(std::move(library)) {}

  /// NVML's functions all return a code, which is 0 for success.
  template <typename... Arguments>
  int call(const char* name, Arguments... arguments) const {
    return m_library.function<int(Arguments...)>(name)(arguments...);
  }

  void require(const char* name, auto... arguments) const {
    if (const int code = call(name, arguments...); code != 0) {
      throw InfraError("{} failed with code {}", name, code);
    }
  }

  std::string text(const char* name, auto... arguments) const {
    std::array<char, 96> buffer{};
    require(name, arguments..., buffer.data(), static_cast<unsigned>(buffer.size() - 1));
    return buffer.data();
  }

private:
  SharedLibrary m_library;
};

/// The driver's version and a device's processes are only shown to people, so they may be missing.
void add_details(const Nvml& nvml, void* handle, Device& device) {
  struct Process {
    unsigned pid;
    unsigned long long memory;
  };
  device.driver = "nvidia";
  try {
    device.driver += " " + nvml.text("nvmlSystemGetDriverVersion");
    std::array<Process, 64> processes{};
    auto count = static_cast<unsigned>(processes.size());
    nvml.require("nvmlDeviceGetComputeRunningProcesses", handle, &count, processes.data());
    for (unsigned i = 0; i < count; ++i) {
      device.holders.push_back(fmt::format("pid {}", processes.at(i).pid));
    }
  } catch (const InfraError&) {
    return;
  }
}

/// Empty if NVML does not say.
std::string pci_address(const Nvml& nvml, void* handle) {
  struct PciInfo {
    std::array<char, 16> short_id;
    unsigned domain;
    unsigned bus;
    unsigned device;
    std::array<unsigned, 2> product;
    std::array<char, 32> id;
  } pci{};
  try {
    nvml.require("nvmlDeviceGetPciInfo_v3", handle, &pci);
    return fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
  } catch (const InfraError&) {
    return "";
  }
}

Device describe(const Nvml& nvml, unsigned index) {
  void* handle = nullptr;
  nvml.require("nvmlDeviceGetHandleByIndex_v2", index, &handle);
  int major = 0;
  int minor = 0;
  nvml.require("nvmlDeviceGetCudaComputeCapability", handle, &major, &minor);
  Device device;
  device.vendor = Vendor::nvidia;
  device.target = fmt::format("sm_{}{}", major, minor);
  device.name = nvml.text("nvmlDeviceGetName", handle);
  // CUDA numbers devices otherwise than NVML does, so they are picked by UUID.
  device.id = device.token = device.uuid = nvml.text("nvmlDeviceGetUUID", handle);
  device.pci = pci_address(nvml, handle);
  if (Memory memory{}; nvml.call("nvmlDeviceGetMemoryInfo", handle, &memory) == 0) {
    device.memory = memory.total;
    device.memory_used = memory.used;
  }
  add_details(nvml, handle, device);
  return device;
}

bool can_load_libraries(const Host& host) {
  if (!is_statically_linked()) {
    return true;
  }
  std::string version;
  process::run({{"getconf", "GNU_LIBC_VERSION"}, "/", host.env, host.deadline},
               [&](std::string_view piece) { version += piece; });
  return trim(version) == fmt::format("glibc {}", ::gnu_get_libc_version());
}

Inventory probe_with(const Nvml& nvml) {
  if (const int code = nvml.call("nvmlInit_v2"); code != 0) {
    return {{},
            {code == k_driver_not_loaded ? "NVML is installed, but NVIDIA's driver is not loaded"
                                         : fmt::format("NVML does not start: code {}", code)}};
  }
  Inventory inventory;
  unsigned count = 0;
  if (const int code = nvml.call("nvmlDeviceGetCount_v2", &count); code != 0) {
    inventory.notes.push_back(fmt::format("NVML cannot count the GPUs: code {}", code));
  }
  for (unsigned index = 0; index < count; ++index) {
    try {
      inventory.devices.push_back(describe(nvml, index));
    } catch (const InfraError& error) {
      inventory.notes.push_back(fmt::format("NVIDIA GPU {} is left out: {}", index, error.what()));
    }
  }
  nvml.call("nvmlShutdown");
  return inventory;
}

}  // namespace

std::optional<Inventory> probe_nvml(const Host& host) {
  const auto library =
      can_load_libraries(host) ? SharedLibrary::open("libnvidia-ml.so.1") : std::nullopt;
  return library ? std::optional(probe_with(Nvml(*library))) : std::nullopt;
}

}  // namespace ci_driver::gpu
