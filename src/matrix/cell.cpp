#include "ci_driver/matrix/cell.hpp"

#include <algorithm>

namespace ci_driver::matrix {

CellId Cell::cell_id() const {
  CellId::Axes axes;
  for (const auto& [axis, value] : values) {
    axes.emplace_back(axis, value.text());
  }
  return {job->name, job->is_workflow_call() ? "" : platform().name, std::move(axes),
          job->shards() > 1 ? std::optional(shard) : std::nullopt};
}

std::vector<std::size_t> Cell::needs() const {
  std::vector<std::size_t> cells;
  for (const Dependency& dependency : dependencies) {
    if (dependency.is_need()) {
      cells.push_back(dependency.target);
    }
  }
  return cells;
}

std::vector<std::size_t> Cell::builders_of(const std::string& wheels) const {
  std::vector<std::size_t> cells;
  for (const Dependency& dependency : dependencies) {
    if (has(dependency.builds, wheels)) {
      cells.push_back(dependency.target);
    }
  }
  return cells;
}

bool Cell::has_wheels() const {
  return std::ranges::count(dependencies, Dependency::Kind::wheels, &Dependency::kind) > 0;
}

Strings Cell::products() const {
  return job->is_cache() ? Strings{job->cache().path.value} : outputs;
}

}  // namespace ci_driver::matrix
