#include "review.hpp"

#include "ci_driver/generate/workflows.hpp"
#include "ci_driver/matrix/load.hpp"
#include "ci_driver/yaml/emit.hpp"
#include "ci_driver/yaml/parse.hpp"

namespace ci_driver::importer {
namespace {

/// The entry of a map in whose text `offset` lies.
const yaml::Entry* entry_at(const Node& map, std::size_t offset) {
  const yaml::Entry* found = nullptr;
  for (const yaml::Entry& entry : map.entries) {
    found = entry.name_span.offset <= offset ? &entry : found;
  }
  return found;
}

/// Whether a job names `name`, itself or through its recipes.
bool uses(const Node& owner, const std::string& name, const Node& recipes) {
  const Strings texts = lines_of(all_text(owner));
  return has(texts, name) || member(owner, "platforms").find(name) ||
         contains(join(texts, " "), "." + name) ||
         std::ranges::any_of(owner.is_list() ? owner.items : member(owner, "stages").items,
                             [&](const Node& stage) {
                               const Node* recipe = recipes.find(member(stage, "recipe").text);
                               return recipe && uses(*recipe, name, recipes);
                             });
}

void blame(const Diagnostic& error, const Node& parsed, const Jobs& jobs, Kept& kept) {
  const yaml::Entry* section = entry_at(parsed, error.span.offset);
  const yaml::Entry* entry = section ? entry_at(section->value, error.span.offset) : nullptr;
  bool is_explained = false;
  for (const Job& job : jobs.all) {
    if (entry && (section->name == "jobs" ? entry->name == job.name
                                          : uses(*member(parsed, "jobs").find(job.name),
                                                 entry->name, member(parsed, "recipes")))) {
      kept.emplace(next_to_keep(job), "a matrix cannot say it: " + error.message);
      is_explained = true;
    }
  }
  if (!is_explained) {
    throw UserError("a matrix cannot say it: {}", error.message);
  }
}

/// Each kept job of a call would be a copy in a file of its own. Where that is nearly all of them,
/// the call itself is kept, and the called workflow stays the one place to edit.
Kept calls_with_little_converted(const Jobs& jobs) {
  std::map<std::string, std::vector<const Job*>> by_call;
  for (const Job& job : jobs.all) {
    if (job.places.size() > 1) {
      for (auto end = job.key.rfind('/'); end != job.key.find('/');
           end = job.key.rfind('/', end - 1)) {
        by_call[job.key.substr(0, end)].push_back(&job);
      }
    }
  }
  Kept kept;
  for (const auto& [key, called] : by_call) {
    const auto is_twin = [&, &called = called](const Job& other) {
      return !other.places.empty() && other.places.back() == called[0]->places.back();
    };
    const bool is_copied_often = std::ranges::count_if(jobs.all, is_twin) > 2;
    const auto converted =
        std::ranges::count_if(called, [](const Job* job) { return !job->why_kept; });
    if (4 * converted < std::ssize(called) && (called.size() > 1 || is_copied_often)) {
      kept[key] = called.size() == 1
                      ? *called[0]->why_kept
                      : fmt::format("{} of the {} jobs that it calls cannot become stages",
                                    std::ssize(called) - converted, called.size());
    }
  }
  return kept;
}

/// The workflow files that one run of the matrix calls, besides those that are written for it.
std::set<std::string> files_called_by(const Jobs& jobs, const Workflows& workflows) {
  std::set<std::string> files;
  const auto add_calls = [&](const Node& owner) {
    files.insert(member(owner, "uses").text);
    for (const yaml::Entry& job : member(owner, "jobs").entries) {
      files.insert(member(job.value, "uses").text);
    }
  };
  for (const Job& job : jobs.all) {
    add_calls(job.node);
    std::ranges::for_each(workflows.called_by(job.node), add_calls, &Workflow::root);
  }
  files.erase("");
  return files;
}

/// The workflow that saves the most files if it is kept whole, or else the last one.
Kept with_fewer_files(const Jobs& jobs) {
  std::map<std::string, std::size_t> kept_jobs;
  for (const Job& job : jobs.all) {
    kept_jobs[job.root->file] += job.why_kept ? 1U : 0U;
  }
  const auto most =
      std::ranges::max_element(kept_jobs, {}, [](const auto& entry) { return entry.second; });
  return {{most->second > 1 ? most->first : jobs.all.back().root->file,
           fmt::format("GitHub lets one run call only {} workflow files",
                       generate::k_most_called_files)}};
}

}  // namespace

Kept review(const Composition& composition, const Workflows& workflows) {
  const Repository& repository = workflows.repository();
  const Jobs& jobs = composition.jobs;
  const std::string text = yaml::emit(composition.matrix);
  Diagnostics diagnostics;
  const auto matrix = matrix::check(repository.matrix_file, text, {}, diagnostics);
  if (!matrix) {
    Diagnostics ignored;
    const Node parsed = yaml::parse("", text, ignored).value_or(Node());
    Kept kept;
    for (const Diagnostic& finding : diagnostics.all()) {
      if (finding.severity == Severity::error) {
        blame(finding, parsed, jobs, kept);
      }
    }
    return kept;
  }
  if (Kept kept = calls_with_little_converted(jobs); !kept.empty()) {
    return kept;
  }
  if (files_called_by(jobs, workflows).size() + composition.kept_files.size() +
          matrix->platforms.size() >
      generate::k_most_called_files) {
    return with_fewer_files(jobs);
  }
  std::ignore = generate::workflows(*matrix, repository.matrix_file);
  return {};
}

}  // namespace ci_driver::importer
