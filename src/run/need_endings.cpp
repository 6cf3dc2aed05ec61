#include "need_endings.hpp"

#include "ci_driver/matrix/has_work.hpp"

namespace ci_driver::run {
namespace {

/// A cell with no result was held back, or had no failure to handle.
matrix::Ended ending_in_this_run(const Run& run, const matrix::Cell& cell) {
  const fs::path file = result_folder(run.settings, cell) / results::k_result_file;
  const auto bytes = try_read_file(file);
  if (!bytes) {
    return {};
  }
  results::Result result = results::result_from_json(*bytes, file.native());
  return {ending_of(result.status), std::move(result.outputs)};
}

}  // namespace

std::optional<matrix::Ended> unpassed_ending(const Run& run, const matrix::Cell& follower,
                                             std::size_t followed) {
  const matrix::Cell& cell = run.matrix.cells[followed];
  if (!has_work(run.matrix, cell, run.plan.eval_context()) ||
      has(run.schedule.skipped_needs, followed)) {
    return matrix::Ended();
  }
  if (follower.job->needs_passes()) {
    if (!cell.may_end_as_skipped) {  // Then it has passed, or the follower would not have started.
      return std::nullopt;
    }
  } else if (const auto found = run.schedule.unpassed.find(followed);
             found != run.schedule.unpassed.end()) {
    return found->second;
  }
  if (!has(run.schedule.cells, followed)) {
    return std::nullopt;
  }
  matrix::Ended ended = ending_in_this_run(run, cell);
  return ended.ending == matrix::Ending::success ? std::nullopt : std::optional(std::move(ended));
}

StringMap values_in_this_run(const Run& run, const matrix::Cell& cell) {
  return ending_in_this_run(run, cell).outputs;
}

}  // namespace ci_driver::run
