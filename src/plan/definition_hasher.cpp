#include "definition_hasher.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ci_driver/matrix/actions.hpp"

namespace ci_driver::plan {

DefinitionHasher::DefinitionHasher(const DefinitionRequest& request,
                                   const matrix::EvalContext& eval_context, ActionPins action_pins)
    : m_request(request),
      m_context(full_context(request.matrix, request.cell, eval_context)),
      m_action_pins(action_pins) {}

DefinitionHasher& DefinitionHasher::key(std::initializer_list<std::string_view> path) {
  if (!m_request.listings) {
    return *this;
  }
  if (!m_key.empty()) {
    m_request.listings->keys.add(m_key, m_values);
  }
  m_key.clear();
  m_values.clear();
  for (const std::string_view part : path) {
    m_key.append(m_key.empty() || part.empty() ? "" : ".").append(part);
  }
  return *this;
}

DefinitionHasher& DefinitionHasher::stage_key(std::string_view name, std::string_view subkey) {
  return key({"stages", m_stage, name, subkey});
}

DefinitionHasher& DefinitionHasher::add(std::string_view name, std::string_view value) {
  m_hasher.add(name, value);
  if (m_request.lines && !value.empty() && name != "size") {
    m_request.lines->push_back(fmt::format("{}: {}", name, trim_end(value)));
  }
  return list(name).list(value);
}

DefinitionHasher& DefinitionHasher::list(std::string_view value) {
  if (!m_key.empty()) {
    m_values.append(value).push_back('\0');
  }
  return *this;
}

void DefinitionHasher::list_order(std::string_view list, std::string_view item) const {
  if (m_request.listings) {
    m_request.listings->order.add(list, item);
  }
}

void DefinitionHasher::add_all(std::string_view name, const Strings& values) {
  for (const std::string& value : values) {
    add(name, value);
  }
}

void DefinitionHasher::add_duration(std::string_view name,
                                    const std::optional<Duration>& duration) {
  add(name, duration ? fmt::format("{}", duration->count()) : "");
}

void DefinitionHasher::add_node(std::string_view name, const yaml::Node& node) {
  add(name, node.text).add("size", std::to_string(node.items.size() + node.entries.size()));
  if (node.is_scalar() && (name == "if" || contains(node.text, "${{"))) {
    const expr::Template text = matrix::parse_passed_through(node.text, name == "if");
    for (const auto& part : text.parts()) {
      add_referenced(part.expression);
    }
  }
  for (const yaml::Node& item : node.items) {
    add_node("item", item);
  }
  for (const yaml::Entry& entry : node.entries) {
    add_node(entry.name, entry.value);
  }
}

void DefinitionHasher::add_referenced(const std::optional<expr::Expression>& expression) {
  if (expression) {
    for (const expr::Reference& reference : expression->references()) {
      add("reads", to_json(reference.resolve(m_context)));
    }
  }
}

void DefinitionHasher::add_action_steps(std::string_view name, const matrix::ActionSteps& steps) {
  for (yaml::Node step : steps) {
    step.erase("name");
    if (const yaml::Node* uses = step.find("uses")) {
      std::string action = uses->text;
      if (m_action_pins == ActionPins::ignored && !action.starts_with("docker://")) {
        action = action.substr(0, action.find('@'));
      } else if (!has(action, '@')) {
        const auto pin = find_pin(m_request.matrix, action);
        action += pin ? "@" + pin->commit : "";
      }
      step["uses"].text = action;
    }
    add_node(name, step);
  }
}

void DefinitionHasher::add_unknowns(const std::vector<matrix::Unknown>& unknowns) {
  for (const auto& [source, reads] : unknowns) {
    add_all("reads", reads);
    add("expression", source);
  }
}

void DefinitionHasher::add_version_and_arch(std::string_view version) {
  key({"version"}).add("fingerprint", version);
  key({"arch"}).add("arch", m_request.cell.platform().arch);
}

void DefinitionHasher::add_checkout() {
  const matrix::Checkout& checkout = m_request.cell.job->checkout;
  key({"checkout"})
      .add("checkout", fmt::format("{} {} {}", checkout.depth, checkout.submodules, checkout.lfs));
}

void DefinitionHasher::add_not_inputs() {
  const Patterns& patterns = m_request.cell.job->not_inputs.patterns;
  if (!patterns.empty()) {
    key({"not-inputs"});
  }
  for (const Pattern& pattern : patterns) {
    add("not-inputs", pattern.text());
  }
}

std::vector<matrix::ResolvedStep> DefinitionHasher::add_surroundings() {
  const matrix::Platform& platform = m_request.cell.platform();
  key({"container"}).add_node("container", platform.container);
  key({"platforms", platform.name, "setup"}).add_action_steps("platform setup", platform.setup);
  key({"setup"}).add_action_steps("setup", m_request.cell.job->setup);
  matrix::ResolvedCell resolved = resolve(m_request.matrix, m_request.cell, m_context);
  key({"env"}).add_unknowns(resolved.unknowns);
  add_all("source", resolved.sources);
  for (const auto& [name, value] : resolved.env) {
    key({"env", name}).add("env", name).add("is", value);
  }
  return std::move(resolved.steps);
}

void DefinitionHasher::begin_stage(const matrix::ResolvedStep& step) {
  if (m_request.listings) {
    // By name and not by position, so that a new stage does not make the later ones differ.
    const std::string name = join(step.names, "/");
    m_stage = name;
    for (std::size_t number = 2; !m_stages.insert(m_stage).second; ++number) {
      m_stage = fmt::format("{} ({})", name, number);
    }
    list_order("stages", m_stage);
    key({"stages", m_stage});
  }
  add_all("source", step.sources);
  stage_key("allow-failure")
      .add("step", step.limits.allow_failure.value_or(false) ? "may fail" : "");
}

void DefinitionHasher::add_condition(const matrix::ResolvedStep& step) {
  const bool is_unsure =
      step.after_success == expr::Truth::maybe || step.after_failure == expr::Truth::maybe;
  stage_key("if");
  if (!is_unsure && !step.unknowns.empty()) {
    stage_key("each");
  }
  add_unknowns(step.unknowns);
}

void DefinitionHasher::add_command(const matrix::ResolvedCommand& command) {
  const matrix::Invocation& invocation = command.invocation;
  stage_key("each").add("item", command.label);
  stage_key("run").add("run", invocation.script);
  stage_key("shell").add("shell", invocation.shell.value_or(""));
  stage_key("dir").add("dir", invocation.dir);
  for (const auto& [name, value] : invocation.env) {
    if (!m_request.omits_select || name != matrix::k_select_variable) {
      stage_key("env", name).add("env", name).add("is", value);
    }
  }
}

void DefinitionHasher::add_wheels_and_assets() {
  for (const matrix::Wheels& wheels : m_request.matrix.wheels_of(m_request.cell)) {
    add_wheels(wheels);
  }
  for (const matrix::Asset& asset : m_request.matrix.assets_of(m_request.cell)) {
    list_order("needs", asset.name);
    key({"assets", asset.name});
    if (asset.revision) {
      add("checkout", asset.name).add("revision", asset.revision->id());
    } else {
      add("asset", asset.path()).add("sha256", asset.sha256);
    }
  }
}

void DefinitionHasher::add_wheels(const matrix::Wheels& wheels) {
  const std::string& name = wheels.name;
  list_order("needs", name);
  key({"wheels", name});
  key({"wheels", name, "dir"}).add("wheels", wheels.dir.value_or(""));
  key({"wheels", name, "python"}).add("python", wheels.python.value_or(""));
  key({}).add_all("package", wheels.packages);
  key({"wheels", name, "requirements"})
      .add_all("requirements", values_of(wheels.requirements.value_or(matrix::LocatedStrings())));
  key({"wheels", name, "github"});
  if (const auto& source = wheels.github) {
    add_all("github", {source->repo, source->workflow, source->artifact, source->ref});
  }
  key({});
  if (wheels.instead) {
    add("instead", *wheels.instead);
  }
  const std::string resolved = value_or(m_request.resolved_wheels, name);
  if (m_request.resolved_wheels.contains(name)) {
    add("pin", resolved);
  }

  if (DefinitionListings* listings = m_request.listings) {
    listings->packages.add(name, wheels.instead.value_or("") + " " + resolved);
    for (const std::string& requirement : wheels.packages) {
      const std::string package = package_name(requirement);
      listings->packages.add(package.empty() ? name : package, requirement);
      list_order("wheels." + name + ".packages", package);
    }
  }
}

Hasher DefinitionHasher::finish() && {
  key({});
  return std::move(m_hasher);
}

std::string package_name(std::string_view requirement) {
  const std::string_view name = requirement.substr(0, requirement.find_first_of(" \t[(<>=!~@;"));
  return is_word(name, "._-") && !name.starts_with('.') ? std::string(name) : "";
}

}  // namespace ci_driver::plan
