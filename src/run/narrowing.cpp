#include "narrowing.hpp"

#include "ci_driver/results/test_pattern.hpp"
#include "fan_out.hpp"
#include "outline.hpp"

namespace ci_driver::run {
namespace {

/// The items that run whole. A pattern that is an item's very label chooses no other.
std::set<std::string> chosen_items(const std::vector<Task>& tasks, const StageChoice& choice) {
  std::set<std::string> labels;
  std::ranges::transform(tasks, std::inserter(labels, labels.end()), &Task::label);
  labels.erase("");
  std::set<std::string> items = choice.items;
  for (const std::string& pattern : choice.patterns) {
    if (labels.contains(pattern)) {
      items.insert(pattern);
    } else if (results::has_test_wildcard(pattern)) {
      std::ranges::copy_if(labels, std::inserter(items, items.end()),
                           std::bind_front(results::matches_test, pattern));
    }
  }
  return items;
}

std::optional<ChosenTests> chosen_tests(const Task& task, const StageChoice& choice,
                                        bool deals_patterns) {
  const TestRunner runner = test_runner_of(task.invocation);
  ChosenTests chosen{
      {}, runner == TestRunner::plugin ? choice.patterns : Strings(), deals_patterns};
  for (const std::string& item : std::set<std::string>{"", task.label}) {
    if (const auto names = choice.tests.find(item); names != choice.tests.end()) {
      std::ranges::copy(names->second, std::back_inserter(chosen.names));
    }
  }
  if (runner == TestRunner::none || (chosen.names.empty() && chosen.patterns.empty())) {
    return std::nullopt;
  }
  return chosen;
}

}  // namespace

std::vector<Task> narrow(std::vector<Task> tasks, const StageChoice& choice, bool deals_patterns) {
  const std::set<std::string> items = chosen_items(tasks, choice);
  const bool counts_all_items = !tasks.empty() && share_their_reports(tasks);
  std::vector<Task> kept;
  for (Task& task : tasks) {
    const bool is_whole = items.contains(task.label);
    if (!is_whole) {
      task.chosen = chosen_tests(task, choice, deals_patterns);
    }
    if (!is_whole || counts_all_items) {
      task.limits.min_tests = 0;
    }
    if (is_whole || task.chosen) {
      kept.push_back(std::move(task));
    }
  }
  return kept;
}

}  // namespace ci_driver::run
