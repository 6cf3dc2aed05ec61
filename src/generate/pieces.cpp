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

}  // namespace

std::vector<Caller> callers_of(const matrix::Matrix& matrix) {
  std::vector<Caller> callers;
  for (const matrix::Cell& cell : matrix.cells) {
    if (callers.empty() || callers.back().job != cell.job.get()) {
      callers.push_back({cell.job.get(), {}, {}});
    }
    Caller& caller = callers.back();
    caller.gives_outputs |= !cell.outputs.empty();
    caller.reuses_tests |= cell.reuses_tests;
    for (const std::size_t index : cell.needs()) {
      const matrix::Cell& need = matrix.cells[index];
      for (const matrix::Job* further :
           std::ranges::find(callers, need.job.get(), &Caller::job)->needs) {
        add_unique(caller.needs, further);
      }
      add_unique(caller.needs, need.job.get());
      if (!need.outputs.empty()) {
        add_unique(caller.givers, need.job.get());
      }
      if (need.job->is_cache()) {
        add_unique(caller.caches, need.job->name);
      }
    }
  }
  for (Caller& caller : callers) {
    caller.gives_to_refined = std::ranges::any_of(callers, [&](const Caller& taker) {
      return taker.is_refined() && has(taker.givers, caller.job);
    });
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

Node unless_a_need_failed(const std::string& condition) {
  return expression(
      fmt::format("!cancelled() && needs.plan.result == 'success' && {} && "
                  "!contains(needs.*.result, 'failure') && !contains(needs.*.result, 'cancelled')",
                  condition));
}

std::string string_literal(std::string_view text) {
  return "'" + replace_all(text, "'", "''") + "'";
}

}  // namespace ci_driver::generate
