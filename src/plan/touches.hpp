#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/plan/reads.hpp"

namespace ci_driver::plan {

/// Which zones and cells a change touches, and the words for why.
class Touches {
public:
  Touches(const matrix::Matrix& matrix, const Change& change, Reads& reads);

  /// Why the change touches the cell, if it does.
  [[nodiscard]] const std::optional<std::string>& of_cell(std::size_t cell) const {
    return m_cells[cell];
  }
  /// The same, but for its own files and its needs' alone: not for an edit of the matrix.
  [[nodiscard]] bool alters_inputs(std::size_t cell) const { return m_altered[cell]; }
  /// The first changed path in a zone, or null.
  [[nodiscard]] const std::string* in_zone(std::size_t zone) const { return m_zones[zone].first; }
  [[nodiscard]] std::string why_untouched(const matrix::Cell& cell) const;

private:
  struct Hits {
    const std::string* first = nullptr;
    std::size_t count = 0;
  };

  [[nodiscard]] std::optional<std::string> directly(std::size_t cell) const;

  const Change& m_change;
  const Reads& m_reads;
  std::vector<Hits> m_zones;
  std::vector<std::optional<std::string>> m_cells;
  std::vector<bool> m_altered;
};

}  // namespace ci_driver::plan
