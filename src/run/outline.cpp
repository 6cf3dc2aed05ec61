#include "outline.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/results/test_id.hpp"
#include "task.hpp"

namespace ci_driver::run {
namespace {

TestRunner runner_of_step(const matrix::Step& step, const expr::Context& context,
                          const CellPaths& paths) {
  try {
    const std::vector<Task> tasks = resolve_tasks(step, context, paths, "", FilePatterns::kept);
    return tasks.empty() ? TestRunner::none : test_runner_of(tasks.front().invocation);
  } catch (const UserError&) {  // The stage will fail with this error.
    return TestRunner::none;
  }
}

void add_items(const matrix::Step& step, const expr::Context& context, const CellPaths& paths,
               StepOutline& outline) {
  try {
    std::ranges::transform(resolve_tasks(step, context, paths, ""),
                           std::back_inserter(outline.items), &Task::label);
    outline.has_fixed_items = std::ranges::all_of(
        step.each(context), [](const matrix::EachList& list) { return list.patterns().empty(); });
  } catch (const UserError& error) {  // An earlier stage may be what makes its files.
    log::debug("for now, {}", error.what());
  }
}

}  // namespace

TestRunner test_runner_of(const matrix::Invocation& invocation) {
  if (invocation.junit.empty()) {
    return contains(invocation.script, k_tests_variable) ? TestRunner::silent : TestRunner::none;
  }
  return invocation.env.contains(k_plugins_variable) ? TestRunner::plugin : TestRunner::reporting;
}

bool prepares(const matrix::Step& step, const expr::Context& context, const CellPaths& paths) {
  return runner_of_step(step, context, paths) == TestRunner::none;
}

std::vector<StepOutline> outline_of(const matrix::Matrix& matrix, const matrix::Cell& cell,
                                    const expr::Context& context, const CellPaths& paths) {
  std::vector<StepOutline> outlines;
  Strings names;
  for (const matrix::Step& step : steps_of(matrix, cell)) {
    StepOutline outline{.names = step.names(context), .id = "", .applies = step.applies(context)};
    outline.follows_failure = !outline.applies && step.applies(context.with_failed(true));
    outline.has_items = step.fans_out();
    if (outline.applies) {
      outline.runner = runner_of_step(step, context, paths);
    }
    if (outline.applies && outline.has_items) {
      add_items(step, context, paths, outline);
    }
    names.push_back(join(outline.names, " / "));
    outlines.push_back(std::move(outline));
  }
  const Strings ids = results::stage_ids(names);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    outlines[i].id = ids[i];
  }
  return outlines;
}

}  // namespace ci_driver::run
