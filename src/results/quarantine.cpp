#include "ci_driver/results/quarantine.hpp"

#include <algorithm>

#include "ci_driver/base/regex.hpp"
#include "ci_driver/base/visible_text.hpp"
#include "ci_driver/results/log_lines.hpp"
#include "ci_driver/results/test_pattern.hpp"

namespace ci_driver::results {

bool is_quarantined(const Strings& patterns, const TestCase& test) {
  const auto covers = [&](std::string_view pattern) {
    return matches_test(pattern, test.name) || matches_test(pattern, test.own_name()) ||
           (!test.item.empty() && matches_test(pattern, test.item));
  };
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return covers(pattern) || covers(as_reported(pattern));
  });
}

Strings lapsed_excuses(const Strings& patterns, const Result& result) {
  Strings names;
  for (const StageResult& stage : result.stages) {
    for (const TestCase& test : stage.cases) {
      if (test.outcome == Outcome::quarantined && !is_quarantined(patterns, test)) {
        names.push_back(test.name);
      }
    }
  }
  return names;
}

bool tells_of_abnormal_end(std::string_view line) {
  static const Regex k_abnormal(
      "(" +
      join(
          {
              // CTest
              R"(Test +#\d+: .*\*\*\*(?:Exception|Timeout|Not Run +\d|Bad))",
              // lit, for a test, a command of its pipeline, and a GoogleTest program
              R"(^(?:TIMEOUT|UNRESOLVED): .* :: )",
              R"((?:^Exit Code|failed with exit status|^(?:-- ?)?exit): (?:-\d+|1(?:2[4-9]|[3-9]\d))$)",
              // pytest, and its plug-ins xdist, forked and timeout
              R"(! (?:stopping after \d+ failure|Interrupted: )|^collection failure)",
              R"(worker '\w+' crashed while running|CRASHED with signal \d+|Failed: Timeout [>(])",
              R"(^FAIL Required test coverage|failed on teardown with|ERROR at teardown of )",
              // a sanitizer, which exits with 1, and Python's subprocess
              R"((?:ERROR|FATAL): \w+Sanitizer|died with <Signals\.SIG)",
              // a shell that started the test
              R"(Segmentation fault|Bus error|Illegal instruction|\(core dumped\)|(?:^|\d )(?:Aborted|Killed)(?:$|  ))",
          },
          "|") +
      ")");
  return k_abnormal.capture(line).has_value();
}

Endings endings_in_log(const fs::path& log, std::size_t start) {
  static const Regex k_progress(R"(^ *(\d+/\d+) Test +#\d+: )");
  Endings endings;
  for_each_line(log, start, [&](std::string_view raw) {
    const std::string line = strip_controls(raw);
    endings.has_abnormal_end |= tells_of_abnormal_end(line);
    if (const auto progress = k_progress.capture(line)) {
      const std::vector<std::string_view> counts = split(*progress, '/');
      endings.has_ctest_started = true;
      endings.has_ctest_finished = counts.front() == counts.back();
    }
  });
  return endings;
}

}  // namespace ci_driver::results
