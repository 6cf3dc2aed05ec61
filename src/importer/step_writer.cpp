#include "step_writer.hpp"

#include <cmath>

#include "arrangement.hpp"
#include "ci_driver/base/unicode.hpp"
#include "conditions.hpp"
#include "scripts.hpp"

namespace ci_driver::importer {
namespace {

Node named(std::string name) {
  return Node::map_of({{"name", std::move(name)}});
}

void put_unless_empty(Node& node, std::string_view key, Node value) {
  if (!value.entries.empty() || !value.items.empty()) {
    node[key] = std::move(value);
  }
}

/// Whether an action may mind a variable of the job's. One that is well known minds few.
bool may_read(const Node& step, const std::string& name) {
  static const Regex for_any(
      "(?i)proxy|^(ACTIONS|AGENT|NODE|GIT|SSL|FORCE|RUNNER|SEGMENT)_|^(HOME|PATH|TMPDIR)$");
  const Role role = role_of(step);
  return !role.is_known || for_any.found_in(name) || (role.tools && role.tools->found_in(name)) ||
         (role.sets && role.sets->found_in(name));
}

class StepWriter {
public:
  StepWriter(const Outline& outline, const Steps& steps, Draft& draft, Conversion& conversion)
      : m_outline(outline),
        m_steps(steps),
        m_draft(draft),
        m_conversion(conversion),
        m_guard(conversion.guard),
        m_translator(outline, steps, draft, conversion) {
    for (const Step& step : steps) {
      std::ignore = m_ids.claim({member(step.node, "id").text});
    }
  }

  void write() {
    add_guard();
    const Node env = job_env();
    for (std::size_t i = 0; i < m_steps.size(); ++i) {
      add(i);
    }
    add_outputs();
    add_stage_that_runs();
    if (const Node& exported = m_translator.exported(); !exported.is_null()) {
      Node step = named("Pass values to the stages");
      step["env"] = compact(exported);
      step["run"] =
          Node::of(script_to_pass_on(own_names(names_of(exported.entries)), "GITHUB_ENV"));
      m_setup.items.push_back(guarded(step, Term::of(true), {0, Part::setup}));
    }
    put_unless_empty(m_conversion.head, "secrets", compact(Node::list_of(m_translator.secrets())));
    put_unless_empty(m_conversion.head, "env", env);
    put_unless_empty(m_conversion.head, "setup", m_setup);
    m_conversion.after = m_after;
  }

private:
  static StringMap own_names(const Strings& names) {
    StringMap map;
    for (const std::string& name : names) {
      map[name] = name;
    }
    return map;
  }

  /// Only `setup` can read a job that is kept whole. A local run has no answer from it, and goes
  /// on.
  void add_guard() {
    if (!m_translator.needs_github(m_guard)) {
      m_conversion.guard = m_translator.translate(m_guard, {0, Part::stages, false, true});
      return;
    }
    const std::string name = m_translator.variable_for(Term::at({"job", "is_skipped"}));
    Node step = named("Tell the stages whether to run");
    step["if"] = condition_node(
        m_translator.translate(Term::apply("!", {m_guard}), {0, Part::setup, false, true}));
    step["run"] = Node::of(fmt::format(R"(echo {}=true >> "$GITHUB_ENV")", name));
    m_setup.items.push_back(step);
    const std::string id = m_ids.claim({"condition"});
    Node& reader = m_conversion.before_guard.emplace(named("Read " + name));
    reader["id"] = Node::of(id);
    reader["run"] = Node::of(fmt::format(R"(echo "skipped=${}" >> "$GITHUB_OUTPUT")", name));
    m_conversion.guard = Term::apply("!", {Term::at({"steps", id, "outputs", "skipped"})});
  }

  Node job_env() {
    Node env;
    for (const auto& [name, span, value] : member(m_outline.job.node, "env").entries) {
      const Term term = term_in(value);
      const bool is_set_in_setup =
          std::ranges::any_of(m_steps, [&, &name = name](const Step& step) {
            return step.part == Part::setup && writes(step, "GITHUB_ENV", name);
          });
      if (is_set_in_setup || m_translator.needs_github(term)) {
        m_translator.export_as(name, is_set_in_setup ? Term::at({"env", name}) : term);
        continue;
      }
      const Term translated = m_translator.translate(term, {0, Part::stages, false});
      if (translated.reads("variables")) {
        m_translator.export_as(name, term);
      } else {
        env[name] = value_node(translated, value);
      }
    }
    // These would name the generated workflow and its job.
    const std::string scripts = all_text(member(m_outline.job.node, "steps"));

    for (const auto& [name, value] : StringMap{{"GITHUB_JOB", m_outline.job.places.back().job},
                                               {"GITHUB_WORKFLOW", m_outline.job.root->title()}}) {
      if (has_word(scripts, name)) {
        env[name] = node_of(Term::of(value));
      }
    }
    return env;
  }

  /// A text that has no expression keeps its quotes, or its lack of them.
  static Node value_node(const Term& term, const Node& original) {
    if (original.is_scalar() && !contains(original.text, "${{")) {
      return original;
    }
    return node_of(term.constant() ? Term::text_of({term}) : term, original);
  }

  void add(std::size_t position) {
    const Step& step = m_steps[position];
    for (const char* key : {"background", "wait", "wait-all", "cancel", "parallel"}) {
      if (step.node.find(key)) {
        throw Inexact("it runs steps in the background");
      }
    }
    if (step.is_idle && !is_read(step)) {
      return;
    }
    Node node = step.part == Part::stages ? stage(position) : action(position, step.part);
    node.layout.above = step.node.layout.above;
    for (const std::string& note : step.notes) {
      remark(node, "Note: " + note);
      m_conversion.step_notes.push_back(note);
    }
    if (step.part == Part::stages) {
      add_stage({std::move(node), step.action, step.use});
      add_step_for_cancelled_run(position);
    } else {
      (step.part == Part::setup ? m_setup : m_after).items.push_back(std::move(node));
    }
  }

  [[nodiscard]] bool is_read(const Step& step) const {
    const std::string start = reference_to(step.node);
    return step.node.find("id") && (reads(member(m_outline.job.node, "outputs"), start) ||
                                    std::ranges::any_of(m_steps, [&](const Step& other) {
                                      return reads(other.node, start);
                                    }));
  }

  /// A name may have only what is the same in every run.
  Node name_of(const Node& name) {
    std::vector<Term> parts;
    for (const Term& part : term_in(name).parts()) {
      const std::vector<Term> references = references_in(node_of(part));
      const bool is_timeless = std::ranges::all_of(references, [](const Term& one) {
        return one.is_under("matrix") || one.is_under("platform");
      });
      parts.push_back(is_timeless ? m_translator.translate(part, {0, Part::stages})
                                  : Term::of(references.front().path().back()));
    }
    return node_of(Term::text_of(parts), name);
  }

  Node env_of(const Node& step, const Site& site) {
    Node env = compact({});
    for (const auto& [name, span, value] : member(step, "env").entries) {
      env[name] = value_node(
          m_translator.translate(term_in(value), {site.position, site.part, false}), value);
    }
    return env;
  }

  /// Adds `env`, `shell` and `run`.
  void add_script(Node& node, Node env, const Site& site) {
    const Step& step = m_steps[site.position];
    const Script script = translate_script(step, site, m_outline, m_translator, m_draft.parameters,
                                           m_conversion.notes);
    for (const auto& [name, span, value] : script.env.entries) {
      env[name] = value;
    }
    put_unless_empty(node, "env", env);
    if (script.shell) {
      node["shell"] = Node::of(*script.shell);
    }
    node["run"] =
        Node::of(has(trim(script.text), '\n') ? script.text : std::string(trim(script.text)));
    node["run"].comment = member(step.node, "run").comment;
    for (const auto& [key, span, value] : step.node.entries) {
      const std::string own = key == "working-directory" && site.part == Part::stages ? "dir" : key;
      Strings& comments = node[node.find(own) ? own : "run"].layout.above;
      add_all(comments, value.layout.above);
    }
  }

  Node stage(std::size_t position) {
    static const Regex old_command("::(set-output|save-state|set-env|add-path)\\b");
    const Step& step = m_steps[position];
    if (old_command.found_in(step.script())) {
      throw Inexact("'{}' sets a value with a workflow command, which a stage cannot",
                    title_of(step.node));
    }
    const Site site{position, Part::stages};
    Node node;
    if (const Node* name = step.node.find("name")) {
      node["name"] = name_of(*name);
    }
    if (is_read(step)) {
      node["id"] = node_of(term_in(member(step.node, "id")));
    }
    const Term condition =
        m_translator.translate(condition_in(step.node), {position, Part::stages, true, true})
            .as_condition();
    if (!condition.is_always(true)) {
      node["if"] = node_of(condition);
    }
    if (const Node* folder = step.open.find("working-directory"); folder && folder->text != ".") {
      node["dir"] = node_of(Term::text_of({m_translator.translate(term_in(*folder), site)}));
    }
    if (const Node* minutes = step.node.find("timeout-minutes")) {
      node["timeout"] = timeout_of(constant_of(*minutes, site));
    }
    if (constant_of(member(step.node, "continue-on-error"), site).is_always(true)) {
      node["allow-failure"] = Node::literal("true");
    }
    add_script(node, env_of(step.open, site), site);
    return node;
  }

  Term constant_of(const Node& setting, const Site& site) {
    Term value = m_translator.translate(term_in(setting), site);
    if (!value.constant()) {
      throw Inexact("a stage's time limit and `allow-failure` cannot depend on `{}`",
                    value.source());
    }
    return value;
  }

  /// A stage's expressions cannot read variables, so a stage before it makes outputs of them.
  void add_stage(Stage stage) {
    Strings names;
    std::string id;
    const auto read = [&](const Term& term) -> std::optional<Term> {
      if (!term.is_under("variables")) {
        return std::nullopt;
      }
      const std::string& name = term.path().back();
      if (!m_readers.contains(name) || !m_translator.exported().find(name) ||
          m_translator.variables().of_job(name)) {
        id = id.empty() ? m_ids.claim({"variables"}) : id;
        add_unique(names, name);
        m_readers[name] = id;
      }
      return Term::at({"steps", m_readers[name], "outputs", name});
    };
    stage.node = rewritten(stage.node, read);
    const Term condition = condition_in(stage.node);
    m_has_sure_stage |= holds_if_all_is_well(condition);
    if (stage.node.find("if")) {
      stage.node["if"] = condition_node(condition, stage.node["if"]);
    }
    if (!names.empty()) {
      Node reader = named("Read " + join(names, ", "));
      reader["id"] = Node::of(id);
      if (std::ranges::any_of(
              m_steps, [](const Step& step) { return condition_in(step.node).reads_status(); }) ||
          condition.reads_status()) {
        reader["if"] = Node::of("always()");
      }
      reader["run"] = Node::of(script_to_pass_on(own_names(names), "GITHUB_OUTPUT"));
      m_conversion.stages.push_back({reader, stage.action, stage.use});
    }
    m_conversion.stages.push_back(std::move(stage));
  }

  Node guarded(Node node, const Term& own, const Site& site) {
    const Term condition =
        m_translator.translate(conjunction({m_guard, own}), {site.position, site.part, true, true})
            .as_condition();
    if (!condition.is_always(true)) {
      const auto place =
          node.entries.begin() + (node.entries.empty() || node.entries[0].name != "name" ? 0 : 1);
      node.entries.insert(place, {"if", {}, condition_node(condition)});
    }
    return node;
  }

  Node action(std::size_t position, Part part, const std::optional<Term>& condition = {}) {
    const Step& step = m_steps[position];
    const Site site{position, part};
    Node env = compact({});
    for (const std::string& name : names_of(member(m_outline.job.node, "env").entries)) {
      if (may_read(step.node, name)) {
        env[name] = node_of(Term::text_of(
            {m_translator.translate(Term::at({"env", name}), {position, part, false})}));
      }
    }
    for (const auto& [name, span, value] : env_of(step.node, site).entries) {
      env[name] = value;
    }
    Node node;
    for (const auto& [key, span, value] : step.node.entries) {
      if (key == "name") {
        node[key] = name_of(value);
      } else if (!has(words("if env run shell"), key) &&
                 (key != "id" || (is_read(step) && !condition))) {
        node[key] =
            with_terms(value, [&](const Term& term) { return m_translator.translate(term, site); });
        node[key].layout.is_compact = key == "with";
      }
    }
    if (step.is_run()) {
      add_script(node, env, site);
    } else {
      put_unless_empty(node, "env", env);
    }
    return guarded(node, condition.value_or(condition_in(step.node)), site);
  }

  /// No stage starts in a cancelled run. So `after` gets a step that is meant for one, and one that
  /// removes what would harm the runner's next job.
  void add_step_for_cancelled_run(std::size_t position) {
    static const Regex cleans(
        R"(\b((docker|podman)( compose)? (rm|stop|kill|down)|scancel|pkill|killall)\b)");
    const Term condition = condition_in(m_steps[position].node);
    const Term no = Term::of(false);
    const Term if_cancelled =
        with_status(condition, {.success = no, .failure = no, .cancelled = Term::of(true)});
    const bool is_meant = condition.has([](const Term& term) { return term.applies("cancelled"); });
    if (condition.reads_status() && !if_cancelled.is_always(false) &&
        (is_meant || cleans.found_in(m_steps[position].script()))) {
      m_after.items.push_back(
          action(position, Part::after, conjunction({Term::apply("cancelled", {}), if_cancelled})));
    }
  }

  /// The values that other jobs and `after` read are those that the stages last wrote by each name.
  void add_outputs() {
    const Strings names = m_draft.demands[m_outline.job.name].values;
    if (!names.empty() && m_outline.cells.combinations().size() > 1) {
      throw Inexact("several jobs of its matrix give one output");
    }
    for (const std::string& name : names) {
      m_translator.hand_on(name, term_in(*member(m_outline.job.node, "outputs").find(name)));
    }
    Node stage = named("Set the outputs");
    stage["if"] = node_of(Term::apply("always", {}));
    StringMap variables;
    for (const auto& [name, span, value] : Node(m_translator.handed_on()).entries) {
      variables[name] = fmt::format("OUTPUT_{}", variables.size() + 1);
      stage["env"][variables[name]] = node_of(
          Term::text_of({m_translator.translate(term_in(value), {m_steps.size(), Part::stages})}));
    }
    stage["run"] = Node::of(script_to_pass_on(variables, "GITHUB_OUTPUT"));
    if (!variables.empty()) {
      add_stage({stage});
    }
  }

  /// A cell none of whose stages applies is skipped, while GitHub ran the job's actions and gave
  /// its followers a success.
  void add_stage_that_runs() {
    const bool has_actions =
        std::ranges::any_of(m_steps, [](const Step& step) { return step.part != Part::stages; });
    if (!m_has_sure_stage && (has_actions || m_draft.jobs.is_followed(m_outline.job))) {
      Node stage = Node::map_of({{"name", "Finish"}, {"run", "exit 0"}});
      remark(stage, "Without this, the whole job would be skipped if no other stage applied.");
      m_conversion.stages.push_back({stage});
    }
  }

  const Outline& m_outline;
  const Steps& m_steps;
  Draft& m_draft;
  Conversion& m_conversion;
  Term m_guard;
  Translator m_translator;
  UniqueNames m_ids;
  StringMap m_readers;  ///< The id of the stage that last read each variable.
  bool m_has_sure_stage = false;
  Node m_setup = Node::list_of({});
  Node m_after = Node::list_of({});
};

}  // namespace

Node timeout_of(const Term& minutes) {
  if (!minutes.constant()) {
    return node_of(Term::apply("&&", {minutes, Term::text_of({minutes, Term::of("m")})}));
  }
  const double count = minutes.constant()->number();
  return Node::literal(count == std::floor(count) ? fmt::format("{}m", count)
                                                  : fmt::format("{}s", std::ceil(count * 60)));
}

void write_steps(const Outline& outline, const Steps& steps, Draft& draft, Conversion& conversion) {
  StepWriter(outline, steps, draft, conversion).write();
}

}  // namespace ci_driver::importer
