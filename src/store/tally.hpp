#pragma once

#include <cstdint>
#include <optional>

#include "ci_driver/base/files.hpp"

namespace ci_driver::store {

/// An upper estimate of a store's size, so that a save need not read every entry to know that it
/// fits. Writers only add to it, and eviction corrects it. It throws nothing: a tally that cannot
/// be read only means counting again.
class Tally {
public:
  struct Balance {
    std::uint64_t bytes = 0;
    std::uint64_t counted = 0;  ///< When the store was last measured, in seconds since 1970.
  };

  explicit Tally(const fs::path& store) : m_file(fs::path(store) += ".usage") {}

  /// Adds `bytes` and returns the new balance, or nothing if the store has yet to be measured.
  [[nodiscard]] std::optional<Balance> add(std::uint64_t bytes) const;
  /// Enters a measurement that began at the balance `before`, and keeps what was added since.
  void correct(const std::optional<Balance>& before, std::uint64_t measured) const;

private:
  fs::path m_file;
};

}  // namespace ci_driver::store
