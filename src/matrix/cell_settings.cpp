// The keys of a job that may differ from cell to cell.

#include "ci_driver/base/error.hpp"
#include "ci_driver/matrix/context.hpp"
#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

bool has_expression(const Node& node) {
  return contains(node.text, "${{") || std::ranges::any_of(node.items, has_expression) ||
         std::ranges::any_of(node.entries, has_expression, &yaml::Entry::value);
}

void read_cell_setting(Reader& reader, std::string_view key, const Node& node,
                       CellSettings& settings) {
  if (key == "shards") {
    reader.read_count(node, 1, 256, settings.shards);
  } else if (key == "timeout") {
    reader.read(node, settings.timeout);
  } else if (key == "allow-failure") {
    reader.read(node, settings.allow_failure);
  } else {
    reader.read_runs_on(node, settings.runs_on);
  }
}

/// The YAML that `value` would be written as. It is null if the value is null or empty.
Node node_of(const expr::Value& value, const Span& span) {
  Node node;
  if (value.array()) {
    node.kind = Node::Kind::list;
    for (const expr::Value& item : *value.array()) {
      node.items.push_back(node_of(item, span));
    }
  } else if (!value.text().empty()) {
    node = value.kind() == expr::Value::Kind::boolean ? Node::literal(value.text())
                                                      : Node::of(value.text());
  }
  node.span = span;
  return node;
}

Node evaluated(Node node, const expr::Context& context) {
  if (contains(node.text, "${{")) {
    return node_of(expr::Template::parse(node.text).evaluate(context), node.span);
  }
  for (Node& item : node.items) {
    item = evaluated(item, context);
  }
  std::erase_if(node.items, std::mem_fn(&Node::is_null));
  for (yaml::Entry& entry : node.entries) {
    entry.value = evaluated(entry.value, context);
  }
  return node;
}

}  // namespace

void read_cell_setting(Reader& reader, Fields& fields, std::string_view key, Job& job) {
  const Node* node = fields.take(key);
  if (!node) {
    return;
  }
  job.varying.erase(key);
  if (has_expression(*node) && std::holds_alternative<StageJob>(job.kind)) {
    job.varying[key] = *node;
  } else {
    read_cell_setting(reader, key, *node, job.settings);
  }
}

CellSettings evaluate_settings(const Cell& cell, Diagnostics& diagnostics) {
  CellSettings settings = cell.job->settings;
  Reader reader(diagnostics);
  for (const auto& [key, span, node] : cell.job->varying.entries) {
    try {
      if (const Node value = evaluated(node, timeless_context(cell)); !value.is_null()) {
        read_cell_setting(reader, key, value, settings);
      }
    } catch (const SyntaxError&) {
      continue;  // `check_expressions` has reported it.
    } catch (const UserError& error) {
      diagnostics.error(node.span, error.what());
    }
  }
  return settings;
}

}  // namespace ci_driver::matrix
