#include "unmatched_tests.hpp"

#include <set>

#include "ci_driver/app/known_tests.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/suggest.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/results/test_pattern.hpp"

namespace ci_driver::app {
namespace {

std::string quoted_some(const Strings& names) {
  Strings quoted;
  for (const std::string& name : names) {
    quoted.push_back(fmt::format("'{}'", printable(abbreviate(name, 200))));
  }
  return join_some(quoted, 3);
}

/// Patterns for the known tests of a function that is called `function`, in any file or class.
Strings whole_names_of(const std::string& function, const Strings& known) {
  std::set<std::string> patterns;
  for (const std::string& name : known) {
    if (name.ends_with("::" + function)) {
      patterns.insert(name);
    } else if (const std::string start = name.substr(0, name.find('['));
               start.ends_with("::" + function)) {
      patterns.insert(start + "[*]");
    }
  }
  return {patterns.begin(), patterns.end()};
}

std::string hint_for(const std::string& pattern, const Strings& known) {
  if (known.empty()) {
    return "a stage has tests if it has `junit` or `each`, or uses a recipe that does";
  }
  if (has(known, results::as_reported(pattern))) {
    return "the last run had it in a stage that does not run now: see --stage and --event-name";
  }
  if (const Strings names = whole_names_of(pattern, known); !names.empty()) {
    return "a pattern must match the whole name, so try " + quoted_some(names);
  }
  const std::string wider = fmt::format("{}{}{}", pattern.starts_with('*') ? "" : "*", pattern,
                                        pattern.ends_with('*') ? "" : "*");
  if (wider != pattern &&
      std::ranges::any_of(known, std::bind_front(results::matches_test, wider))) {
    return "a pattern must match the whole name, so try " + quoted_some({wider});
  }
  if (const auto close = closest(results::as_reported(pattern), known)) {
    return fmt::format("did you mean {}?", quoted_some({*close}));
  }
  return "the last run had " + quoted_some(known);
}

/// Whether every stage that was to look for tests got as far as reporting some, or found none.
bool has_looked_everywhere(const run::Run& run,
                           const std::vector<results::ResultFolder>& finished) {
  const auto has_looked = [&](const results::ResultFolder& stored) {
    const results::Result& result = stored.result;
    const auto cell =
        static_cast<std::size_t>(run.matrix.find_cell(result.cell) - run.matrix.cells.data());
    const run::CellChoice* choice = run.choice_of(cell);
    return result.status <= results::Status::passed ||
           (result.status == results::Status::failed && choice &&
            choice->goal < result.stages.size() && !result.stages[choice->goal].matched.empty());
  };
  return finished.size() == run.schedule.cells.size() && std::ranges::all_of(finished, has_looked);
}

/// An item of `each` that reports tests counts by those.
bool has_only_skips(const results::StageResult& stage) {
  std::set<std::string_view> items_with_tests;
  for (const results::TestCase& test : stage.cases) {
    items_with_tests.insert(test.item);
  }
  const auto is_skip = [](const results::TestCase& test) {
    return test.outcome == results::Outcome::skipped && test.skip == results::Skip::on_purpose;
  };
  return !stage.cases.empty() && std::ranges::all_of(stage.cases, [&](const auto& test) {
    return test.log.empty() ? is_skip(test) : items_with_tests.contains(test.own_name());
  });
}

/// Returns a chosen test if every one of them skipped itself, as for want of a GPU.
const results::TestCase* find_skip_if_none_ran(const std::vector<const results::Result*>& results) {
  const results::TestCase* skipped = nullptr;
  for (const results::Result* result : results) {
    if (result->status > results::Status::passed) {
      return nullptr;
    }
    for (const results::StageResult& stage : result->stages) {
      if (!stage.is_narrowed || stage.status == results::Status::skipped) {
        continue;
      }
      if (!has_only_skips(stage)) {
        return nullptr;
      }
      skipped = &stage.cases.back();
    }
  }
  return skipped;
}

std::optional<std::string> judge_skips(const std::vector<const results::Result*>& results) {
  const results::TestCase* skipped = find_skip_if_none_ran(results);
  if (!skipped) {
    return std::nullopt;
  }
  return fmt::format("every chosen test was skipped, as {} was{}{}", quoted_some({skipped->name}),
                     skipped->message.empty() ? "" : ": ",
                     printable(abbreviate(skipped->message, 200)));
}

}  // namespace

std::string explain_unmatched(const Checkout& checkout, const run::Selection& selection,
                              const Strings& patterns) {
  return fmt::format(
      "no test matches {}; {}{}", quoted_some(patterns),
      hint_for(patterns.front(), known_test_names(checkout, selection.cells)),
      selection.cells.empty() ? " (to look in a cell that has not run, name it)" : "");
}

std::optional<std::string> judge_matches(const Checkout& checkout, const run::Run& run,
                                         const std::vector<results::ResultFolder>& finished) {
  if (run.schedule.sought.empty()) {
    return std::nullopt;
  }
  std::vector<const results::Result*> results;
  std::ranges::transform(finished, std::back_inserter(results),
                         [](const results::ResultFolder& stored) { return &stored.result; });
  const Strings missing = not_found(run.schedule.sought, results);
  if (missing.empty()) {
    return judge_skips(results);
  }
  if (!has_looked_everywhere(run, finished)) {
    if (!std::ranges::all_of(results, &results::Result::is_fault_before_stages)) {
      log::warning("{} did not run", quoted_some(missing));
    }
    return std::nullopt;
  }
  if (!run.settings.selection.only_failed) {
    return explain_unmatched(checkout, run.settings.selection, missing);
  }
  std::string message =
      fmt::format("{} failed last time, but cannot be found now", quoted_some(missing));
  if (missing.size() == run.schedule.sought.size()) {
    return message;
  }
  log::warning("{}", message);
  return judge_skips(results);
}

}  // namespace ci_driver::app
