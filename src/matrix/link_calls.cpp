// The `with` of a `workflow:` job is evaluated by GitHub. So what it reads of a job with stages
// must be known by name when the workflows are generated.

#include <fmt/core.h>

#include "ci_driver/matrix/actions.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "passes.hpp"

namespace ci_driver::matrix {
namespace {

/// One reference to a job with stages.
struct CallRead {
  const Cell* call;
  Span span;
  std::vector<std::size_t> givers;  ///< The cells of that job that the call needs.
  std::string value;                ///< In lower case; empty for the job's result.

  [[nodiscard]] bool is_given_by(const Cell& cell) const {
    return value.empty() ? cell.gives_result_to_call : cell.values_for_calls.contains(value);
  }
};

std::optional<CallRead> read_of_call(const Matrix& matrix, const Cell& call,
                                     const expr::Reference& reference, const Span& span,
                                     Diagnostics& diagnostics) {
  const std::optional<std::string> name = job_named_in_call(reference);
  const auto is_meant = [&](const auto& job) {
    return !job->is_workflow_call() && !job->is_cache() && expr::same_name(job->name, *name);
  };
  if (!name || std::ranges::none_of(matrix.jobs, is_meant)) {
    return std::nullopt;
  }
  std::vector<std::size_t> givers = call.needs();
  std::erase_if(givers, [&](std::size_t need) { return !is_meant(matrix.cells[need].job); });
  const Strings path = reference.lower_path();
  if (givers.empty()) {
    if (path[1] != "plan") {
      diagnostics.error(span, fmt::format("'{}' does not need '{}'", call.job->name, *name),
                        "name it in 'needs'");
    }
    return std::nullopt;
  }
  const bool is_result = path.size() == 3 && path[2] == "result";
  const bool is_value = path.size() == 4 && path[2] == "outputs" && is_word(path[3], "_-");
  if (!is_result && !is_value) {
    diagnostics.error(span,
                      fmt::format("'with' can read only the result of '{}', or one output", *name),
                      "end it in '.result' or '.outputs.NAME', with letters, digits, '_' or '-'");
    return std::nullopt;
  }
  return CallRead{&call, span, std::move(givers), is_value ? path[3] : ""};
}

std::vector<CallRead> reads_of_calls(const Matrix& matrix, Diagnostics& diagnostics) {
  std::vector<CallRead> reads;
  for (const Cell& call : matrix.cells) {
    for_each_reference(call.job->with(), [&](const expr::Reference& reference, const Span& span) {
      if (auto read = read_of_call(matrix, call, reference, span, diagnostics)) {
        reads.push_back(std::move(*read));
      }
    });
  }
  return reads;
}

/// GitHub keeps one set of outputs for all the cells of a job on a platform.
void refuse_mixed_givers(const Matrix& matrix, const CallRead& read, Diagnostics& diagnostics) {
  for (std::size_t i = 0; i < matrix.cells.size(); ++i) {
    const Cell& other = matrix.cells[i];
    const auto is_beside = [&](std::size_t giver) { return matrix.cells[giver].job == other.job; };
    if (read.is_given_by(other) && !has(read.givers, i) &&
        std::ranges::any_of(read.givers, is_beside)) {
      diagnostics.error(read.span,
                        fmt::format("'{}' could get this from {}, which it does not need",
                                    read.call->job->name, other.id),
                        "the jobs that read it in 'with' must need the same cells of a platform");
      return;
    }
  }
}

}  // namespace

void link_calls(Matrix& matrix, Diagnostics& diagnostics) {
  const std::vector<CallRead> reads = reads_of_calls(matrix, diagnostics);
  for (const CallRead& read : reads) {
    for (const std::size_t index : read.givers) {
      Cell& giver = matrix.cells[index];
      if (read.value.empty()) {
        giver.gives_result_to_call = true;
      } else {
        giver.values_for_calls.insert(read.value);
        giver.read_values.insert(read.value);
      }
    }
  }
  for (const CallRead& read : reads) {
    refuse_mixed_givers(matrix, read, diagnostics);
  }
}

}  // namespace ci_driver::matrix
