#include "ci_driver/gpu/request.hpp"

#include <map>

#include <fmt/core.h>

#include "ci_driver/base/size.hpp"

namespace ci_driver::gpu {
namespace {

/// `sm_90a` is a way to compile for an sm_90. In ROCm's name for a family, such as `gfx110X`, the
/// `X` stands for any one character.
bool fits_target(std::string_view wanted, std::string_view target) {
  if (wanted.starts_with("sm_")) {
    return target == wanted.substr(0, wanted.find_last_of("0123456789") + 1);
  }
  return std::ranges::equal(wanted, target, [](char a, char b) { return a == b || a == 'X'; });
}

}  // namespace

std::vector<Device> GpuRequest::candidates(const Inventory& inventory) const {
  std::vector<Device> found;
  std::ranges::copy_if(inventory.devices, std::back_inserter(found), [&](const Device& device) {
    return fits_target(target, device.target) &&
           (!device.memory || *device.memory >= memory.value_or(0));
  });
  return found;
}

std::optional<std::string> GpuRequest::why_unmet(const Inventory& inventory) const {
  if (candidates(inventory).size() >= count) {
    return std::nullopt;
  }
  std::map<std::string, std::size_t> kinds;
  for (const Device& device : inventory.devices) {
    ++kinds[device.target + (memory && device.memory
                                 ? " with " + format_size(*device.memory, Rounding::down)
                                 : "")];
  }
  Strings found;
  for (const auto& [kind, number] : kinds) {
    found.push_back(fmt::format("{} {}", number, kind));
  }
  return fmt::format("expected {} {}{}, found {}{}", count, target,
                     memory ? " with " + format_size(*memory, Rounding::up) : "",
                     found.empty() ? "no GPU" : join(found, " and "),
                     inventory.notes.empty() ? "" : " (" + join(inventory.notes, "; ") + ")");
}

std::optional<std::string> GpuRequest::why_too_full(const Device& device) const {
  const auto free = device.memory_free();
  const std::uint64_t wanted = memory.value_or(device.memory.value_or(0) / 2);
  if (!free || *free >= wanted) {
    return std::nullopt;
  }
  return fmt::format(
      "expected {} of free memory on {}, found {}{}", format_size(wanted, Rounding::up), device.id,
      format_size(*free, Rounding::down),
      device.holders.empty() ? "" : ", the rest held by " + join_some(device.holders, 3));
}

}  // namespace ci_driver::gpu
