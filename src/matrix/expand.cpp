#include <functional>
#include <map>
#include <set>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/context.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "passes.hpp"
#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

constexpr std::size_t k_most_cells = 4096;

/// Every combination of the job's axes, or nothing if there are too many.
std::optional<std::vector<AxisValues>> combinations(const Job& job) {
  std::vector<AxisValues> all(1);
  for (const Named<expr::Array>& axis : job.axes()) {
    if (all.size() * axis.value.size() > k_most_cells) {
      return std::nullopt;
    }
    for (const AxisValues& start : std::exchange(all, {})) {
      for (const expr::Value& value : axis.value) {
        all.emplace_back(start).emplace_back(axis.name, value);
      }
    }
  }
  std::erase_if(all, [&](const AxisValues& values) {
    StringMap texts;
    for (const auto& [axis, value] : values) {
      texts[axis] = value.text();
    }
    return std::ranges::any_of(job.excluded(), [&](const StringMap& exclusion) {
      return std::ranges::includes(texts, exclusion);
    });
  });
  return all;
}

Cell make_cell(const std::shared_ptr<const Job>& job, const AxisValues& values, std::size_t shard) {
  Cell cell;
  cell.job = job;
  cell.values = values;
  cell.shard = shard;
  cell.id = cell.cell_id().text();
  return cell;
}

/// The cell's edge to another cell, which is added as that of a wheel builder if there is none.
Dependency& edge_to_cell(Cell& cell, std::size_t target) {
  const auto found = std::ranges::find_if(cell.dependencies, [&](const Dependency& dependency) {
    return dependency.target == target && dependency.leads_to_cell();
  });
  return found != cell.dependencies.end()
             ? *found
             : cell.dependencies.emplace_back(Dependency{target, Dependency::Kind::wheel_builder});
}

/// Gives the cell an edge to `target`, an element of `all`, unless it has one.
template <typename T>
void add_edge(Cell& cell, Dependency::Kind kind, const std::vector<T>& all, const T& target) {
  const auto position = static_cast<std::size_t>(&target - all.data());
  if (std::ranges::none_of(cell.dependencies, [&](const Dependency& dependency) {
        return dependency.kind == kind && dependency.target == position;
      })) {
    cell.dependencies.push_back({position, kind});
  }
}

class Expander {
public:
  Expander(Matrix& matrix, Diagnostics& diagnostics)
      : m_matrix(matrix), m_diagnostics(diagnostics) {}

  void expand() {
    if (!std::ranges::all_of(m_matrix.jobs, [&](const auto& job) { return add_cells(job); })) {
      m_matrix.cells.clear();
      return;
    }
    for (Cell& cell : m_matrix.cells) {
      for (const LocatedTemplate& need : cell.job->needs) {
        add_need(cell, need);
      }
      for (const LocatedTemplate& output : cell.job->outputs()) {
        add_output(cell, output);
      }
    }
    for (const auto& job : m_matrix.jobs) {
      if (!job->is_cache() || !job->cache().anywhere) {
        visit(job.get());
      }
    }
    for (const Cell& cell : m_matrix.cells) {
      check_overlaps(cell);
    }
    reorder();
  }

private:
  bool add_cells(const std::shared_ptr<const Job>& job) {
    const auto all = combinations(*job);
    if (!all || m_matrix.cells.size() + (all->size() * job->shards()) > k_most_cells) {
      m_diagnostics.error(job->span,
                          fmt::format("this makes more cells than the limit of {}", k_most_cells));
      return false;
    }
    if (all->empty()) {
      m_diagnostics.error(job->span, fmt::format("'exclude' leaves job '{}' no cell", job->name));
    }
    for (const AxisValues& values : *all) {
      for (std::size_t shard = 1; shard <= job->shards(); ++shard) {
        m_matrix.cells.push_back(make_cell(job, values, shard));
      }
    }
    return true;
  }

  /// Nothing where the text has an error, which is then reported.
  std::string evaluate(const LocatedTemplate& text, const Cell& cell) {
    try {
      return text.value.render(timeless_context(cell));
    } catch (const UserError& error) {
      m_diagnostics.error(text.span, error.what());
      return "";
    }
  }

  void add_need(Cell& cell, const LocatedTemplate& need) {
    const std::string name = evaluate(need, cell);
    if (const Wheels* wheels = find_named(m_matrix.wheels, name)) {
      add_edge(cell, Dependency::Kind::wheels, m_matrix.wheels, *wheels);
      add_builders(cell, *wheels);
    } else if (const Asset* asset = find_named(m_matrix.assets, name)) {
      add_edge(cell, Dependency::Kind::asset, m_matrix.assets, *asset);
    } else if (const Folder* folder = find_named(m_matrix.folders, name)) {
      if (!find_named(cell.folders, name)) {
        cell.folders.push_back(*folder);
      }
    } else {
      for (const std::size_t other : need_cells(cell, name, need)) {
        edge_to_cell(cell, other).kind = Dependency::Kind::cell;
      }
    }
  }

  void add_builders(Cell& cell, const Wheels& wheels) {
    if (!wheels.job) {
      return;
    }
    for (const std::size_t other : need_cells(cell, evaluate(*wheels.job, cell), *wheels.job)) {
      add_unique(edge_to_cell(cell, other).builds, wheels.name);
    }
  }

  void add_output(Cell& cell, const LocatedTemplate& output) {
    const std::string path = evaluate(output, cell);
    if (path.empty() && !output.value.is_constant()) {
      return;
    }
    std::optional<std::string> why = why_not_inside(path);
    const std::string normal = join(words(fs::path(path).lexically_normal().native(), "/"), "/");
    try {
      std::ignore = Pattern::parse(normal);
    } catch (const SyntaxError& error) {
      why = why.value_or(error.what());
    }
    if (why) {
      m_diagnostics.error(output.span, fmt::format("'{}' cannot be an output: {}", path, *why));
    } else {
      add_unique(cell.outputs, normal);
    }
  }

  /// The cells that `name` means for `cell`. Their jobs are noted for `visit`.
  std::vector<std::size_t> need_cells(const Cell& cell, const std::string& name,
                                      const LocatedTemplate& need) {
    if (name.empty() && !need.value.is_constant()) {  // `${{ platform.gpu && 'llvm' || '' }}`
      return {};
    }
    std::vector<std::size_t> chosen = select(
        m_matrix, name, cell.job->runs_for_git_tag ? TagJobs::like_others : TagJobs::if_named);
    const auto is_beside = [&](std::size_t other) {
      const Job& job = *m_matrix.cells[other].job;
      return job.name == name && job.platform == cell.job->platform;
    };
    if (std::ranges::any_of(chosen, is_beside)) {
      std::erase_if(chosen, std::not_fn(is_beside));
    }
    if (chosen.empty()) {
      m_diagnostics.error(need.span, fmt::format("'{}' needs unknown '{}'", cell.job->name, name),
                          suggest_need(name));
    }
    for (const std::size_t other : chosen) {
      auto& edges = m_edges[cell.job.get()];
      const Job* needed = m_matrix.cells[other].job.get();
      if (std::ranges::count(edges, needed, &Located<const Job*>::value) == 0) {
        edges.push_back({needed, need.span});
        refuse_release_without_tag(*cell.job, *needed, need.span);
      }
    }
    return chosen;
  }

  /// A need runs whenever its dependant does, whatever its own `when` says.
  void refuse_release_without_tag(const Job& job, const Job& needed, const Span& span) {
    if (needed.is_only_for_git_tags() && !job.is_only_for_git_tags()) {
      m_diagnostics.error(
          span,
          fmt::format("'{}' would start '{}', which is only for git tags", job.name, needed.name),
          fmt::format("give '{}' 'when: git-tag' too", job.name));
    }
  }

  [[nodiscard]] std::string suggest_need(const std::string& name) const {
    if (name.find_first_of("@/") != std::string::npos) {
      return suggest_selector(m_matrix, name);
    }
    Strings choices = names_of(m_matrix.wheels);
    std::ranges::move(names_of(m_matrix.assets), std::back_inserter(choices));
    std::ranges::move(names_of(m_matrix.folders), std::back_inserter(choices));
    for (const auto& job : m_matrix.jobs) {
      add_unique(choices, job->name);
    }
    return suggest(name, choices);
  }

  /// Orders whole jobs, not cells: in a workflow, a job's cells on a platform start together.
  void visit(const Job* job) {
    if (has(m_ordered, job)) {
      return;
    }
    m_path.push_back(job);
    for (const auto& [needed, span] : m_edges[job]) {
      if (const auto first = std::ranges::find(m_path, needed); first != m_path.end()) {
        Strings ids;
        std::transform(first, m_path.end(), std::back_inserter(ids), std::mem_fn(&Job::name));
        m_diagnostics.error(
            span, fmt::format("needs form a cycle: {} -> {}", join(ids, " -> "), needed->name));
      } else {
        visit(needed);
      }
    }
    m_path.pop_back();
    m_ordered.push_back(job);
  }

  void check_overlaps(const Cell& cell) {
    std::vector<std::pair<std::string, const Cell*>> delivered;
    for (const std::size_t index : cell.needs()) {
      const Cell& need = m_matrix.cells[index];
      for (const std::string& path : need.products()) {
        const auto other = std::ranges::find_if(delivered, [&](const auto& entry) {
          return entry.second != &need && paths_overlap(entry.first, path);
        });
        if (other != delivered.end() && !path.empty()) {
          m_diagnostics.error(cell.job->needs.front().span,
                              fmt::format("'{}' needs {} and {}, whose outputs overlap at '{}'",
                                          cell.job->name, other->second->id, need.id, path),
                              "put the axis or platform in the path, or need just one of them");
          return;
        }
        delivered.emplace_back(path, &need);
      }
    }
  }

  /// Also drops the cells of a cache on the platforms where nothing needs it.
  void reorder() {
    std::vector<std::size_t> new_position(m_matrix.cells.size());
    std::vector<Cell> cells;
    for (const Job* job : m_ordered) {
      for (std::size_t i = 0; i < m_matrix.cells.size(); ++i) {
        if (m_matrix.cells[i].job.get() == job) {
          new_position[i] = cells.size();
          cells.push_back(m_matrix.cells[i]);
        }
      }
    }
    for (Cell& cell : cells) {
      for (Dependency& dependency : cell.dependencies) {
        if (dependency.leads_to_cell()) {
          dependency.target = new_position[dependency.target];
        }
      }
    }
    m_matrix.cells = std::move(cells);
  }

  Matrix& m_matrix;
  Diagnostics& m_diagnostics;
  std::map<const Job*, std::vector<Located<const Job*>>> m_edges;
  std::vector<const Job*> m_path;
  std::vector<const Job*> m_ordered;
};

}  // namespace

void expand_cells(Matrix& matrix, Diagnostics& diagnostics) {
  Expander(matrix, diagnostics).expand();
}

}  // namespace ci_driver::matrix
