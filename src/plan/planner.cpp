#include "ci_driver/plan/planner.hpp"

#include <fmt/core.h>

#include "affected_cells.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "ci_driver/matrix/step.hpp"
#include "ci_driver/matrix/workflow_names.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/plan/reuse.hpp"
#include "ci_driver/plan/trailers.hpp"

namespace ci_driver::plan {
namespace {

/// Why a cell may not run even if another needs it.
struct Exclusion {
  Untested cause;
  std::string reason;
  bool may_lapse = false;  ///< Whether its reason can go away without a push.
};

/// The most that anything asks of a cell.
enum class Requirement { verdict, outputs, run };

Kind kind_of(const matrix::Job& job) {
  if (job.is_cache()) {
    return Kind::cache;
  }
  return job.is_workflow_call() ? Kind::workflow : Kind::stages;
}

PlannedCell describe(const matrix::Matrix& matrix, const matrix::Cell& cell) {
  const matrix::Job& job = *cell.job;
  PlannedCell planned;
  planned.id = cell.id;
  planned.job = job.name;
  planned.platform = job.platform->name;
  planned.gpu = job.platform->gpu;
  planned.kind = kind_of(job);
  planned.caller = caller_id(job);
  planned.allow_failure = job.allow_failure;
  for (const std::size_t need : cell.needs()) {
    planned.needs.push_back(matrix.cells[need].id);
  }
  return planned;
}

std::string why_not_in_tier(const matrix::Job& job) {
  if (job.is_cache()) {
    return "nothing that runs needs it";
  }
  Strings tiers;
  std::ranges::transform(job.when, std::back_inserter(tiers), k_tiers);
  return tiers.empty() ? "runs only when asked for" : "runs on " + join(tiers, " and ") + " only";
}

expr::Value pull_request_value(const PullRequest& request) {
  return expr::Object{{"title", request.title},
                      {"branch", request.branch},
                      {"labels", request.labels},
                      {"draft", request.draft},
                      {"fork", request.fork}};
}

/// Whether the rule reads what an edit of the pull request can change.
bool may_lapse(const matrix::Rule& rule) {
  const auto is_editable = [](const expr::Reference& reference) {
    const auto& path = reference.path;
    return lower_ascii(path[0].name) == "pr" &&
           (path.size() == 1 || !has(Strings{"branch", "fork"}, lower_ascii(path[1].name)));
  };
  return rule.condition &&
         std::ranges::any_of(rule.condition->value.parts(), [&](const expr::Template::Part& part) {
           return part.expression &&
                  std::ranges::any_of(part.expression->references(), is_editable);
         });
}

/// Its functions are the steps of docs/planning.md, in order.
class Planner {
public:
  Planner(const matrix::Matrix& matrix, const Facts& facts, InputSets& input_sets)
      : m_matrix(matrix),
        m_facts(facts),
        m_input_sets(input_sets),
        m_affected(matrix, facts.change, input_sets),
        m_exclusions(matrix.cells.size()) {}

  Plan decide() && {
    describe_event();
    describe_cells();
    start_from_tier_and_change();
    if (!m_facts.selection.empty()) {
      select();
    } else if (m_facts.tier == Tier::presubmit) {
      apply_rules();
      apply_trailers();
    }
    skip_disabled();
    skip_dependants_of_excluded();
    settle_reuse();
    if (m_matrix.block_merge) {
      block_merge_as_told();
    } else if (m_facts.pull_request) {
      block_merge_while_reasons_may_lapse();
    }
    return std::move(m_plan);
  }

private:
  [[nodiscard]] std::size_t size() const { return m_matrix.cells.size(); }
  [[nodiscard]] bool runs(std::size_t cell) const {
    return m_plan.cells[cell].action == Action::run;
  }

  void set(std::size_t cell, Action action, std::string reason,
           std::optional<Untested> untested = {}) {
    m_plan.cells[cell].action = action;
    m_plan.cells[cell].reason = std::move(reason);
    m_plan.cells[cell].untested = untested;
  }

  void add(std::size_t cell, const std::string& reason) {
    m_exclusions[cell].reset();
    if (!runs(cell) && !m_idle[cell]) {
      set(cell, Action::run, reason);
    }
  }

  void remove(std::size_t cell, const Exclusion& exclusion) {
    // One lasting reason is enough to keep it out.
    const bool is_lasting = m_exclusions[cell] && !m_exclusions[cell]->may_lapse;
    m_exclusions[cell] = {exclusion.cause, exclusion.reason, exclusion.may_lapse && !is_lasting};
    if (runs(cell)) {
      set(cell, Action::skip, exclusion.reason, exclusion.cause);
    }
  }

  [[nodiscard]] bool is_stored(std::size_t index) const {
    const PlannedCell& cell = m_plan.cells[index];
    if (cell.kind != Kind::cache) {
      return false;
    }
    return cell.fingerprint ? cell.cache.is_stored
                            : m_facts.warm_caches && !m_affected.alters_inputs(index);
  }

  /// Whether its fingerprint covers all the wheels that it, or what it needs, will get.
  [[nodiscard]] bool is_resolved(const matrix::Cell& cell) const {
    const auto is_known = [&](const matrix::Wheels& wheels) {
      return !wheels.instead &&
             (m_facts.resolved_wheels.contains(wheels.name) || (!wheels.github && !wheels.dir));
    };
    return std::ranges::all_of(m_matrix.wheels_of(cell), is_known) &&
           std::ranges::all_of(cell.needs(),
                               [&](std::size_t need) -> bool { return m_is_resolved[need]; });
  }

  void describe_event() {
    m_plan.name = m_matrix.name;
    m_plan.tier = m_facts.tier;
    m_plan.change_origin = m_facts.change.origin;
    m_plan.warnings = m_facts.warnings;
    m_plan.commit = m_facts.commit;
    m_plan.scope = m_facts.scope;
    m_plan.resolved_wheels = m_facts.resolved_wheels;
    m_plan.least_coverage = m_matrix.coverage;
    m_plan.changed_lines = m_facts.change.lines;
    for (const matrix::Wheels& wheels : m_matrix.wheels) {
      if (wheels.instead) {
        m_plan.wheel_overrides[wheels.name] = *wheels.instead;
      }
    }
    if (m_facts.change.merges_into_old_base) {
      m_plan.blockers.emplace_back(
          "GitHub handed this run the merge into the pull request's old base; push, or edit the "
          "pull request once more");
    }
    const auto& paths = m_facts.change.paths;
    if (paths) {
      std::ranges::transform(*paths, std::back_inserter(m_plan.changed.emplace()),
                             &ChangedPath::path);
    } else if (m_facts.tier == Tier::presubmit) {
      m_plan.warnings.push_back("the change is unknown, so it touches every cell: " +
                                m_facts.change.origin);
    }
    for (std::size_t i = 0; i < m_matrix.areas.size(); ++i) {
      if (!paths || m_facts.tier != Tier::presubmit ||
          m_affected.in_group(m_input_sets.any_area_group(i))) {
        m_plan.changed_areas.push_back(m_matrix.areas[i].name);
      }
    }
  }

  void describe_cells() {
    const matrix::EvalContext eval_context = m_plan.eval_context();
    const Strings hashes = m_facts.digests ? fingerprints(m_matrix, eval_context, m_input_sets,
                                                          *m_facts.digests, m_facts.resolved_wheels)
                                           : Strings();
    for (std::size_t i = 0; i < size(); ++i) {
      PlannedCell& cell = m_plan.cells.emplace_back(describe(m_matrix, m_matrix.cells[i]));
      if (m_facts.digests) {
        cell.fingerprint = hashes[i];
      }
      if (const auto state = m_facts.caches.find(cell.id); state != m_facts.caches.end()) {
        cell.cache = state->second;
      }
      cell.reads_submodule = m_input_sets.reads_submodule(i);
      m_is_resolved.push_back(is_resolved(m_matrix.cells[i]));
      const matrix::Job& job = *m_matrix.cells[i].job;
      cell.is_recordable =
          cell.fingerprint && job.is_ever_reused() && !job.allow_failure && m_is_resolved[i];
      cell.measures_coverage = has(job.when, m_facts.tier) &&
                               measures_coverage(m_matrix, m_matrix.cells[i], eval_context);
      m_idle.push_back(!has_work(m_matrix, m_matrix.cells[i], eval_context));
    }
  }

  void start_from_tier_and_change() {
    for (std::size_t i = 0; i < size(); ++i) {
      const matrix::Cell& cell = m_matrix.cells[i];
      if (m_idle[i]) {
        set(i, Action::skip, "none of its stages applies");
      } else if (!has(cell.job->when, m_facts.tier)) {
        set(i, Action::skip, why_not_in_tier(*cell.job));
      } else if (m_facts.tier != Tier::presubmit) {
        set(i, Action::run, "runs on every " + k_tiers(m_facts.tier));
      } else if (const auto& why = m_affected.of_cell(i)) {
        set(i, Action::run, *why);
      } else {
        set(i, Action::skip, m_affected.why_unaffected(cell));
      }
    }
  }

  void select() {
    for (std::size_t i = 0; i < size(); ++i) {
      if (has(m_facts.selection, i)) {
        add(i, "selected");
      } else if (runs(i)) {
        set(i, Action::skip, "not selected", Untested::machine);
      }
    }
  }

  void for_each_selected(const Strings& selectors, const auto& visit) {
    for (const std::string& selector : selectors) {
      for (const std::size_t cell : matrix::select(m_matrix, selector)) {
        visit(cell, selector);
      }
    }
  }

  /// What an earlier rule removed stays out only until an edit makes this one put it back.
  void note_idle_rule(const matrix::Rule& rule) {
    for_each_selected(values_of(rule.add), [&](std::size_t cell, const std::string&) {
      if (m_exclusions[cell] && may_lapse(rule)) {
        m_exclusions[cell]->may_lapse = true;
      }
    });
  }

  void apply_rules() {
    const expr::Context context{
        {{"tier", k_tiers(m_facts.tier)},
         {"changed", changed_value(m_matrix, m_plan.changed_areas)},
         {"pr", pull_request_value(m_facts.pull_request.value_or(PullRequest()))}}};
    for (std::size_t i = 0; i < m_matrix.rules.size(); ++i) {
      const matrix::Rule& rule = m_matrix.rules[i];
      const std::string* path = m_affected.in_group(m_input_sets.any_rule_group(i));
      // With an unknown change its paths may have changed: enough to add, but not to remove.
      const bool unsure = rule.paths && !m_facts.change.paths;
      if (rule.paths && !path && !unsure) {
        continue;
      }
      if (rule.condition && !matrix::evaluate(*rule.condition, context).truthy()) {
        note_idle_rule(rule);
        continue;
      }
      const std::string by =
          fmt::format("by rule '{}'{}", rule.name, path ? ": " + *path + " changed" : "");
      for_each_selected(values_of(rule.add),
                        [&](std::size_t cell, const std::string&) { add(cell, "added " + by); });
      if (!unsure) {
        for_each_selected(values_of(rule.remove), [&](std::size_t cell, const std::string&) {
          remove(cell, {Untested::rules, "removed " + by, may_lapse(rule)});
        });
      }
    }
  }

  void apply_trailers() {
    const Trailers trailers =
        read_trailers(m_facts.pull_request ? m_facts.pull_request->body : "", m_matrix);
    std::ranges::copy(trailers.warnings, std::back_inserter(m_plan.warnings));
    if (trailers.skip_ci || trailers.exactly) {
      const std::string reason = trailers.skip_ci ? "trailer 'skip-ci: " + *trailers.skip_ci + "'"
                                                  : "not named by the trailer 'ci-exactly'";
      for (std::size_t i = 0; i < size(); ++i) {
        if (runs(i)) {
          set(i, Action::skip, reason, Untested::trailers);
        }
      }
    }
    for_each_selected(trailers.exactly.value_or(trailers.extra), [&](std::size_t cell,
                                                                     const std::string& selector) {
      add(cell,
          fmt::format("trailer '{}: {}'", trailers.exactly ? "ci-exactly" : "ci-extra", selector));
    });
    for_each_selected(trailers.skip, [&](std::size_t cell, const std::string& selector) {
      remove(cell,
             {Untested::trailers, fmt::format("removed by the trailer 'ci-skip: {}'", selector)});
    });
  }

  void skip_disabled() {
    for (std::size_t i = 0; i < size(); ++i) {
      const matrix::Platform& platform = m_matrix.cells[i].platform();
      if (is_stored(i)) {
        m_exclusions[i].reset();
        if (runs(i) || m_plan.cells[i].untested) {
          reuse(i);
        }
      } else if (!m_exclusions[i] && (platform.disabled || has(m_facts.disabled, platform.name))) {
        remove(i, {Untested::disabled,
                   fmt::format("untested, as {} is disabled: {}", platform.name,
                               platform.disabled.value_or("CI_DRIVER_DISABLE lists it"))});
      }
    }
  }

  void reuse(std::size_t cell) { set(cell, Action::reuse, "a build with this key is stored"); }

  /// Before needs are added, so that a cell that cannot run brings in none of its other needs.
  void skip_dependants_of_excluded() {
    for (std::size_t i = 0; i < size(); ++i) {
      for (const std::size_t need : m_matrix.cells[i].needs()) {
        if (m_exclusions[i] || is_stored(i) || !m_exclusions[need] || m_idle[need]) {
          continue;
        }
        const Exclusion exclusion{
            m_exclusions[need]->cause,
            fmt::format("it needs {}: {}", m_matrix.cells[need].id, m_exclusions[need]->reason),
            m_exclusions[need]->may_lapse};
        if (runs(i) && exclusion.cause == Untested::disabled) {
          m_plan.blockers.push_back(
              fmt::format("{} cannot run; {}", m_matrix.cells[i].id, exclusion.reason));
        }
        remove(i, exclusion);
      }
    }
  }

  /// A need that runs voids its dependants' passes, and a dependant that runs may make a need run.
  void settle_reuse() {
    const std::vector<PlannedCell> before =
        m_facts.cached_passes.empty() ? std::vector<PlannedCell>() : m_plan.cells;
    std::vector<bool> running(size());
    while (true) {
      m_renewed_needs =
          find_renewed_needs(m_matrix, m_plan.eval_context(), m_facts.cached_passes, running);
      add_needs_and_reuse();
      const std::vector<bool> assumed = running;
      for (std::size_t i = 0; i < size(); ++i) {
        running[i] = running[i] || runs(i);
      }
      if (before.empty() || running == assumed) {
        return;
      }
      m_plan.cells = before;
    }
  }

  /// Dependants first, so that a reused cell brings in none of its needs.
  void add_needs_and_reuse() {
    std::vector<Requirement> wanted(size(), Requirement::verdict);
    for (std::size_t i = size(); i-- > 0;) {
      if (!runs(i) || reuse_cached_pass(i, wanted[i])) {
        continue;
      }
      const matrix::Cell& cell = m_matrix.cells[i];
      for (const std::size_t need : cell.needs()) {
        if (is_stored(need)) {
          reuse(need);
        } else {
          add(need, "needed by " + cell.id);
        }
        // A workflow takes what it needs from this run's artifacts, in ways of its own.
        const Requirement unless_workflow =
            m_matrix.cells[need].outputs.empty() ? Requirement::verdict : Requirement::outputs;
        wanted[need] = std::max(wanted[need],
                                cell.job->is_workflow_call() ? Requirement::run : unless_workflow);
      }
    }
  }

  bool reuse_cached_pass(std::size_t index, Requirement wanted) {
    PlannedCell& cell = m_plan.cells[index];
    const auto found = m_facts.cached_passes.find(cell.id);
    if (found == m_facts.cached_passes.end() || !cell.is_recordable ||
        !m_matrix.cells[index].job->reuses_on(m_facts.tier) || wanted == Requirement::run ||
        (wanted == Requirement::outputs && !found->second.has_outputs)) {
      return false;
    }
    if (const auto need = m_renewed_needs[index]) {
      cell.pass_on_same_outputs = found->second;
      cell.reason += fmt::format("; it passed before, but {} may now have other outputs",
                                 m_matrix.cells[*need].id);
      return false;
    }
    cell.cached_pass = found->second;
    set(index, Action::reuse,
        cell.cached_pass->run == 0
            ? "it has passed before, with this fingerprint"
            : fmt::format("it passed in run {}, with this fingerprint", cell.cached_pass->run));
    return true;
  }

  /// A green gate would still stand when an edit lifts the reason, until the next run's gate
  /// starts. Meanwhile the pull request could merge untested.
  void block_merge_while_reasons_may_lapse() {
    Strings ids;
    for (std::size_t i = 0; i < size(); ++i) {
      const PlannedCell& cell = m_plan.cells[i];
      if (cell.kind != Kind::cache && cell.untested == Untested::rules && m_exclusions[i] &&
          m_exclusions[i]->may_lapse) {
        ids.push_back(cell.id);
      }
    }
    if (!ids.empty()) {
      m_plan.blockers.push_back(fmt::format(
          "a rule leaves out {} for the pull request's draft state, labels or title, which can "
          "change without a push; 'block-merge: []' lets it merge untested",
          join_some(ids, 5)));
    }
  }

  void block_merge_as_told() {
    for (const matrix::ExclusionCause blocked : *m_matrix.block_merge) {
      const std::string cause = matrix::k_exclusion_causes(blocked);
      Strings ids;
      for (const PlannedCell& cell : m_plan.cells) {
        if (cell.kind != Kind::cache && cell.untested == k_untested.parse(cause)) {
          ids.push_back(cell.id);
        }
      }
      if (!ids.empty()) {
        m_plan.blockers.push_back(
            fmt::format("'block-merge: {}' forbids leaving out {}", cause, join_some(ids, 5)));
      }
    }
  }

  const matrix::Matrix& m_matrix;
  const Facts& m_facts;
  const InputSets& m_input_sets;
  AffectedCells m_affected;
  std::vector<std::optional<Exclusion>> m_exclusions;
  std::vector<std::optional<std::size_t>> m_renewed_needs;
  std::vector<bool> m_idle;
  std::vector<bool> m_is_resolved;
  Plan m_plan;
};

}  // namespace

Plan make_plan(const matrix::Matrix& matrix, const Facts& facts, InputSets& input_sets) {
  return Planner(matrix, facts, input_sets).decide();
}

}  // namespace ci_driver::plan
