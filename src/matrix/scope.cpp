#include "scope.hpp"

#include <fmt/core.h>

#include "ci_driver/base/suggest.hpp"

namespace ci_driver::matrix {
namespace {

Strings keys_of(const expr::Object& members) {
  Strings keys;
  for (const auto& [key, value] : members) {
    keys.push_back(key);
  }
  return keys;
}

/// For names that are real, but not here.
std::string why_not_here(const Scope& scope, const std::string& path) {
  if (scope.is_cache && has(Strings{"tier", "changed", "platform.gpu", "platform.gpus"}, path)) {
    return "one build of a cache serves every tier, change and GPU";
  }
  if (path == "pr") {
    return "'pr' exists in rules only, so that untrusted text never reaches a shell";
  }
  if (path == "each") {
    return "'each' exists in the command of a stage that has an 'each'";
  }
  if (path == "inputs") {
    return "'inputs' exists in a recipe's stages";
  }
  if (path == "secrets") {
    return "list the secret under the job's 'secrets', and read it as an environment variable";
  }
  if (has(Strings{"github", "runner", "env", "steps", "vars"}, path)) {
    return "GitHub's contexts exist in 'setup' and 'after'; a stage reads environment variables";
  }
  return "";
}

struct Unknown {
  expr::Name name;
  std::string path;
  Strings choices;
};

std::optional<Unknown> find_unknown(const expr::Context& shape, const expr::Reference& reference) {
  expr::Value parent = shape.names;
  std::string path;
  for (const expr::Name& name : reference.path) {
    if (parent.array()) {
      break;
    }
    path += (path.empty() ? "" : ".") + name.name;
    const expr::Value* member = parent.member(name.name);
    if (!member) {
      return Unknown{name, path, parent.object() ? keys_of(*parent.object()) : Strings()};
    }
    parent = expr::Value(*member);
  }
  return std::nullopt;
}

/// What `needs.NAME` can be for one entry of a job's `needs`.
Strings need_names(const Matrix& matrix, const LocatedTemplate& need) {
  const std::string& source = need.value.source();
  const std::string head = source.substr(0, source.find_first_of("@/"));
  const Wheels* wheels = find_named(matrix.wheels, head);
  Strings names = wheels && wheels->job ? need_names({}, *wheels->job) : Strings();
  const bool is_name =
      wheels || find_named(matrix.assets, head) || find_named(matrix.folders, head) ||
      std::ranges::any_of(matrix.jobs, [&](const auto& job) { return job->name == head; });
  if (is_word(head, "_.-")) {
    names.push_back(head);
  }
  if (!is_name) {  // A tag, a wildcard or an expression: it could come to anything.
    for (const auto& job : matrix.jobs) {
      names.push_back(job->name);
    }
    std::ranges::move(names_of(matrix.wheels), std::back_inserter(names));
    std::ranges::move(names_of(matrix.assets), std::back_inserter(names));
    std::ranges::move(names_of(matrix.folders), std::back_inserter(names));
  }
  return names;
}

}  // namespace

Scope Scope::with(std::string_view name, expr::Value value) const {
  Scope wider = *this;
  wider.shape.set(name, std::move(value));
  return wider;
}

Scope Scope::only(const Strings& names) const {
  Scope narrower = *this;
  std::erase_if(narrower.shape.names, [&](const auto& entry) { return !has(names, entry.first); });
  return narrower;
}

void Scope::check(const LocatedTemplate& text, Diagnostics& diagnostics) const {
  for (const expr::Template::Part& part : text.value.parts()) {
    if (!part.expression) {
      continue;
    }
    const auto span_of = [&](const expr::Name& name) {
      return yaml::locate(text.span, text.value.source(), part.offset + name.offset, name.length);
    };
    for (const expr::Reference& reference : part.expression->references()) {
      if (const auto unknown = find_unknown(shape, reference)) {
        const std::string why = why_not_here(*this, unknown->path);
        diagnostics.error(span_of(unknown->name),
                          fmt::format("unknown name '{}' in an expression", unknown->path),
                          why.empty() ? suggest(unknown->name.name, unknown->choices) : why);
      }
    }
    if (has_status) {
      continue;
    }
    for (const expr::Name& call : part.expression->status_calls()) {
      diagnostics.error(span_of(call),
                        fmt::format("{}() exists in a stage's 'if' only", call.name));
    }
  }
}

bool reads_shard(const LocatedTemplate& text) {
  return std::ranges::any_of(text.value.parts(), [](const expr::Template::Part& part) {
    return part.expression &&
           std::ranges::any_of(part.expression->references(), [](const expr::Reference& reference) {
             return expr::same_name(reference.root().name, "shard");
           });
  });
}

expr::Value shape_of(const Strings& members, const expr::Value& member) {
  expr::Context object;
  for (const std::string& name : members) {
    object.set(name, member);
  }
  return object.names;
}

expr::Value any_shape() {
  return expr::Array();
}

Scope stage_scope(const Matrix& matrix, const std::vector<const Job*>& jobs) {
  Strings axes;
  Strings needs;
  for (const Job* job : jobs) {
    std::ranges::move(names_of(job->axes()), std::back_inserter(axes));
    for (const LocatedTemplate& need : job->needs) {
      std::ranges::move(need_names(matrix, need), std::back_inserter(needs));
    }
  }
  Strings vars;
  for (const auto& platform : matrix.platforms) {
    std::ranges::move(names_of(platform->vars), std::back_inserter(vars));
  }
  Scope scope;
  scope.is_cache =
      !jobs.empty() && std::ranges::all_of(jobs, [](const Job* job) { return job->is_cache(); });
  expr::Context platform{*shape_of({"name", "arch"}).object()};
  if (!scope.is_cache) {
    platform.set("gpu", {}).set("gpus", {});
    scope.shape.set("tier", {}).set("changed", shape_of(names_of(matrix.areas)));
  }
  platform.set("tags", any_shape()).set("vars", shape_of(vars));
  scope.shape.set("platform", platform.names)
      .set("matrix", shape_of(axes))
      .set("shard", shape_of({"index", "count"}))
      .set("needs", shape_of(needs, shape_of({"path"})))
      .set("workspace", {})
      .set("scratch", {});
  return scope;
}

}  // namespace ci_driver::matrix
