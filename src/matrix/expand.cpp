#include <functional>
#include <map>
#include <set>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/context.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "combinations.hpp"
#include "passes.hpp"
#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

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
      add_waits(cell);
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
    if (all && all->empty()) {
      m_diagnostics.error(job->span, fmt::format("'exclude' leaves job '{}' no cell", job->name));
    }
    std::set<CellId> ids;
    const bool fits = all && std::ranges::all_of(*all, [&](const Combination& combination) {
                        add_shards(job, combination, ids);
                        return m_matrix.cells.size() <= k_most_cells;
                      });
    if (!fits) {
      m_diagnostics.error(job->span,
                          fmt::format("this makes more cells than the limit of {}", k_most_cells));
    }
    return fits;
  }

  /// `ids` has those of the job's earlier combinations.
  void add_shards(const std::shared_ptr<const Job>& job, const Combination& combination,
                  std::set<CellId>& ids) {
    Cell cell;
    cell.job = job;
    cell.values = combination.values;
    cell.naming_values = combination.naming;
    if (!ids.insert(cell.cell_id()).second && combination.origin) {
      m_diagnostics.error(*combination.origin,
                          fmt::format("this makes a second cell {}", cell.cell_id().text()),
                          "give each entry a 'name' of its own");
      return;
    }
    cell.settings = evaluate_settings(cell, m_diagnostics);
    for (; cell.shard <= cell.shards(); ++cell.shard) {
      cell.id = cell.cell_id().text();
      m_matrix.cells.push_back(cell);
    }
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

  void add_waits(Cell& cell) {
    const Job& job = *cell.job;
    const std::vector<std::size_t> needs = cell.needs();
    const bool needs_a_job = std::ranges::any_of(
        needs, [&](std::size_t need) { return !m_matrix.cells[need].job->is_cache(); });
    const auto kind =
        job.needs_passes() || needs_a_job ? Dependency::Kind::awaited : Dependency::Kind::judged;
    std::set<std::size_t> awaited;
    for (const LocatedTemplate& selector : job.waits_for) {
      std::ranges::copy(awaited_cells(cell, selector), std::inserter(awaited, awaited.end()));
    }
    for (const std::size_t other : awaited) {
      if (!has(needs, other)) {
        cell.dependencies.push_back({other, kind});
      }
    }
    if (!job.needs_passes() && cell.followed().empty()) {
      m_diagnostics.error(job.if_needs.span, fmt::format("'{}' follows no job", job.name),
                          "name the jobs in 'needs' or 'waits-for'");
    }
  }

  /// A selector such as `all` leaves out the job itself, and caches.
  std::vector<std::size_t> awaited_cells(const Cell& cell, const LocatedTemplate& selector) {
    const std::string name = evaluate(selector, cell);
    if (name.empty() && !selector.value.is_constant()) {
      return {};
    }
    std::vector<std::size_t> chosen = cells_meant(cell, name);
    std::erase_if(chosen, [&](std::size_t other) {
      const Job& job = *m_matrix.cells[other].job;
      const bool is_spelled_out = name.starts_with(job.name + "@") && &job != cell.job.get();
      return job.is_cache() || (job.name == cell.job->name && !is_spelled_out);
    });
    if (chosen.empty()) {
      m_diagnostics.error(
          selector.span,
          fmt::format("'{}' waits for '{}', which selects no other job", cell.job->name, name),
          suggest_selector(m_matrix, name));
    }
    for (const std::size_t other : chosen) {
      std::ignore = note_edge(*cell.job, *m_matrix.cells[other].job, selector.span);
    }
    return chosen;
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

  /// The cells that `name` selects. A job's name means its cells beside `cell`, if it has any.
  [[nodiscard]] std::vector<std::size_t> cells_meant(const Cell& cell,
                                                     const std::string& name) const {
    std::vector<std::size_t> chosen = select(
        m_matrix, name, cell.job->runs_for_git_tag ? TagJobs::like_others : TagJobs::if_named);
    const auto is_beside = [&](std::size_t other) {
      const Job& job = *m_matrix.cells[other].job;
      return job.name == name && job.platform == cell.job->platform;
    };
    if (std::ranges::any_of(chosen, is_beside)) {
      std::erase_if(chosen, std::not_fn(is_beside));
    }
    return chosen;
  }

  /// Notes for `visit` that `job` comes after `earlier`. False if that is known already.
  bool note_edge(const Job& job, const Job& earlier, const Span& span) {
    auto& edges = m_edges[&job];
    if (std::ranges::count(edges, &earlier, &Located<const Job*>::value) > 0) {
      return false;
    }
    edges.push_back({&earlier, span});
    return true;
  }

  std::vector<std::size_t> need_cells(const Cell& cell, const std::string& name,
                                      const LocatedTemplate& need) {
    if (name.empty() && !need.value.is_constant()) {  // `${{ platform.gpu && 'llvm' || '' }}`
      return {};
    }
    std::vector<std::size_t> chosen = cells_meant(cell, name);
    if (chosen.empty()) {
      m_diagnostics.error(need.span, fmt::format("'{}' needs unknown '{}'", cell.job->name, name),
                          suggest_need(name));
    }
    for (const std::size_t other : chosen) {
      if (const Job& needed = *m_matrix.cells[other].job; note_edge(*cell.job, needed, need.span)) {
        refuse_release_without_tag(*cell.job, needed, need.span);
        refuse_handler_as_need(*cell.job, needed, need.span);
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

  void refuse_handler_as_need(const Job& job, const Job& needed, const Span& span) {
    if (needed.handles_failure() && job.needs_passes()) {
      m_diagnostics.error(
          span,
          fmt::format("'{}' needs '{}', which runs only after a failure", job.name, needed.name),
          "name it in 'waits-for', or give this job an 'if-needs' too");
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
