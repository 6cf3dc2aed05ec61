// The parts of a matrix that go to GitHub as they are.
#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

void check_labels(Reader& reader, const Node& node) {
  Strings labels;
  if (reader.read(node, labels) && (labels.empty() || has(labels, ""))) {
    reader.diagnostics.error(node.span, "a runner needs a label");
  }
}

void check_action_step(Reader& reader, const Node& step) {
  Fields fields(reader, step, "an Actions step", step.span);
  for (const char* key : {"name", "id", "if", "uses", "run", "shell", "working-directory",
                          "continue-on-error", "timeout-minutes"}) {
    if (const Node* value = fields.take(key); value && !value->is_scalar()) {
      reader.wrong_type(*value, "text");
    }
  }
  for (const char* key : {"with", "env"}) {
    if (const Node* value = fields.take(key)) {
      reader.entries(*value);
    }
  }
  fields.finish();
  if (step.is_map() && (step.find("uses") == nullptr) == (step.find("run") == nullptr) &&
      !fields.has_typo_of("uses") && !fields.has_typo_of("run")) {
    reader.diagnostics.error(step.span, "an Actions step takes either 'uses' or 'run'");
  }
}

}  // namespace

void Reader::read_runs_on(const Node& node, Node& runs_on) {
  runs_on = node;
  if (!node.is_map()) {
    check_labels(*this, node);
    return;
  }
  Fields fields(*this, node, "'runs-on'", node.span);
  std::string group;
  if (const Node* labels = fields.take("labels")) {
    check_labels(*this, *labels);
    fields.read("group", group);
  } else {
    fields.require("group", group);
  }
  fields.finish();
}

void Reader::read_action_steps(const Node& node, ActionSteps& steps) {
  steps.assign(items(node).begin(), items(node).end());
  for (const Node& step : steps) {
    check_action_step(*this, step);
  }
}

}  // namespace ci_driver::matrix
