#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/base/terminal.hpp"
#include "ci_driver/plan/planner.hpp"

namespace ci_driver::plan {

/// A past commit, to be planned as if it were a pull request.
struct PastCommit {
  std::string id;
  std::string message;
  Change change;
};

/// What one matrix would have run over many commits. The matrix must outlive it.
class Replay {
public:
  struct Total {
    std::size_t cells = 0;
    std::size_t gpu_cells = 0;
    double cost = 0;
  };
  struct Row {
    std::string commit;
    std::string title;
    Strings running;
    Total total;
  };

  Replay(const matrix::Matrix& matrix, std::string label,
         const std::optional<std::string>& matrix_file);

  [[nodiscard]] InputSets& input_sets() { return m_input_sets; }
  void add(const PastCommit& commit);

  [[nodiscard]] const std::string& label() const { return m_label; }
  [[nodiscard]] const std::vector<Row>& rows() const { return m_rows; }
  [[nodiscard]] const Strings& warnings() const { return m_warnings; }
  [[nodiscard]] const Total& total() const { return m_total; }
  /// In the matrix's order.
  [[nodiscard]] const std::vector<matrix::Named<Total>>& by_job() const { return m_by_job; }
  [[nodiscard]] const std::vector<matrix::Named<Total>>& by_platform() const {
    return m_by_platform;
  }

private:
  const matrix::Matrix& m_matrix;
  std::string m_label;
  InputSets m_input_sets;
  std::vector<Row> m_rows;
  Strings m_warnings;
  Total m_total;
  std::vector<matrix::Named<Total>> m_by_job;
  std::vector<matrix::Named<Total>> m_by_platform;
};

/// `other`, if not null, has replayed the same commits.
[[nodiscard]] std::string render_table(const Replay& replay, const Replay* other,
                                       const Painter& paint);
[[nodiscard]] std::string to_json(const Replay& replay, const Replay* other);

}  // namespace ci_driver::plan
