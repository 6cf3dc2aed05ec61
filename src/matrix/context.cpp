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
    paths[asset.name] = eval_context.workspace + "/" + asset.path();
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

}  // namespace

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
                                  {"count", static_cast<double>(cell.job->shards())}}}}};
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
  return context.set("tier", k_tiers(eval_context.tier))
      .set("changed", changed_value(matrix, eval_context.changed_areas))
      .set("needs", needs)
      .set("workspace", eval_context.workspace)
      .set("scratch", eval_context.scratch)
      .set("temp", eval_context.temp);
}

expr::Value evaluate(const LocatedTemplate& text, const expr::Context& context) {
  try {
    return text.value.evaluate(context);
  } catch (const UserError& error) {
    throw UserError("{}: {}", text.span.where(), error.what());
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
