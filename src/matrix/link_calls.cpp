// GitHub evaluates the `with` of a `workflow:` job, and the steps of `setup` and `after`. So what
// they read of a need must be known by name when the workflows are generated.

#include <fmt/core.h>

#include "ci_driver/matrix/actions.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "passes.hpp"

namespace ci_driver::matrix {
namespace {

/// One reference to a need, which a job of the main workflow passes to the workflow that it calls.
struct CallRead {
  const Job* reader;
  Span span;
  std::vector<std::size_t> givers;  ///< The cells of that job that the reader needs.
  NeedRead what;

  [[nodiscard]] bool is_given_by(const Cell& cell) const {
    return what.output.empty() ? cell.gives_result_to_call
                               : cell.values_for_calls.contains(what.output);
  }
};

std::vector<std::size_t> cells_named_in_needs(const Matrix& matrix, const Cell& reader,
                                              const std::string& job) {
  std::vector<std::size_t> cells;
  for (const Dependency& edge : reader.dependencies) {
    if (edge.kind == Dependency::Kind::cell && !matrix.cells[edge.target].job->is_cache() &&
        expr::same_name(matrix.cells[edge.target].job->name, job)) {
      cells.push_back(edge.target);
    }
  }
  std::ranges::sort(cells);
  return cells;
}

const Job* find_job(const Matrix& matrix, const std::string& name) {
  const auto found = std::ranges::find_if(matrix.jobs, [&](const auto& job) {
    return !job->is_cache() && expr::same_name(job->name, name);
  });
  return found == matrix.jobs.end() ? nullptr : found->get();
}

/// Finds what the jobs read, and reports what GitHub could not give them.
class CallReadsCollector {
public:
  CallReadsCollector(const Matrix& matrix, Diagnostics& diagnostics)
      : m_matrix(matrix), m_diagnostics(diagnostics) {}

  std::vector<CallRead> collect() && {
    const Job* last = nullptr;
    for (const Cell& cell : m_matrix.cells) {
      if (std::exchange(last, cell.job.get()) == cell.job.get()) {
        continue;
      }
      for_each_reference(cell.job->with(), [&](const auto& reference, const Span& span) {
        visit_in_with(cell, reference, span);
      });
      const yaml::Node steps{.items = {{.items = cell.job->setup}, {.items = cell.job->after()}}};
      for_each_reference(steps, [&](const auto& reference, const Span& span) {
        visit_in_steps(cell, reference, span);
      });
    }
    return std::move(m_reads);
  }

private:
  void visit_in_with(const Cell& call, const expr::Reference& reference, const Span& span) {
    const std::optional<std::string> name = job_named_in_call(reference);
    const Job* job = name ? find_job(m_matrix, *name) : nullptr;
    if (job && !job->is_workflow_call()) {
      add(call, reference, span, "'with'");
    }
  }

  void visit_in_steps(const Cell& cell, const expr::Reference& reference, const Span& span) {
    const std::optional<std::string> name = job_named_in_steps(reference);
    if (name && find_job(m_matrix, *name)) {
      add(cell, reference, span, "a step");
    } else if (name && !expr::same_name(*name, "plan")) {
      m_diagnostics.warning(span, fmt::format("there is no job '{}', so this is empty", *name));
    } else if (reference.lower_path() == Strings{"needs"} && !cell.needs().empty()) {
      m_diagnostics.warning(span, "'needs' as a whole has none of the job's needs here",
                            "write 'needs.JOB.result' or 'needs.JOB.outputs.NAME'");
    }
  }

  void add(const Cell& reader, const expr::Reference& reference, const Span& span,
           std::string_view place) {
    const std::string& name = reference.path[1].name;
    std::vector<std::size_t> givers = cells_named_in_needs(m_matrix, reader, name);
    const std::optional<NeedRead> what = NeedRead::of(reference);
    if (const Cell* other = find_cell_with_other_givers(reader, name, givers)) {
      m_diagnostics.error(
          span, fmt::format("{} and {} need different cells of '{}'", reader.id, other->id, name),
          "GitHub gives one value to all the cells of a job on a platform; read it in a stage");
    } else if (givers.empty()) {
      if (!expr::same_name(name, "plan")) {
        m_diagnostics.error(span, fmt::format("'{}' does not need '{}'", reader.job->name, name),
                            "name it in 'needs'");
      }
    } else if (reader.job->is_cache()) {
      m_diagnostics.error(span, fmt::format("a cache's 'setup' cannot read '{}'", name),
                          "the cache's key would not cover the value");
    } else if (!what) {
      m_diagnostics.error(
          span, fmt::format("{} can read only the result of '{}', or one output", place, name),
          "end it in '.result' or '.outputs.NAME', with letters, digits, '_' or '-'");
    } else {
      m_reads.push_back({reader.job.get(), span, std::move(givers), *what});
    }
  }

  [[nodiscard]] const Cell* find_cell_with_other_givers(
      const Cell& reader, const std::string& job, const std::vector<std::size_t>& givers) const {
    const auto found = std::ranges::find_if(m_matrix.cells, [&](const Cell& other) {
      return other.job == reader.job && cells_named_in_needs(m_matrix, other, job) != givers;
    });
    return found == m_matrix.cells.end() ? nullptr : &*found;
  }

  const Matrix& m_matrix;
  Diagnostics& m_diagnostics;
  std::vector<CallRead> m_reads;
};

void note_in_cells(Matrix& matrix, const CallRead& read) {
  for (const std::size_t index : read.givers) {
    Cell& giver = matrix.cells[index];
    if (giver.job->is_workflow_call()) {
      continue;  // Its own file declares its outputs.
    }
    if (read.what.output.empty()) {
      giver.gives_result_to_call = true;
    } else {
      giver.values_for_calls.insert(read.what.output);
      giver.read_values.insert(read.what.output);
    }
  }
  for (Cell& cell : matrix.cells) {
    if (cell.job.get() == read.reader && !cell.job->is_workflow_call()) {
      add_unique(cell.needs_in_steps, read.what);
    }
  }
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
                                    read.reader->name, other.id),
                        "the jobs that read it in 'with', 'setup' or 'after' must need the same "
                        "cells of a platform");
      return;
    }
  }
}

/// Where a platform is dispatched alone, the parameter would stand in for the values.
void refuse_param_named_as_input(const Matrix& matrix, const CallRead& read,
                                 Diagnostics& diagnostics) {
  for (const Param& param : matrix.params) {
    if (!read.reader->is_workflow_call() && expr::same_name(param.name, k_needed_input)) {
      diagnostics.error(
          read.span,
          fmt::format("this needs the input '{}', whose name a parameter has", k_needed_input),
          "give the parameter another name");
    }
  }
}

/// A platform's steps serve all its jobs, whatever they need.
void warn_of_jobs_in_platforms(const Matrix& matrix, Diagnostics& diagnostics) {
  for (const auto& platform : matrix.platforms) {
    const yaml::Node texts{.items = {{.items = platform->setup}, platform->container}};
    for_each_reference(texts, [&](const expr::Reference& reference, const Span& span) {
      const std::optional<std::string> name = job_named_in_steps(reference);
      if (name && !expr::same_name(*name, "plan")) {
        diagnostics.warning(span, fmt::format("a platform needs no '{}', so this is empty", *name),
                            "read it in a job's 'setup'");
      }
    });
  }
}

}  // namespace

std::optional<NeedRead> NeedRead::of(const expr::Reference& reference) {
  const Strings path = reference.lower_path();
  const bool is_result = path.size() == 3 && path[2] == "result";
  const bool is_value = path.size() == 4 && path[2] == "outputs" && is_word(path[3], "_-");
  if (path[0] != "needs" || (!is_result && !is_value)) {
    return std::nullopt;
  }
  return NeedRead{path[1], is_value ? path[3] : ""};
}

void link_calls(Matrix& matrix, Diagnostics& diagnostics) {
  const std::vector<CallRead> reads = CallReadsCollector(matrix, diagnostics).collect();
  for (const CallRead& read : reads) {
    note_in_cells(matrix, read);
  }
  for (const CallRead& read : reads) {
    refuse_mixed_givers(matrix, read, diagnostics);
    refuse_param_named_as_input(matrix, read, diagnostics);
  }
  warn_of_jobs_in_platforms(matrix, diagnostics);
}

}  // namespace ci_driver::matrix
