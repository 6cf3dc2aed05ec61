#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::gpu {

enum class Vendor { amd, nvidia };

/// A GPU, or one partition of one.
struct Device {
  Vendor vendor = Vendor::amd;
  std::string id;  ///< The same for every process on the host, in a container or not.
  std::string target;
  std::string name;
  std::string uuid;  ///< Empty if it has none. A card's partitions may share one.
  std::string pci;
  std::string token;  ///< What picks it in the vendor's `*_VISIBLE_DEVICES`.
  std::string driver;
  fs::path node;  ///< Its file under `/dev`, where it has one of its own.
  std::optional<std::uint64_t> memory;
  std::optional<std::uint64_t> memory_used;
  Strings holders;  ///< The processes that have memory on it.

  [[nodiscard]] std::optional<std::uint64_t> memory_free() const;
};

struct Inventory {
  std::vector<Device> devices;  ///< Those that a child process could use.
  Strings notes;                ///< Why others are left out.
};

/// Where `probe` looks, and the variables that restrict this process to some devices.
struct Host {
  fs::path sysroot = "/";
  StringMap env = {};
  Duration deadline = std::chrono::seconds(10);
};

/// Finds the host's GPUs. Throws an InfraError if the drivers do not answer within the deadline.
[[nodiscard]] Inventory probe(const Host& host);

/// Restricts a child's environment to `devices`, or with none, hides every GPU from it.
void set_visible_devices(StringMap& env, const std::vector<Device>& devices);

/// The names of the variables that `set_visible_devices` sets or removes.
[[nodiscard]] Strings visibility_variables();

}  // namespace ci_driver::gpu
