#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "ci_driver/cutoff/keyed_stage.hpp"

namespace ci_driver::cutoff {

/// Where a ledger keeps how the stages without `reuse-tests` fared, as one test for each shard.
inline constexpr std::string_view k_other_stages = "\nother stages";

/// A job that has `reuse-tests`, on one platform and with one value for each axis. Its shards share
/// it. It is not safe to share between threads.
class KeyedJob {
public:
  struct Stage {
    std::size_t position;  ///< Among the cell's steps.
    std::string id;
    KeyedStage keyed;
    TestDurations durations = {};  ///< The plan's.
  };

  /// `cell` is any of its shards. Throws a UserError for an expression that fails.
  KeyedJob(const matrix::Matrix& matrix, const matrix::Cell& cell,
           const matrix::EvalContext& eval_context, CellInputs inputs);
  KeyedJob(const KeyedJob&) = delete;
  KeyedJob& operator=(const KeyedJob&) = delete;
  ~KeyedJob() = default;

  [[nodiscard]] std::deque<Stage>& stages() { return m_stages; }
  [[nodiscard]] Stage* stage_at(std::size_t position);
  [[nodiscard]] const Strings& step_names() const { return m_step_names; }
  [[nodiscard]] std::size_t shards() const { return m_shards; }
  /// The first stage without `reuse-tests` that does more than prepare.
  [[nodiscard]] const std::optional<std::string>& other_work() const { return m_other_work; }
  /// Whether the workflow runs `after` steps, which no result speaks for.
  [[nodiscard]] bool has_later_steps() const { return m_has_later_steps; }
  /// What the stages without `reuse-tests` rest on: everything.
  [[nodiscard]] const results::TestInputs& all_inputs() const { return m_all_inputs; }

private:
  CellInputs m_inputs;
  std::deque<Stage> m_stages;
  Strings m_step_names;
  std::size_t m_shards;
  std::optional<std::string> m_other_work;
  bool m_has_later_steps;
  results::TestInputs m_all_inputs;
};

/// The cell and the other shards of its job, as positions in the matrix.
[[nodiscard]] std::vector<std::size_t> shards_of(const matrix::Matrix& matrix, std::size_t cell);

/// The id that a ledger has for each of the cell's steps.
[[nodiscard]] Strings step_ids(const matrix::Matrix& matrix, const matrix::Cell& cell,
                               const matrix::EvalContext& eval_context);

}  // namespace ci_driver::cutoff
