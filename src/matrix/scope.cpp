#include "scope.hpp"

#include <fmt/core.h>

#include "ci_driver/base/suggest.hpp"

namespace ci_driver::matrix {
namespace {

Strings keys_of(const expr::Value& object) {
  Strings keys;
  for (const auto& [key, value] : object.object() ? *object.object() : expr::Object()) {
    keys.push_back(key);
  }
  return keys;
}

std::string where_it_exists(const std::string& path) {
  if (path == "github.run_attempt" || path == "github.workspace") {
    return "no plan knows it, so only a stage, 'env' or a job's 'if' can read it";
  }
  if (has(Strings{"runner", "env", "vars"}, path)) {
    return "GitHub's contexts exist in 'setup' and 'after'; a stage reads environment variables";
  }
  const StringMap hints{
      {"pr", "'pr' exists in rules, in 'values' and in a job's 'if'"},
      {"each", "'each' exists in the command of a stage that has an 'each'"},
      {"inputs", "'inputs' exists in a recipe's stages; the inputs of a dispatch are 'params'"},
      {"secrets",
       "only a job's or a stage's 'env' can read a secret; set a variable there, and read that"},
      {"github.token",
       "list GITHUB_TOKEN under the job's 'secrets', and read it as an environment variable"}};
  return value_or(hints, path);
}

/// For names that are real, but not here.
std::string why_not_here(const Scope& scope, const std::string& path) {
  const Strings of_run{"tier", "changed", "touched", "github", "schedule", "values"};
  if (scope.is_cache && (has(of_run, path) || path.starts_with("platform.gpu"))) {
    return "one build of a cache serves every tier, change and GPU";
  }
  if (path.starts_with("needs.") && (path.ends_with(".outputs") || path.ends_with(".result"))) {
    return scope.is_cache ? "a cache's key is made before its needs run"
                          : "only a job in 'needs' that has stages gives values, and only to a "
                            "stage or to 'env'";
  }
  if (path == "steps" || path.starts_with("steps.")) {
    return keys_of(scope.shape.get("steps")).empty()
               ? "'steps' has the earlier stages that have an 'id'; a step of 'setup' passes "
                 "values on through GITHUB_ENV"
               : "";
  }
  if (has(Strings{"needs", "workspace", "scratch"}, path)) {
    return fmt::format("only a stage and 'env' can read '{}', so move this there", path);
  }
  if (has(of_run, path) || path == "params") {
    return fmt::format("'{}' may differ from run to run, and this key must not", path);
  }
  if (path.starts_with("matrix.") && !scope.job.empty()) {  // An anchor may serve several jobs.
    const Strings axes = keys_of(scope.shape.get("matrix"));
    return axes.empty() ? fmt::format("job '{}' has no 'matrix'", scope.job)
                        : fmt::format("for job '{}', {}", scope.job,
                                      suggest(path.substr(path.find('.') + 1), axes));
  }
  return where_it_exists(path);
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
      return Unknown{name, path, keys_of(parent)};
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

/// What `needs` has for these jobs. Only a job has a result, and only one with stages has values.
expr::Value needs_shape(const Matrix& matrix, const std::vector<const Job*>& jobs) {
  std::map<std::string, bool> is_needed;
  for (const Job* job : jobs) {
    for (const LocatedTemplate& need : job->needs) {
      for (const std::string& name : need_names(matrix, need)) {
        is_needed[name] = true;
      }
    }
    for (const LocatedTemplate& selector : job->waits_for) {
      for (const std::string& name : need_names(matrix, selector)) {
        is_needed.try_emplace(name, false);
      }
    }
  }
  const bool is_for_cache = std::ranges::any_of(jobs, &Job::is_cache);
  expr::Object needs;
  for (const auto& [name, is_need] : is_needed) {
    const auto job = std::ranges::find(matrix.jobs, name, &Job::name);
    const bool is_job = !is_for_cache && job != matrix.jobs.end() && !(*job)->is_cache();
    expr::Context members;
    if (is_need) {
      members.set("path", {});
    }
    if (is_job) {
      members.set("result", {});
    }
    if (is_job && is_need && !(*job)->is_workflow_call()) {
      members.set("outputs", any_shape());
    }
    needs.emplace_back(name, members.names);
  }
  return needs;
}

expr::Value github_shape() {
  return shape_of(github_members()).with(Strings{"event"}, any_shape());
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

Scope Scope::when_planning() const {
  return only({"platform", "matrix", "tier", "changed", "touched", "params", "schedule", "github",
               "values"});
}

Scope Scope::with_planned_github() const {
  Strings planned = keys_of(shape.get("github"));
  std::erase_if(planned, [](const std::string& name) {
    return name == "run_attempt" || name == "workspace";
  });
  return with("github", shape_of(planned).with(Strings{"event"}, any_shape()));
}

Scope Scope::without_late_values() const {
  expr::Object needs;
  for (const std::string& name : keys_of(shape.get("needs"))) {
    needs.emplace_back(name, shape_of({"path"}));
  }
  Scope narrower = shape.get("needs").object() ? with("needs", needs) : *this;
  std::erase_if(narrower.shape.names, [](const auto& entry) { return entry.first == "steps"; });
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
  for (const Job* job : jobs) {
    std::ranges::move(names_of(job->axes()), std::back_inserter(axes));
    for (const Located<expr::Object>& included : job->included()) {
      std::ranges::move(keys_of(included.value), std::back_inserter(axes));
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
    const expr::Value areas = shape_of(names_of(matrix.areas));
    scope.shape.set("tier", {})
        .set("changed", areas)
        .set("touched", areas)
        .set("schedule", {})
        .set("github", github_shape())
        .set("values", shape_of(names_of(matrix.values), any_shape()));
  }
  platform.set("tags", any_shape()).set("vars", shape_of(vars));
  scope.shape.set("platform", platform.names)
      .set("matrix", shape_of(axes))
      .set("shard", shape_of({"index", "count"}))
      .set("params", shape_of(names_of(matrix.params)))
      .set("needs", needs_shape(matrix, jobs))
      .set("workspace", {})
      .set("scratch", {});
  return scope;
}

}  // namespace ci_driver::matrix
