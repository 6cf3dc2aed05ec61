#include "ci_driver/matrix/secret_uses.hpp"

#include "ci_driver/matrix/actions.hpp"

namespace ci_driver::matrix {
namespace {

std::optional<std::string> secret_named_by(const expr::Reference& reference) {
  if (reference.path.size() < 2) {
    return std::nullopt;
  }
  const std::string& member = reference.path[1].name;
  if (expr::same_name(reference.root().name, "github") && expr::same_name(member, "token")) {
    return "GITHUB_TOKEN";
  }
  return expr::same_name(reference.root().name, "secrets") ? std::optional(member) : std::nullopt;
}

/// `KEY` for a script that ends in `KEY=` or `KEY="`.
std::string variable_being_assigned(std::string_view script) {
  script = script.substr(0, script.find_last_not_of("\"'") + 1);
  if (!script.ends_with('=')) {
    return "";
  }
  script.remove_suffix(1);
  std::size_t start = script.size();
  while (start > 0 && is_word(script.substr(start - 1, 1), "_")) {
    --start;
  }
  return std::string(script.substr(start));
}

void add_uses_in_text(const std::string& text, const std::string& variable,
                      std::vector<SecretUse>& uses) {
  const expr::Template parsed = parse_passed_through(text, false);
  for (const auto& [before, expression, offset] : parsed.parts()) {
    if (!expression) {
      continue;
    }
    const std::string assigned = variable.empty() ? variable_being_assigned(before) : variable;
    for (const expr::Reference& reference : expression->references()) {
      if (const auto secret = secret_named_by(reference)) {
        // The value of `secrets.KEY != ''` is no secret.
        uses.push_back({*secret, expression->is_reference() ? assigned : ""});
      }
    }
  }
}

void add_uses(const yaml::Node& node, bool is_env, std::vector<SecretUse>& uses) {
  if (contains(node.text, "${{")) {
    add_uses_in_text(node.text, "", uses);
  }
  for (const yaml::Node& item : node.items) {
    add_uses(item, false, uses);
  }
  for (const yaml::Entry& entry : node.entries) {
    if (is_env) {
      add_uses_in_text(entry.value.text, entry.name, uses);
    } else {
      add_uses(entry.value, entry.name == "env", uses);
    }
  }
}

}  // namespace

std::vector<SecretUse> secret_uses(const yaml::Node& node) {
  std::vector<SecretUse> uses;
  add_uses(node, false, uses);
  return uses;
}

std::vector<SecretUse> secret_uses_before_stages(const Job& job) {
  if (job.is_workflow_call()) {
    return {};
  }
  yaml::Node container = job.platform->container;
  container.erase("credentials");
  return secret_uses({.items = {container, {.items = job.platform->setup}, {.items = job.setup}}});
}

}  // namespace ci_driver::matrix
