#include "ci_driver/matrix/cell.hpp"

#include <algorithm>
#include <functional>
#include <span>

namespace ci_driver::matrix {

namespace {

std::vector<std::size_t> targets_where(const Cell& cell, const auto& is_wanted) {
  std::vector<std::size_t> cells;
  for (const Dependency& dependency : cell.dependencies) {
    if (std::invoke(is_wanted, dependency)) {
      cells.push_back(dependency.target);
    }
  }
  return cells;
}

}  // namespace

CellId Cell::cell_id() const {
  CellId::Axes axes;
  for (const auto& [axis, value] : std::span(values).first(naming_values)) {
    axes.emplace_back(axis, expr::interpolate(value));
  }
  return {job->name, job->is_workflow_call() ? "" : platform().name, std::move(axes),
          shards() > 1 ? std::optional(shard) : std::nullopt};
}

const yaml::Node& Cell::runs_on() const {
  return settings.runs_on.is_null() ? platform().runs_on : settings.runs_on;
}

const Reads& Cell::reads() const {
  static const Reads nothing;
  return job_reads ? job_reads->all : nothing;
}

bool Cell::reads_in_steps(const Cell& need) const {
  return std::ranges::any_of(needs_in_steps, [&](const NeedRead& read) {
    return expr::same_name(read.job, need.job->name);
  });
}

std::optional<std::string> Cell::varying_context() const {
  if (!job_reads) {
    return std::nullopt;
  }
  for (const char* context : {"params", "schedule", "pr", "touched"}) {
    if (job_reads->in_stages.has({context})) {
      return context;
    }
  }
  const auto chooses_nothing = [](const std::string& member) {
    return has(Strings{"sha", "run_id", "run_number", "workspace", "workflow"}, member);
  };
  if (!std::ranges::all_of(job_reads->in_stages.members_of({"github"}), chooses_nothing)) {
    return "github";
  }
  if (!needs_in_steps.empty() || (reads_late_values && reads().has_late_values_of_needs())) {
    return "needs";
  }
  return std::nullopt;
}

std::vector<std::size_t> Cell::needs() const {
  return targets_where(*this, &Dependency::is_need);
}

std::vector<std::size_t> Cell::followed() const {
  return targets_where(*this, [](const Dependency& dependency) {
    return dependency.is_need() || dependency.kind == Dependency::Kind::judged;
  });
}

std::vector<std::size_t> Cell::awaited() const {
  return targets_where(*this, [](const Dependency& dependency) {
    return dependency.kind == Dependency::Kind::awaited;
  });
}

std::vector<std::size_t> Cell::builders_of(const std::string& wheels) const {
  return targets_where(
      *this, [&](const Dependency& dependency) { return has(dependency.builds, wheels); });
}

bool Cell::has_wheels() const {
  return std::ranges::count(dependencies, Dependency::Kind::wheels, &Dependency::kind) > 0;
}

Strings Cell::products() const {
  return job->is_cache() ? Strings{job->cache().path.value} : outputs;
}

}  // namespace ci_driver::matrix
