#include "ci_driver/importer/importer.hpp"

#include "account.hpp"
#include "anchors.hpp"
#include "ci_driver/generate/workflows.hpp"
#include "ci_driver/yaml/emit.hpp"
#include "old_files.hpp"
#include "purpose.hpp"
#include "review.hpp"

namespace ci_driver::importer {
namespace {

/// Why a workflow's own events bring none of its jobs into the matrix.
std::optional<std::string> why_left(const Workflow& workflow, const Workflows& workflows,
                                    bool is_chosen) {
  if (workflow.is_refused) {
    return "GitHub would refuse its workflow.";
  }
  if (workflow.events.empty()) {
    return workflow.on().find("workflow_call")
               ? "No imported workflow calls it."
               : "It runs for no change, no push to a branch and no schedule.";
  }
  return is_chosen ? std::nullopt : why_no_ci(workflow, workflows);
}

/// Each attempt keeps more whole than the last, until nothing is wrong. A workflow that fails even
/// then moves from `roots` to `left`. Throws a UserError for a fault that is no one job's.
Composition settle(std::vector<const Workflow*> roots, Workflows& workflows, Kept kept,
                   StringMap& left) {
  while (true) {
    Composition composition = compose(roots, workflows, kept);
    const bool is_whole = composition.failures.empty() && !composition.jobs.all.empty();
    const Kept more = is_whole ? review(composition, workflows) : composition.failures;
    if (more.empty()) {
      return composition;
    }
    for (const auto& [key, why] : more) {
      if (!kept.emplace(key, why).second) {
        const std::string file = key.substr(0, key.find('/'));
        std::erase_if(roots, [&](const Workflow* root) { return root->file == file; });
        left[file] = fmt::format("It could not be imported, because {}.", why);
      }
    }
  }
}

/// After a fault that is no one job's, each workflow is tried alone, and kept whole or left if it
/// has it too.
Composition settle_all(std::vector<const Workflow*> roots, Workflows& workflows, StringMap& left) {
  const auto fault_of = [&](const Workflow* root, const Kept& kept) -> std::optional<std::string> {
    try {
      StringMap ignored;
      std::ignore = settle({root}, workflows, kept, ignored);
      return std::nullopt;
    } catch (const UserError& error) {
      return error.what();
    }
  };
  Kept kept;
  try {
    return settle(roots, workflows, kept, left);
  } catch (const UserError&) {
    left.clear();
  }
  std::erase_if(roots, [&](const Workflow* root) {
    if (const auto fault = fault_of(root, kept)) {
      kept[root->file] = *fault;
    }
    const auto fault = kept.contains(root->file) ? fault_of(root, kept) : std::nullopt;
    return fault &&
           left.emplace(root->file, fmt::format("It could not be imported, because {}.", *fault))
               .second;
  });
  return settle(roots, workflows, kept, left);
}

}  // namespace

bool is_hand_written(const std::string& file, const std::string& text) {
  return !generate::source_of({file, text}) && !text.starts_with(k_kept_header);
}

std::string free_id(const Repository& repository) {
  const auto is_taken = [&](const std::string& id) {
    return std::ranges::any_of(repository.workflows, [&](const auto& file) {
      return (file.first == id + ".yml" || file.first.starts_with(id + "-")) &&
             generate::source_of({file.first, file.second}) != repository.matrix_file;
    });
  };
  UniqueNames ids;
  std::string id = "ci";
  while (is_taken(id)) {
    id = ids.claim({"driver"}, "");
  }
  return id;
}

Import import_workflows(const Repository& repository, const Strings& chosen) {
  Import import{free_id(repository), "", {}, {}, {}, {}};
  Workflows workflows(repository, import.refusals);
  std::vector<const Workflow*> roots;
  StringMap left;
  for (const auto& [file, text] : repository.workflows) {
    if (chosen.empty() ? !is_hand_written(file, text) : !has(chosen, file)) {
      continue;
    }
    const Workflow& workflow = workflows.read(file);
    if (const auto why = why_left(workflow, workflows, !chosen.empty())) {
      left[file] = *why;
    } else {
      roots.push_back(&workflow);
    }
  }
  StringMap failed;
  Composition composition = settle_all(roots, workflows, failed);
  left.merge(failed);
  import.jobs = account_for_jobs(composition, workflows, left);
  import.files = account_for_files(import, composition, workflows);
  import.kept = composition.kept_files;
  if (composition.jobs.all.empty()) {
    return import;
  }
  anchor_repeats(composition.matrix);
  import.matrix = yaml::emit(composition.matrix, {"jobs", "recipes", "caches"}) + "\n";
  for (const std::string& line : lines_of(render_table(import, {}))) {
    import.matrix += "# " + line + "\n";
  }
  return import;
}

}  // namespace ci_driver::importer
