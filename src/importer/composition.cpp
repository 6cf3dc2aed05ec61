#include "composition.hpp"

#include <ranges>

#include "artifacts.hpp"
#include "ci_driver/base/unicode.hpp"
#include "kept_job.hpp"
#include "purpose.hpp"
#include "recipes.hpp"
#include "staged_job.hpp"

namespace ci_driver::importer {
namespace {

/// The jobs and other things that a job names under `needs` and `waits-for`.
struct Order {
  Strings needs;
  Strings awaited;
  Strings needed_jobs;
};

class Composer {
public:
  Composer(const std::vector<const Workflow*>& roots, Workflows& workflows, const Kept& kept)
      : m_result{flatten(roots, workflows, kept, m_names)},
        m_triggers(roots, m_result.jobs, workflows.repository()),
        m_selections(select_jobs(m_result.jobs, m_triggers, workflows)),
        m_draft{workflows, m_result.jobs, m_triggers, m_selections, m_names} {
    reveal_skips_of_kept_jobs(m_result.jobs, m_selections);
  }

  Composition compose() && {
    const std::vector<Job>& jobs = m_result.jobs.all;
    for (const Job& job : jobs) {
      if (!job.why_kept) {
        attempt(job, [&] { m_draft.outlines.emplace(job.name, outline_of(job, m_draft)); });
      }
    }
    if (m_result.failures.empty()) {
      rename_clashing_artifacts(m_result.jobs, m_draft.outlines);
      for (const Job& job : std::views::reverse(jobs)) {
        attempt(job, [&] { convert(job); });
      }
    }
    Node written;
    for (const Job& job : jobs) {
      if (m_result.failures.empty()) {
        attempt(job, [&] {
          written[job.name] = write(job, &job == jobs.data() || (&job - 1)->root != job.root);
        });
      }
    }
    if (m_result.failures.empty() && !jobs.empty()) {
      write_matrix(std::move(written));
    }
    return std::move(m_result);
  }

private:
  void attempt(const Job& job, const auto& work) {
    try {
      work();
    } catch (const UserError& error) {
      m_result.failures.emplace(next_to_keep(job), error.what());
    }
  }

  void convert(const Job& job) {
    m_conversions[job.name] = job.why_kept
                                  ? convert_to_call(job, m_draft)
                                  : convert_to_stages(m_draft.outlines.at(job.name), m_draft);
  }

  /// Needing a job that may be skipped would skip this one too, where GitHub would not.
  void check_that_it_can_need(const Job& job, const Job& need) {
    if (job.needs_passes() && !m_result.jobs.depends_on(job, need)) {
      m_result.failures.emplace(
          need.key.substr(0, need.key.rfind('/')),
          fmt::format("`{}` reads a job of it that may be skipped", job.name));
    }
  }

  [[nodiscard]] std::string need_for_all_cells(const std::string& name) const {
    const auto outline = m_draft.outlines.find(name);
    return outline != m_draft.outlines.end() && outline->second.cells.matrices().entries.size() > 1
               ? name + "@*"
               : name;
  }

  Order order_of(const Job& job, const Conversion& conversion) {
    Order order;
    Strings awaited = job.awaited;
    for (const std::string& name : job.needs) {
      // A need would put its outputs among this job's own files.
      const bool has_unwanted_files = !job.why_kept && job.needs_passes() &&
                                      m_conversions.at(name).head.find("outputs") &&
                                      !has(conversion.needs, name);
      (has_unwanted_files ? awaited : order.needed_jobs).push_back(name);
    }
    Strings others;
    for (const std::string& name : conversion.needs) {
      if (const Job* need = find_named(m_result.jobs.all, name)) {
        check_that_it_can_need(job, *need);
        add_unique(order.needed_jobs, name);
      } else {
        others.push_back(name);
      }
    }
    for (const std::string& name : order.needed_jobs) {
      order.needs.push_back(need_for_all_cells(name));
      std::erase(awaited, name);
    }
    std::ranges::copy(others, std::back_inserter(order.needs));
    for (const std::string& name : awaited) {
      order.awaited.push_back(need_for_all_cells(name));
    }
    return order;
  }

  void write_selection(const Job& job, Conversion& conversion, Node& node) {
    const Order order = order_of(job, conversion);
    if (const Node when = m_triggers.when(*job.root, m_selections.at(job.name).events);
        !when.is_null()) {
      node["when"] = when;
    }
    const Term condition =
        own_condition(job, order.needed_jobs, m_selections).rewritten([&](const Term& term) {
          const auto input = m_draft.parameters.translate(term, *job.root, true, conversion.notes);
          return input ? input : m_triggers.translate_schedule(term);
        });
    if (!condition.is_always(true)) {
      node["if"] = condition_node(condition, member(original_of(job), "if"));
    }
    if (const auto area = m_triggers.area_of(*job.root)) {
      node["areas"] = Node::list_of({*area});
    }
    for (const auto& [key, list] :
         {std::pair("needs", &order.needs), std::pair("waits-for", &order.awaited)}) {
      if (!list->empty()) {
        node[key] = compact(Node::list_of(*list));
      }
    }
    if (!job.needs_passes()) {
      node["if-needs"] = Node::of(matrix::k_if_needs(job.if_needs));
    }
  }

  static const Node& original_of(const Job& job) {
    return job.places.empty()
               ? job.root->root
               : *member(job.places.back().workflow->root, "jobs").find(job.places.back().job);
  }

  std::string add_kept_file(const Job& job, const std::string& text) {
    const StringMap& present = m_draft.workflows.repository().workflows;
    std::string name;
    do {
      name = m_file_names.claim({"kept-" + job.name}) + ".yml";
    } while (present.contains(name) && !present.at(name).starts_with(k_kept_header));
    m_result.kept_files[std::string(k_workflow_folder) + name] = text;
    return name;
  }

  Node write(const Job& job, bool is_first_of_workflow) {
    Conversion& conversion = m_conversions.at(job.name);
    Node node;
    if (job.why_kept) {
      node["workflow"] = Node::of(add_kept_file(job, conversion.kept_file));
    } else {
      m_draft.outlines.at(job.name).cells.write(node);
    }
    if (!job.tags.empty()) {
      node["tags"] = Node::list_of(job.tags);
    }
    write_selection(job, conversion, node);
    if (conversion.why_not_reused) {
      node["reuse"] = Node::literal("false");
      node["reuse"].comment = printable(*conversion.why_not_reused);
    }
    std::ranges::copy(conversion.head.entries, std::back_inserter(node.entries));
    if (!job.why_kept) {
      node["stages"] = m_recipes.stages_of(job, conversion);
    }
    if (!conversion.after.items.empty()) {
      node["after"] = conversion.after;
    }
    write_comments(job, conversion, is_first_of_workflow, node);
    return node;
  }

  [[nodiscard]] Strings notes_on(const Job& job, const Conversion& conversion) const {
    Strings notes;
    if (job.why_kept) {
      notes.push_back(fmt::format("It is kept whole, because {}.", *job.why_kept));
    }
    add_all(notes, m_selections.at(job.name).notes);
    add_all(notes, conversion.notes);
    for (const Place& place : job.places) {
      if (place.workflow != job.root && place.workflow->root.find("concurrency")) {
        notes.push_back(fmt::format("The `concurrency` of {} is gone.", place.workflow->file));
      }
    }
    if (const auto how = how_it_publishes(job.node, m_draft.workflows)) {
      notes.push_back(
          fmt::format("It uses `{}`, and does so twice while the old workflow runs too.", *how));
    }
    return notes;
  }

  void write_comments(const Job& job, const Conversion& conversion, bool is_first_of_workflow,
                      Node& node) {
    const Strings& common = m_triggers.notes_on(*job.root);
    if (is_first_of_workflow) {
      const std::string& title = member(job.root->root, "name").text;
      remark(node, fmt::format("---- {}{}", job.root->file, title.empty() ? "" : ": " + title));
      for (const std::string& note : common) {
        remark(node, "Note, for each of its jobs: " + note);
      }
    }
    const std::size_t of_workflow = node.layout.above.size();
    std::ranges::copy(job.node.layout.above, std::back_inserter(node.layout.above));
    const std::string& title = member(job.node, "name").text;
    if (!job.places.empty() && !title.empty() && as_name(title) != as_name(job.name) &&
        replace_all(as_name(title), "-", "_") != job.name) {
      remark(node, title);
    }
    Strings& notes = m_result.notes[job.name] = notes_on(job, conversion);
    for (const std::string& note : notes) {
      remark(node, "Note: " + note);
    }
    if (of_workflow > 0 && node.layout.above.size() > of_workflow) {
      node.layout.above.emplace(node.layout.above.begin() +
                                static_cast<std::ptrdiff_t>(of_workflow));
    }
    for (const Strings* more : {&conversion.step_notes, &common}) {
      std::ranges::copy(*more, std::back_inserter(notes));
    }
  }

  /// Moves the variables that all jobs with stages have from their workflows to the top level.
  Node common_env(Node& jobs) const {
    Node common;
    if (m_draft.outlines.size() < 2) {
      return common;
    }
    const Job& first = m_draft.outlines.begin()->second.job;
    for (const auto& [name, span, value] : Node(member(jobs[first.name], "env")).entries) {
      const auto has_it = [&, &name = name, &value = value](const auto& outline) {
        const Node* own = member(jobs[outline.first], "env").find(name);
        return own && *own == value;
      };
      if (member(first.root->root, "env").find(name) && !contains(value.text, "secrets.") &&
          !contains(value.text, "matrix.") && !contains(value.text, "needs.") &&
          std::ranges::all_of(m_draft.outlines, has_it)) {
        common[name] = value;
      }
    }
    for (auto& [name, span, job] : jobs.entries) {
      std::erase_if(job["env"].entries,
                    [&](const yaml::Entry& variable) { return common.find(variable.name); });
      if (job["env"].entries.empty()) {
        job.erase("env");
      }
    }
    return common;
  }

  [[nodiscard]] Node platforms() const {
    Node all = m_draft.platforms.all();
    if (all.is_null()) {  // A matrix must have one.
      all["cpu"] = compact(Node::map_of({{"runs-on", "ubuntu-24.04"}}));
    }
    if (contains(all_text(all), "unmanaged")) {
      remark(
          all,
          "`gpus: unmanaged` is for runners whose labels name no GPU. If one has a GPU, give its "
          "`gpu` instead, so that cells check and lease it. If it has none, delete the key.");
    }
    return all;
  }

  void write_matrix(Node jobs) {
    const Repository& repository = m_draft.workflows.repository();
    Node& matrix = m_result.matrix;
    matrix["version"] = Node::literal("1");
    remark(matrix["version"],
           "What CI runs, and where. `ci-driver import` wrote this from the workflows in "
           ".github/workflows.");
    remark(matrix["version"], "Each `Note:` marks something that is not quite as it was.");
    if (const std::string id = free_id(repository); id != "ci") {
      matrix["name"] = Node::of("Driver CI");
      matrix["id"] = Node::of(id);
      matrix["id"].comment =
          "It names the generated files; `ci` is taken by a workflow of your own.";
    }
    matrix["driver"] = repository.has_driver_file
                           ? compact(Node::map_of({{"file", std::string(k_driver_file)}}))
                           : Node::of("installed");
    m_triggers.write_events(matrix);
    m_draft.parameters.write(matrix);
    matrix["platforms"] = platforms();
    m_triggers.write_areas(matrix);
    const Node env = common_env(jobs);
    m_recipes.share_repeated_stages(jobs);
    for (const auto& [key, value] :
         std::vector<std::pair<const char*, const Node*>>{{"env", &env},
                                                          {"folders", &m_draft.folders},
                                                          {"caches", &m_draft.caches},
                                                          {"jobs", &jobs},
                                                          {"recipes", &m_recipes.all()}}) {
      if (!value->is_null()) {
        matrix[key] = *value;
      }
    }
  }

  UniqueNames m_names{words("all gpu presubmit postsubmit nightly report plan")};
  UniqueNames m_file_names;
  Composition m_result;
  Triggers m_triggers;
  Selections m_selections;
  Draft m_draft;
  Recipes m_recipes;
  std::map<std::string, Conversion> m_conversions;
};

}  // namespace

std::string next_to_keep(const Job& job) {
  return job.why_kept ? job.root->file : job.key;
}

Composition compose(const std::vector<const Workflow*>& roots, Workflows& workflows,
                    const Kept& kept) {
  return Composer(roots, workflows, kept).compose();
}

}  // namespace ci_driver::importer
