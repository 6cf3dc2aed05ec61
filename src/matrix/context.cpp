#include "ci_driver/matrix/context.hpp"

#include "ci_driver/base/error.hpp"

namespace ci_driver::matrix {
namespace {

/// A cache's path; a job's first output, or the folder that its wildcard is in.
std::string delivered_path(const Cell& need, const std::string& workspace) {
  if (need.job->is_cache()) {
    return workspace + "/" + need.job->cache().path.value;
  }
  if (need.outputs.empty()) {
    return workspace;
  }
  std::string path = workspace;
  for (const std::string& part : words(need.outputs.front(), "/")) {
    if (has_wildcard(part)) {
      break;
    }
    path += "/" + part;
  }
  return path;
}

expr::Value needs_value(const Matrix& matrix, const Cell& cell, const EvalContext& eval_context) {
  StringMap paths;
  for (const std::size_t index : cell.needs()) {
    const Cell& need = matrix.cells[index];
    paths.try_emplace(need.job->name, delivered_path(need, eval_context.workspace));
  }
  for (const Wheels& wheels : matrix.wheels_of(cell)) {
    paths[wheels.name] = eval_context.venv;
  }
  for (const Asset& asset : matrix.assets_of(cell)) {
    paths[asset.name] = asset.revision ? eval_context.checkouts + "/" + asset.name
                                       : eval_context.workspace + "/" + asset.path();
  }
  for (const Folder& folder : cell.folders) {
    paths[folder.name] = value_or(eval_context.folders, folder.name,
                                  eval_context.scratch + "/folders/" + folder.name);
  }
  expr::Object needs;
  for (const auto& [name, path] : paths) {
    needs.emplace_back(name, expr::Object{{"path", path}});
  }
  return needs;
}

void add_trigger(const Matrix& matrix, const Reads& reads, const EvalContext& eval_context,
                 expr::Context& context) {
  static const Trigger stand_in;
  const Trigger& of_matrix = matrix.trigger ? *matrix.trigger : stand_in;
  const Trigger& trigger = eval_context.trigger ? *eval_context.trigger : of_matrix;
  const auto add = [&](const std::string& name, const auto& value) {
    if (reads.has({name})) {
      context.set(name, value());
      if (!matrix.trigger || (name == "schedule" && !trigger.schedule)) {
        context.unknown.push_back(name);
      }
    }
  };
  add("params", [&] { return params_value(matrix.params, trigger.params); });
  add("schedule", [&] { return trigger.schedule.value_or(""); });
  add("pr", [&] { return trigger.pull_request; });
  add("github", [&] {
    if (eval_context.attempt == 0) {
      context.unknown.insert(context.unknown.end(), {"github.workspace", "github.run_attempt"});
    }
    return trigger.github.with(Strings{"workspace"}, eval_context.workspace)
        .with(Strings{"run_attempt"}, std::to_string(eval_context.attempt));
  });
}

void add_named_values(const Matrix& matrix, const Reads& reads, expr::Context& context) {
  expr::Object values;
  for (const auto& [name, span, text] : matrix.values) {
    if (!reads.has({"values", name})) {
      continue;
    }
    const bool is_known = text.value.is_known(context);
    expr::Value& value = values.emplace_back(name, expr::Value()).second;
    try {
      value = evaluate(text, context);
    } catch (const UserError&) {
      if (is_known) {  // Else it may be only the stand-ins that fail.
        throw;
      }
    }
    if (!is_known) {
      context.unknown.push_back("values." + name);
    }
    context.set("values", values);
  }
}

/// Adds the contexts that every plan knows. Some are costly, and are added only if they are read.
void add_planned_values(const Matrix& matrix, const Reads& reads, const EvalContext& eval_context,
                        expr::Context& context) {
  if (eval_context.is_change_open) {
    context.unknown.insert(context.unknown.end(), {"changed", "touched"});
  }
  context.set("tier", k_tiers(eval_context.tier))
      .set("changed", changed_value(matrix, eval_context.changed_areas));
  if (reads.has({"touched"})) {
    context.set("touched", changed_value(matrix, eval_context.touched_areas));
  }
  add_trigger(matrix, reads, eval_context, context);
  add_named_values(matrix, reads, context);
}

void mark_late_values(const Matrix& matrix, const Cell& cell, expr::Context& context) {
  context.set("steps", expr::Object());
  context.unknown.emplace_back("steps");
  for (const std::size_t index : cell.followed()) {
    for (const char* member : {"outputs", "result"}) {
      add_unique(context.unknown,
                 fmt::format("needs.{}.{}", matrix.cells[index].job->name, member));
    }
  }
}

}  // namespace

EvalContext for_any_change(Tier tier, const Strings& stand_in) {
  return {tier, stand_in, stand_in, true};
}

expr::Value platform_value(const Platform& platform) {
  expr::Object vars;
  for (const auto& [name, span, value] : platform.vars) {
    vars.emplace_back(name, value);
  }
  return expr::Object{{"name", platform.name},
                      {"gpu", platform.gpu ? expr::Value(*platform.gpu) : expr::Value()},
                      {"gpus", static_cast<double>(platform.gpus)},
                      {"arch", platform.arch},
                      {"tags", values_of(platform.tags)},
                      {"vars", vars}};
}

expr::Value changed_value(const Matrix& matrix, const Strings& changed_areas) {
  expr::Object changed;
  changed.reserve(matrix.areas.size());
  for (const auto& area : matrix.areas) {
    changed.emplace_back(area.name, has(changed_areas, area.name));
  }
  return changed;
}

expr::Context timeless_context(const Cell& cell) {
  return {{{"platform", platform_value(cell.platform())},
           {"matrix", cell.values},
           {"shard", expr::Object{{"index", static_cast<double>(cell.shard)},
                                  {"count", static_cast<double>(cell.shards())}}}}};
}

expr::Context full_context(const Matrix& matrix, const Cell& cell,
                           const EvalContext& eval_context) {
  const expr::Value needs = needs_value(matrix, cell, eval_context);
  expr::Context context = timeless_context(cell);
  if (eval_context.workspace == EvalContext().workspace) {
    context.unknown = {"workspace", "scratch", "temp"};
    for (const auto& [name, need] : *needs.object()) {
      context.unknown.push_back("needs." + name);
    }
  }
  context.set("needs", needs)
      .set("workspace", eval_context.workspace)
      .set("scratch", eval_context.scratch)
      .set("temp", eval_context.temp);
  add_planned_values(matrix, cell.reads(), eval_context, context);
  if (cell.reads().has({"secrets"})) {
    context.unknown.emplace_back("secrets");
  }
  if (cell.reads_late_values) {
    mark_late_values(matrix, cell, context);
  }
  return context;
}

expr::Context context_of_condition(const Matrix& matrix, const Cell& cell,
                                   const EvalContext& eval_context) {
  expr::Context context = timeless_context(cell);
  add_planned_values(matrix, cell.job_reads->in_condition, eval_context, context);
  return context;
}

bool reads_unplanned_value(const Matrix& matrix, const Cell& cell) {
  const bool is_schedule_unknown = matrix.trigger && !matrix.trigger->schedule;
  const bool judges_unneeded_cell =
      std::ranges::count(cell.dependencies, Dependency::Kind::judged, &Dependency::kind) > 0;
  return judges_unneeded_cell || cell.reads().has({"github", "run_attempt"}) ||
         (is_schedule_unknown && cell.reads().has({"schedule"}));
}

expr::Value evaluate(const LocatedTemplate& text, const expr::Context& context) {
  try {
    return text.value.evaluate(context);
  } catch (const UserError& error) {
    throw UserError("{}: {}", text.span.where(), error.what());
  }
}

expr::Truth truth_of(const LocatedTemplate& condition, const expr::Context& context) {
  try {
    return condition.value.sole_expression()->truth(context);
  } catch (const UserError& error) {
    throw UserError("{}: {}", condition.span.where(), error.what());
  }
}

std::string render(const LocatedTemplate& text, const expr::Context& context) {
  return expr::interpolate(evaluate(text, context));
}

Strings render_list(const LocatedTemplates& texts, const expr::Context& context) {
  Strings list;
  for (const LocatedTemplate& text : texts) {
    const expr::Value value = evaluate(text, context);
    if (value.array()) {
      std::ranges::transform(*value.array(), std::back_inserter(list), &expr::Value::text);
    } else if (text.value.is_constant() || !value.text().empty()) {
      list.push_back(value.text());
    }
  }
  return list;
}

}  // namespace ci_driver::matrix
