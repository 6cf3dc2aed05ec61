#pragma once

#include <algorithm>
#include <map>
#include <ranges>
#include <string>

#include "layout.hpp"

namespace ci_driver::history {

/// Counts records by their names, until each of some cells has enough.
class WantedRecords {
public:
  WantedRecords(const Strings& cells, std::size_t count) {
    for (const std::string& cell : cells) {
      m_missing[cell_label(cell)] = count;
    }
  }

  /// Returns whether the record was still wanted.
  bool take(std::string_view record) {
    const std::string_view label = label_in_name(record);
    const auto missing = m_missing.find(label.substr(0, label.find('-') + 1));
    if (missing == m_missing.end() || missing->second == 0) {
      return false;
    }
    --missing->second;
    return true;
  }

  [[nodiscard]] bool has_all() const {
    return std::ranges::all_of(m_missing | std::views::values,
                               [](std::size_t count) { return count == 0; });
  }

private:
  std::map<std::string, std::size_t, std::less<>> m_missing;
};

}  // namespace ci_driver::history
