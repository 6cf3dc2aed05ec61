// NVIDIA's GPUs, through the program that comes with their driver.

#include <fmt/format.h>

#include "ci_driver/base/unicode.hpp"
#include "ci_driver/process/command.hpp"
#include "vendors.hpp"

namespace ci_driver::gpu {
namespace {

std::optional<std::uint64_t> bytes_of(std::string_view mebibytes) {
  const auto count = parse_unsigned(trim(mebibytes));
  return count ? std::optional(*count * k_mebibyte) : std::nullopt;
}

/// The name comes last, as it may hold a comma.
std::optional<Device> parse_device(std::string_view line) {
  const auto fields = split(line, ',');
  const std::string capability = fields.size() < 6 ? "" : replace_all(trim(fields[1]), ".", "");
  if (!line.starts_with("GPU-") || !parse_unsigned(capability)) {
    return std::nullopt;
  }
  Device device;
  device.vendor = Vendor::nvidia;
  device.id = device.token = device.uuid = fields[0];
  device.target = "sm_" + capability;
  device.memory = bytes_of(fields[2]);
  device.memory_used = bytes_of(fields[3]);
  device.driver = fmt::format("nvidia {}", trim(fields[4]));
  device.name = trim(std::string_view(fields[5].begin(), line.end()));
  return device;
}

}  // namespace

Inventory probe_nvidia_smi(const Host& host) {
  const process::Command command{
      {"nvidia-smi", "--query-gpu=uuid,compute_cap,memory.total,memory.used,driver_version,name",
       "--format=csv,noheader,nounits"},
      "/",
      host.env,
      2 * host.deadline};
  if (!process::find_program(command.arguments.front(), command.env, command.dir)) {
    return {};
  }
  std::string output;
  const process::Outcome outcome =
      process::run(command, [&](std::string_view piece) { output += piece; });
  Inventory inventory;
  for (const std::string& line : words(output, "\n")) {
    if (auto device = parse_device(line)) {
      inventory.devices.push_back(std::move(*device));
    } else {
      inventory.notes.push_back("nvidia-smi says: " + printable(abbreviate(line, 200)));
    }
  }
  if (!outcome.ok()) {
    inventory.notes.push_back("nvidia-smi: " + describe(outcome, command));
  }
  return inventory;
}

}  // namespace ci_driver::gpu
