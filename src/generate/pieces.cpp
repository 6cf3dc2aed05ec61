#include "pieces.hpp"

#include <fmt/core.h>

#include "ci_driver/yaml/parse.hpp"

namespace ci_driver::generate {
namespace {

auto find_step(Node& job, std::string_view key, std::string_view value) {
  auto& steps = job["steps"].items;
  const auto found = std::ranges::find_if(
      steps, [&](const Node& step) { return step.find(key) && step.find(key)->text == value; });
  if (found == steps.end()) {
    throw std::logic_error(fmt::format("the skeleton has no step with '{}: {}'", key, value));
  }
  return found;
}

void add_cell(const matrix::Matrix& matrix, const matrix::Cell& cell,
              std::vector<Caller>& callers) {
  Caller& caller = callers.back();
  caller.gives_outputs |= cell.has_outputs();
  caller.reuses_tests |= cell.reuses_tests;
  caller.may_be_excused |= cell.settings.allow_failure;
  caller.values_for_calls.insert(cell.values_for_calls.begin(), cell.values_for_calls.end());
  caller.needs_in_steps = cell.needs_in_steps;
  caller.gives_result_to_call |= cell.gives_result_to_call;
  caller.tells_whether_it_ran |= cell.gives_result_to_call && cell.may_end_as_skipped;
  for (const std::size_t index : cell.followed()) {
    add_unique(caller.followed, matrix.cells[index].job.get());
  }
  for (const std::size_t index : cell.awaited()) {
    add_unique(caller.awaited, matrix.cells[index].job.get());
  }
  caller.is_plain &= caller.awaited.empty() && cell.job->needs_passes();
  for (const std::size_t index : cell.needs()) {
    const matrix::Cell& need = matrix.cells[index];
    const Caller& needed = *std::ranges::find(callers, need.job.get(), &Caller::job);
    for (const matrix::Job* further : needed.needs) {
      add_unique(caller.needs, further);
    }
    add_unique(caller.needs, need.job.get());
    caller.is_plain &= needed.is_plain;
    if (need.has_outputs()) {
      add_unique(caller.givers, need.job.get());
    }
    if (need.job->is_cache()) {
      add_unique(caller.caches, need.job->name);
    }
  }
}

void link_follower(Caller& follower, Caller& caller) {
  const bool takes = has(follower.givers, caller.job);
  caller.gives_to_refined |= takes && follower.is_refined();
  caller.gives_if_failed |= takes && !follower.job->needs_passes();
  if (!has(follower.followed, caller.job) && !has(follower.awaited, caller.job)) {
    return;
  }
  caller.has_follower |= !follower.is_plain;
  if (caller.is_waiting_handler()) {
    for (const auto* jobs : {&caller.followed, &caller.consulted}) {
      for (const matrix::Job* job : *jobs) {
        add_unique(follower.consulted, job);
      }
    }
  }
}

}  // namespace

std::vector<Caller> callers_of(const matrix::Matrix& matrix) {
  std::vector<Caller> callers;
  for (const matrix::Cell& cell : matrix.cells) {
    if (callers.empty() || callers.back().job != cell.job.get()) {
      callers.push_back({cell.job.get(), {}, {}});
    }
    add_cell(matrix, cell, callers);
  }
  for (Caller& caller : callers) {
    for (Caller& follower : callers) {
      link_follower(follower, caller);
    }
  }
  return callers;
}

void insert_steps(Node& job, std::string_view name, const std::vector<Node>& steps) {
  auto& all = job["steps"].items;
  all.insert(all.erase(find_step(job, "insert", name)), steps.begin(), steps.end());
}

Node& step_named(Node& job, std::string_view name) {
  return *find_step(job, "name", name);
}

Strings store_secrets(const matrix::Matrix& matrix) {
  return matrix.store.starts_with("s3:") ? Strings{"CI_DRIVER_S3_KEY_ID", "CI_DRIVER_S3_SECRET"}
                                         : Strings();
}

void add_store_keys(Node& step, const matrix::Matrix& matrix) {
  for (const std::string& name : store_secrets(matrix)) {
    step["env"][name] = expression("secrets." + name);
    step["env"][name].comment = "zizmor: ignore[secrets-outside-env] every job uses the store";
  }
}

Node expression(const std::string& source) {
  return Node::of("${{ " + source + " }}");
}

void add_dispatch_inputs(Node& workflow, const matrix::Matrix& matrix) {
  for (const matrix::Param& param : matrix.params) {
    Node& input = workflow["on"]["workflow_dispatch"]["inputs"][param.name];
    input["description"] = Node::of(param.description.empty() ? param.name : param.description);
    const std::string fallback = param.fallback.text();
    if (param.is_boolean()) {
      input["type"] = Node::of("boolean");
      input["default"] = Node::literal(fallback);
      continue;
    }
    input["type"] = Node::of(param.is_free_text() ? "string" : "choice");
    if (!param.is_free_text()) {
      input["options"] = Node::list_of(param.options);
    }
    if (!fallback.empty()) {
      input["default"] = Node::of(fallback);
    }
  }
}

std::string string_literal(std::string_view text) {
  return "'" + replace_all(text, "'", "''") + "'";
}

}  // namespace ci_driver::generate
