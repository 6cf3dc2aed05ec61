#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/plan/input_sets.hpp"

namespace ci_driver::plan {

/// Finds the file groups and the cells that a change affects, with a reason for each cell.
class AffectedCells {
public:
  AffectedCells(const matrix::Matrix& matrix, const Change& change, InputSets& input_sets);

  /// Why the change affects the cell, if it does.
  [[nodiscard]] const std::optional<std::string>& of_cell(std::size_t cell) const {
    return m_cells[cell];
  }
  /// Whether the change alters a file that the cell or a need reads. The matrix does not count.
  [[nodiscard]] bool alters_inputs(std::size_t cell) const { return m_altered[cell]; }
  /// The first changed path in a group, or null.
  [[nodiscard]] const std::string* in_group(std::size_t group) const {
    return m_groups[group].first;
  }
  [[nodiscard]] std::string why_unaffected(const matrix::Cell& cell) const;

private:
  struct Hits {
    const std::string* first = nullptr;
    std::size_t count = 0;
  };

  void find_listers(const ChangedPath& changed);
  [[nodiscard]] std::optional<std::string> directly(std::size_t cell) const;
  [[nodiscard]] std::optional<std::string> by_any_non_input(std::size_t cell);

  const Change& m_change;
  InputSets& m_input_sets;
  std::vector<Hits> m_groups;
  /// By learnt group: how the names in a folder that it lists have changed.
  std::map<std::size_t, std::string> m_listed;
  std::vector<std::optional<std::string>> m_cells;
  std::vector<bool> m_altered;
};

}  // namespace ci_driver::plan
