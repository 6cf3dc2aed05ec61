#include "old_files.hpp"

#include "ci_driver/base/unicode.hpp"

namespace ci_driver::importer {
namespace {

/// Something that stays, and may call an old workflow or look for its runs.
struct Remainder {
  std::string name;
  std::string text;
};

std::string without_comment_lines(const std::string& text) {
  Strings lines = lines_of(decode_text(text));
  std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
  return join(lines, "\n");
}

/// GitHub's API takes a workflow's bare name. Its whole path is only a file, as in a path filter.
bool looks_for_runs(const std::string& text, const Workflow& workflow) {
  const auto as_words = [](const std::string& name) { return replace_all(name, "-", "_"); };
  return (contains(text, workflow.file) &&
          has_word(as_words(replace_all(text, workflow.path(), "")), as_words(workflow.file))) ||
         (contains(text, "workflow_run") && has_word(text, workflow.title()));
}

bool has_closed_type(const Workflow& workflow) {
  return has(texts_in(member(workflow.on(), "pull_request.types")), "closed");
}

class FileAccountant {
public:
  FileAccountant(const Import& import, const Composition& composition, const Workflows& workflows)
      : m_import(import), m_composition(composition), m_workflows(workflows) {}

  std::vector<OldFile> account() && {
    add_remainders();
    for (const auto& [file, workflow] : m_workflows.all_read()) {
      m_files[file] = {workflow.path(), true, ""};
      if (const auto reason = own_reason_to_stay(workflow)) {
        keep(workflow, *reason + advice_on_triggers(workflow));
      }
    }
    while (!m_remainders.empty()) {
      const Remainder remainder = std::move(m_remainders.back());
      m_remainders.pop_back();
      for (const auto& [file, workflow] : m_workflows.all_read()) {
        keep_if_needed(workflow, remainder);
      }
    }
    std::vector<OldFile> files;
    std::ranges::transform(m_files, std::back_inserter(files),
                           [](const auto& entry) { return entry.second; });
    return files;
  }

private:
  void add_remainders() {
    const Repository& repository = m_workflows.repository();
    const Node& matrix = m_composition.matrix;
    m_remainders.push_back(
        {"the matrix", all_text(member(matrix, "jobs")) + all_text(member(matrix, "recipes"))});
    for (const auto& [path, text] : m_composition.kept_files) {
      m_remainders.push_back({path.substr(k_workflow_folder.size()), without_comment_lines(text)});
    }
    for (const auto& [file, text] : repository.workflows) {
      if (!m_workflows.all_read().contains(file) && is_hand_written(file, text)) {
        m_remainders.push_back({file, without_comment_lines(text)});
      }
    }
    for (const std::string& path : repository.files) {
      const bool is_script =
          path.ends_with(".sh") || path.ends_with(".py") || path.ends_with(".js");
      if (const std::string text = is_script ? repository.read(path) : "";
          contains(text, "workflow")) {
        m_remainders.push_back({path, without_comment_lines(text)});
      }
    }
  }

  [[nodiscard]] bool is_root(const Workflow& workflow) const {
    return std::ranges::count(m_composition.jobs.all, &workflow, &Job::root) > 0;
  }

  [[nodiscard]] std::optional<std::string> own_reason_to_stay(const Workflow& workflow) const {
    if (workflow.is_refused) {
      return "it has errors";
    }
    // The dispatch of one platform can run a called workflow's jobs, but has none of its inputs.
    const bool has_inputs = !member(workflow.on(), "workflow_dispatch.inputs").is_null();
    Strings others = names_of(workflow.on().entries);
    std::erase_if(others, [&](const std::string& event) {
      return event == "workflow_call" || has(workflow.events, event) ||
             (event == "workflow_dispatch" && !is_root(workflow) && !has_inputs);
    });
    if (has_closed_type(workflow)) {
      others.emplace_back("closed pull requests");
    }
    if (!others.empty()) {
      return "it also runs on " + join(others, ", ");
    }
    const auto is_left = [&](const OldJob& job) {
      return job.workflow == workflow.path() && job.fate == Fate::left;
    };
    return std::ranges::any_of(m_import.jobs, is_left) ? std::optional("it has jobs that were left")
                                                       : std::nullopt;
  }

  [[nodiscard]] std::string advice_on_triggers(const Workflow& workflow) const {
    Strings events = is_root(workflow) ? workflow.events : Strings();
    std::erase(events, "workflow_dispatch");
    std::ranges::replace(events, "pull_request",
                         has_closed_type(workflow) ? "the other types" : "pull_request");
    return events.empty() ? "" : fmt::format("; take {} out of its `on`", join(events, ", "));
  }

  void keep(const Workflow& workflow, std::string why) {
    m_files[workflow.file] = {workflow.path(), false, std::move(why)};
    m_remainders.push_back(
        {workflow.file,
         without_comment_lines(m_workflows.repository().workflows.at(workflow.file))});
  }

  void keep_if_needed(const Workflow& workflow, const Remainder& remainder) {
    if (!m_files.at(workflow.file).can_go) {
      return;
    }
    if (contains(remainder.text, "./" + workflow.path())) {
      keep(workflow, remainder.name + " calls it" + advice_on_triggers(workflow));
    } else if (looks_for_runs(remainder.text, workflow)) {
      keep(workflow,
           fmt::format("{} names it; point that to {}.yml first", remainder.name, m_import.id));
    }
  }

  const Import& m_import;
  const Composition& m_composition;
  const Workflows& m_workflows;
  std::map<std::string, OldFile> m_files;
  std::vector<Remainder> m_remainders;  ///< Those that are still to be searched.
};

}  // namespace

std::vector<OldFile> account_for_files(const Import& import, const Composition& composition,
                                       const Workflows& workflows) {
  return FileAccountant(import, composition, workflows).account();
}

}  // namespace ci_driver::importer
