#include "arrangement.hpp"

#include <ranges>

#include "ci_driver/base/files.hpp"
#include "ci_driver/matrix/shell.hpp"
#include "ci_driver/yaml/parse.hpp"
#include "variables.hpp"

namespace ci_driver::importer {
namespace {

using Kind = Role::Kind;

/// A pattern for the programs that an action's name mentions: `cuda` for `owner/setup-cuda`.
std::string tools_in_name(const std::string& action) {
  Strings names = words(as_name(replace_all(action, "/", " ").substr(action.find('/'))), "-_");
  std::erase_if(names, [](const std::string& name) {
    return has(words("setup install action actions toolchain get gha"), name);
  });
  return names.empty() ? as_name(action.substr(0, action.find('/'))) : join(names, "|");
}

bool ends_a_process(const Strings& command) {
  const auto program = std::ranges::find_if(command, [](const std::string& word) {
    return !has(words("if then elif else while until do ! { sudo"), word);
  });
  return program != command.end() && has(words("wait kill trap"), *program) && !has(command, "-0");
}

/// A stage's processes end with it, while a step's live until the job ends.
bool leaves_a_process(const Step& step) {
  static const Regex background(
      R"((?m)^[^#\n]*([^&|>\\]&(\s*(;|\)|#|$)|\s+\w)|\b(setsid|disown|ssh-agent|tmux new|ray start|screen -d)|--daemon))");
  static const Regex tells_its_id(R"(\$!"?\s*>|(?i:pid).*>>\s*"?\$\{?GITHUB_(ENV|OUTPUT))");
  static const Regex quoted_line(R"((?m)^\s*(echo|printf)\s.*["']\s*(>>.*)?$)");
  const std::string script =
      step.script() + "\n" + (contains(step.named_scripts, "nohup") ? step.named_scripts : "");
  const Strings lines = lines_of(script);
  const bool ends_it = std::ranges::any_of(matrix::scan_shell(script).commands, ends_a_process) &&
                       !tells_its_id.found_in(script);
  return !ends_it && std::ranges::any_of(lines, [](const std::string& line) {
    return background.found_in(line) && !quoted_line.found_in(line);
  });
}

class Arranger {
public:
  Arranger(const Job& job, Steps& steps) : m_steps(steps), m_variables(job, steps) {
    for (const Step& step : steps) {
      const Kind kind = role_of(step.node).kind;
      const bool is_for_failure =
          kind != Kind::upload && kind != Kind::script && condition_in(step.node).reads_status();
      m_kinds.push_back(is_for_failure ? Kind::unknown : kind);
      m_kinds.back() = step.stands_for_need ? Kind::need : m_kinds.back();
    }
  }

  void arrange() {
    if (scripts_in(0, m_steps.size()) == 0) {
      throw Inexact("it has no `run` step of its own");
    }
    choose_between_unknown_actions();
    end_before_spoiling_an_upload();
    begin_after_what_actions_need();
    if (scripts_in(m_begin, m_end) <
            std::max<std::size_t>(scripts_in(0, m_begin) + others_after(), 1) ||
        lines_in_scripts(m_begin, m_end) <= lines_in_scripts(0, m_begin)) {
      throw Inexact("{}", m_obstacle);
    }
    while (m_kinds[m_end - 1] != Kind::script) {
      --m_end;
    }
    for (std::size_t i = 0; i < m_steps.size(); ++i) {
      if (m_kinds[i] == Kind::need && (i < m_begin || (i >= m_end && !m_steps[i].is_idle))) {
        throw Inexact("a step of `setup` or `after` takes what only a stage gets");
      }
      place(i);
    }
  }

private:
  [[nodiscard]] std::size_t scripts_in(std::size_t begin, std::size_t end) const {
    return static_cast<std::size_t>(
        std::ranges::count(std::span(m_kinds).subspan(begin, end - begin), Kind::script));
  }

  [[nodiscard]] std::size_t lines_in_scripts(std::size_t begin, std::size_t end) const {
    std::size_t lines = 0;
    for (const Step& step : std::span(m_steps).subspan(begin, end - begin)) {
      lines += lines_of(step.script()).size();
    }
    return lines;
  }

  /// The scripts after the stages, but for those that clean up whatever has happened.
  [[nodiscard]] std::size_t others_after() const {
    return static_cast<std::size_t>(std::ranges::count_if(
        std::span(m_steps).subspan(m_end),
        [](const Step& step) { return step.is_run() && !condition_in(step.node).reads_status(); }));
  }

  void blame(std::size_t action) {
    m_obstacle =
        fmt::format("`{}` must run between two of its scripts", action_of(m_steps[action].node));
  }

  void choose_between_unknown_actions() {
    for (std::size_t begin = 0, end = 0; end <= m_steps.size(); ++end) {
      if (end < m_steps.size() && m_kinds[end] != Kind::unknown) {
        continue;
      }
      if (scripts_in(begin, end) > scripts_in(m_begin, m_end)) {
        m_begin = begin;
        m_end = end;
      }
      if (end < m_steps.size() && scripts_in(0, end) > 0 && scripts_in(end, m_steps.size()) > 0) {
        blame(end);
      }
      begin = end + 1;
    }
    if (2 * (scripts_in(0, m_begin) + others_after()) >= scripts_in(m_begin, m_end)) {
      throw Inexact("{}", m_obstacle);
    }
  }

  void end_before_spoiling_an_upload() {
    for (std::size_t upload = m_begin; upload < m_end; ++upload) {
      for (std::size_t later = upload + 1; m_kinds[upload] == Kind::upload && later < m_end;
           ++later) {
        if (m_kinds[later] == Kind::script &&
            (may_change_files(later, upload) || is_uploaded_again(upload, later) ||
             reads_step(later, upload))) {
          m_end = later;
          blame(upload);
        }
      }
    }
  }

  void begin_after_what_actions_need() {
    for (std::size_t i = m_begin; i < m_end; ++i) {
      const bool is_before_script = scripts_in(i + 1, m_end) > 0;
      if (m_kinds[i] == Kind::script && i + 1 < m_steps.size() && leaves_a_process(m_steps[i])) {
        m_begin = i + 1;
        m_obstacle =
            fmt::format("'{}' leaves a process running for later steps", title_of(m_steps[i].node));
      }
      const bool moves_up =
          is_before_script && (m_kinds[i] == Kind::tool || m_kinds[i] == Kind::fetch);
      for (std::size_t earlier = m_begin; moves_up && earlier < i; ++earlier) {
        if (m_kinds[earlier] == Kind::script && depends_on(i, earlier)) {
          m_begin = earlier + 1;
          blame(i);
        }
      }
    }
  }

  /// The first name in each of an action's paths. It is empty where that is not known. A script
  /// that works in another folder may call the files by any of the later names too.
  [[nodiscard]] Strings folders_of(std::size_t action, std::size_t script) const {
    const bool is_elsewhere = m_steps[script].node.find("working-directory") ||
                              has_word(m_steps[script].script(), "cd") ||
                              has_word(m_steps[script].script(), "pushd");
    const Term paths = m_variables.inlined(term_in(m_steps[action].with("path")), action);
    Strings folders;
    for (const Term& line : lines_in(paths)) {
      std::string path = path_in_workspace(line).value_or(line.as_template());
      const Strings names = words(path.substr(0, path.find_first_of("*$")), "/~!.");
      folders.push_back(names.empty() ? "" : names[path.starts_with('/') ? names.size() - 1 : 0]);
      if (is_elsewhere && path_in_workspace(line)) {
        std::ranges::copy(words(path.substr(0, path.find_first_of("*$")), "/"),
                          std::back_inserter(folders));
      }
    }
    return folders.empty() ? Strings{""} : folders;
  }

  /// Whether `text`, of a script, names one of an action's paths, itself or through a variable.
  [[nodiscard]] bool names_files(const std::string& text, std::size_t script,
                                 std::size_t action) const {
    for (const Term& reference : references_in(m_steps[action].with("path"))) {
      if (reference.is_under("env") && has_word(text, reference.path().back())) {
        return true;
      }
    }
    return std::ranges::any_of(folders_of(action, script), [&](const std::string& folder) {
      return !folder.empty() && contains(text, folder);
    });
  }

  [[nodiscard]] bool may_change_files(std::size_t script, std::size_t action) const {
    static const Regex sweeps(
        R"(git clean|(make|ninja)\b.*\bclean|\brm\s.*(\s\.?/?\*|\s\.(\s|$)|(?i:workspace)))");
    static const Regex changes(R"(\b(rm|mv|cp|tee|sed|touch|strip)\b|>|\s-o\s)");
    static const Regex removes(R"(^(sudo )?rm\s)");
    const bool is_anywhere = has(folders_of(action, script), "");
    return std::ranges::any_of(lines_of(m_steps[script].script()), [&](const std::string& line) {
      return !line.starts_with('#') &&
             (sweeps.found_in(line) || (is_anywhere && removes.found_in(line)) ||
              (changes.found_in(line) && names_files(line, script, action)));
    });
  }

  [[nodiscard]] bool reads_step(std::size_t reader, std::size_t step) const {
    return reads(m_steps[reader].node, reference_to(m_steps[step].node));
  }

  /// A second upload of the same path shows that the scripts between the two write there.
  [[nodiscard]] bool is_uploaded_again(std::size_t upload, std::size_t after) const {
    return std::ranges::any_of(std::span(m_steps).subspan(after), [&](const Step& step) {
      return action_of(step.node) == action_of(m_steps[upload].node) &&
             step.with("path") == m_steps[upload].with("path");
    });
  }

  /// Whether it matters that an action comes after a script.
  [[nodiscard]] bool depends_on(std::size_t action, std::size_t script) const {
    const Step& earlier = m_steps[script];
    const Node inputs = with_terms(
        m_steps[action].node, [&](const Term& term) { return m_variables.inlined(term, action); });
    for (const Term& reference : references_in(inputs)) {
      const std::string& name = reference.path().back();
      if (reference.is_under("env") &&
          (writes(earlier, "GITHUB_ENV", name) || !m_variables.is_set_before(name, action))) {
        return true;
      }
    }
    if (reads_step(action, script)) {
      return true;
    }
    if (contains(all_text(inputs), "hashFiles(") && contains(earlier.script(), "submodule")) {
      return true;
    }
    if (m_kinds[action] == Kind::fetch) {
      return names_files(earlier.script(), script, action) || may_change_files(script, action);
    }
    // The first of two versions of a tool is for the scripts between them, whatever they call it.
    const bool is_second_version = std::ranges::any_of(
        std::span(m_steps).first(script),
        [&](const Step& step) { return action_of(step.node) == action_of(inputs); });
    const bool names_its_file =
        std::ranges::any_of(member(inputs, "with").entries, [&](const yaml::Entry& input) {
          return input.name.ends_with("file") && !input.value.text.empty() &&
                 contains(earlier.script(), fs::path(input.value.text).filename().native());
        });
    return is_second_version || names_its_file ||
           role_of(m_steps[action].node).tools->found_in(earlier.script());
  }

  void place(std::size_t i) {
    Step& step = m_steps[i];
    const std::string title = title_of(step.node);
    if (m_kinds[i] == Kind::need) {
      step.part = Part::stages;
    } else if (i < m_begin || i >= m_end) {
      step.part = i < m_begin ? Part::setup : Part::after;
      if (step.is_run()) {
        step.notes.push_back(fmt::format("'{}' is in `{}`, which a local run skips, because {}.",
                                         title, i < m_begin ? "setup" : "after", m_obstacle));
      }
    } else if (!step.is_run()) {
      const bool is_upload = m_kinds[i] == Kind::upload && scripts_in(m_begin, i) > 0;
      step.part = is_upload ? Part::after : Part::setup;
      if (const std::size_t passed = is_upload ? scripts_in(i, m_end) : scripts_in(m_begin, i);
          passed > 0) {
        step.notes.push_back(fmt::format("'{}' now comes {} {} that it {}.", title,
                                         is_upload ? "after" : "before", count_of(passed, "script"),
                                         is_upload ? "preceded" : "followed"));
      }
    }
  }

  Steps& m_steps;
  Variables m_variables;
  std::vector<Kind> m_kinds;
  std::size_t m_begin = 0;  ///< The scripts from here to `m_end` become stages.
  std::size_t m_end = 0;
  std::string m_obstacle;  ///< Why some scripts cannot.
};

}  // namespace

Role role_of(const Node& step) {
  static const auto roles = [] {
    const std::map<std::string, Kind> kinds{{"fetch", Kind::fetch},
                                            {"upload", Kind::upload},
                                            {"tool", Kind::tool},
                                            {"unknown", Kind::unknown}};
    std::vector<std::pair<Regex, Role>> table;
    for (const Node& row : yaml::parse_template("importer/actions.yaml").items) {
      Role role{kinds.at(member(row, "role").text)};
      if (const Node* tools = row.find("tools")) {
        role.tools.emplace("(?i)" + tools->text);
      }
      if (const Node* sets = row.find("sets")) {
        role.sets.emplace("^(" + sets->text + ")$");
      }
      table.emplace_back(Regex(member(row, "uses").text), role);
    }
    return table;
  }();
  const std::string action = action_of(step);
  for (auto [uses, role] : roles) {
    if (!action.starts_with("./") && uses.found_in(action)) {
      role.is_known = role.tools || (action.starts_with("actions/") && role.kind != Kind::unknown);
      if (role.kind == Kind::tool && !role.tools) {
        role.tools.emplace("(?i)" + tools_in_name(action));
      }
      return role;
    }
  }
  return {step.find("run") ? Kind::script : Kind::unknown};
}

void arrange(const Job& job, Steps& steps) {
  Arranger(job, steps).arrange();
}

}  // namespace ci_driver::importer
