#include "ci_driver/app/history.hpp"

#include <array>
#include <cmath>
#include <ctime>
#include <utility>

#include <fmt/chrono.h>
#include <unistd.h>

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "project.hpp"

namespace ci_driver::cli {
namespace {

using history::Attempt;

constexpr std::size_t k_rows_in_a_table = 20;
constexpr std::size_t k_attempts_in_json = 200;

Json text_unless_empty(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json miss_rate_to_json(const results::MissRate& rate) {
  const auto counts = [](const results::Misses& misses) {
    return Json{{"would_reuse", misses.would_reuse}, {"missed", misses.missed}};
  };
  return {{"tests", counts(rate.tests)}, {"cells", counts(rate.cells)}};
}

Json attempt_to_json(const Attempt& attempt) {
  Json devices = Json::array();
  for (const results::Device& device : attempt.devices) {
    devices.push_back({{"id", device.id},
                       {"target", device.target},
                       {"name", device.name},
                       {"driver", device.driver}});
  }

  return {{"id", attempt.id()},
          {"cell", attempt.cell},
          {"status", results::k_statuses(attempt.status)},
          {"reason", attempt.reason},
          {"partial", text_or_null(attempt.partial)},
          {"fingerprint", text_unless_empty(attempt.fingerprint.digest)},
          {"commit", text_unless_empty(attempt.commit)},
          {"run", attempt.run == 0 ? Json() : Json(attempt.run)},
          {"attempt", attempt.run_attempt},
          {"tier", k_tiers(attempt.tier)},
          {"scope", attempt.scope},
          {"runner", attempt.runner},
          {"devices", std::move(devices)},
          {"started", attempt.started},
          {"seconds", std::round(attempt.seconds * 1000) / 1000},
          {"tests", to_json(attempt.tests)},
          {"miss_rate", miss_rate_to_json(attempt.miss_rate)}};
}

Table::Field status_field(results::Status status, const std::string& note = "") {
  constexpr std::array tones{Tone::faint, Tone::good, Tone::bad, Tone::notice, Tone::notice};
  return {results::k_statuses(status) + note, tones.at(static_cast<std::size_t>(status))};
}

Table attempts_table() {
  return Table({"id", "started", "cell", "status", "time", "commit", "run", "runner", "tests"});
}

std::string status_note(const Attempt& attempt) {
  if (attempt.partial) {
    return " (partial)";
  }
  return attempt.miss_rate.tests.missed + attempt.miss_rate.cells.missed > 0 ? " (miss)" : "";
}

std::string render_miss_rate(const results::MissRate& rate) {
  const std::string text = rate.describe();
  return text.empty()
             ? ""
             : fmt::format("\nOf what a pull request would have reused, {} failed.\n", text);
}

void add_attempt(Table& table, const Attempt& attempt) {
  const std::tm started = fmt::localtime(static_cast<std::time_t>(attempt.started));
  table.add({{attempt.id(), Tone::faint},
             {fmt::format("{:%F %R}", started)},
             {printable(attempt.cell)},
             status_field(attempt.status, status_note(attempt)),
             {format_duration(Duration(attempt.seconds))},
             {printable(attempt.commit.substr(0, 10))},
             {attempt.run == 0 ? printable(attempt.scope) : std::to_string(attempt.run)},
             {printable(attempt.runner)},
             {attempt.tests.describe()}});
}

/// Each attempt is printed on a line of its own as it is read, so any number takes little memory.
void print_runs_as_json(const Session& session, const app::Project& project,
                        const Strings& selectors, std::size_t limit) {
  constexpr std::size_t block = 65536;
  std::string text = "{\n  \"schema\": 1,\n  \"runs\": [";
  const char* separator = "\n    ";
  results::MissRate rate;
  const bool has_more = for_each_attempt(project, selectors, limit, [&](const Attempt& attempt) {
    text += std::exchange(separator, ",\n    ") + compact(attempt_to_json(attempt));
    rate += attempt.miss_rate;
    if (text.size() > block) {
      session.print(std::exchange(text, ""));
    }
  });
  session.print(fmt::format("{}\n  ],\n  \"miss_rate\": {},\n  \"more\": {}\n}}\n", text,
                            compact(miss_rate_to_json(rate)), has_more));
}

void print_runs_as_table(const Session& session, const app::Project& project,
                         const Strings& selectors, std::size_t limit) {
  Table table = attempts_table();
  std::size_t count = 0;
  results::MissRate rate;
  const bool has_more = for_each_attempt(project, selectors, limit, [&](const Attempt& attempt) {
    add_attempt(table, attempt);
    rate += attempt.miss_rate;
    ++count;
  });
  if (count > 0) {
    session.print(table.render(session.painter(STDOUT_FILENO)) + render_miss_rate(rate));
  } else if (!has_more) {
    session.print("No attempts are recorded.\n");
  }
  if (has_more) {
    log::info("there are older attempts; --limit shows more");
  }
}

/// "failed 2.1s, passed 2.0s"
std::string describe_tries(const results::TestCase& test) {
  Strings tries;
  for (const results::Try& one : tries_of(test)) {
    tries.push_back(results::k_outcomes(one.outcome) + " " +
                    format_duration(Duration(one.seconds)));
  }
  return join(tries, ", ");
}

/// The test's tries, and below them the first line of each different message.
std::string render_test(const results::TestCase& test) {
  Strings lines{fmt::format("  {}: {}", printable(test.name), describe_tries(test))};
  if (test.would_be_reused && test.outcome == results::Outcome::failed) {
    lines.front() += "; a pull request would have reused it";
  }
  for (const results::Try& one : tries_of(test)) {
    if (!one.message.empty()) {
      add_unique(lines, "    " + printable(first_line(one.message)));
    }
  }
  return join(lines, "\n") + "\n";
}

std::string render_stage(const results::StageResult& stage, bool lists_all, const Painter& paint) {
  const Table::Field status = status_field(stage.status);
  std::string text =
      fmt::format("{}: {} in {}{}\n", printable(stage.name), paint(status.tone, status.text),
                  format_duration(Duration(stage.seconds)),
                  stage.reason.empty() ? "" : ", " + printable(stage.reason));
  for (const results::TestCase& test : stage.cases) {
    if (lists_all || has_failed(test)) {
      text += render_test(test);
    }
  }
  for (const results::Metric& metric : stage.metrics) {
    text += fmt::format("  {}\n", printable(metric.describe()));
  }
  if (!stage.not_measured.empty()) {
    text += fmt::format("  not measured: {}\n", printable(join(stage.not_measured, ", ")));
  }
  return text;
}

void show_attempt(const Session& session, const app::AttemptDetails& details) {
  if (session.options().json) {
    Json json{{"schema", 1}};
    json.update(attempt_to_json(details.attempt));
    json["result"] = parse_json(to_json(details.result), "the result");
    session.print(pretty(json));
    return;
  }
  const Painter paint = session.painter(STDOUT_FILENO);
  Table table = attempts_table();
  add_attempt(table, details.attempt);
  std::string text = table.render(paint) + "\n";
  for (const results::StageResult& stage : details.result.stages) {
    text += render_stage(stage, session.options().verbose, paint);
  }
  if (details.result.stages.empty()) {
    text += printable(details.attempt.reason) + "\n";
  }
  session.print(text + render_miss_rate(details.attempt.miss_rate));
}

void print_analysis(const Session& session, const app::Project& project,
                    const HistoryOptions& options) {
  const app::HistoryQuestions questions{options.action == "tests", options.action == "metrics",
                                        options.action == "runners"};
  const report::HistoryReport found = analyse_history(project, options.arguments, questions);
  const bool as_json = session.options().json;
  const std::size_t limit = options.limit.value_or(as_json ? 0 : k_rows_in_a_table);
  const std::size_t most = limit == 0 ? SIZE_MAX : limit;
  const Painter paint = session.painter(STDOUT_FILENO);
  if (questions.tests) {
    session.print(as_json ? to_json(found.tests, most)
                          : render_tests(found.tests, paint, most, session.options().verbose));
  } else if (questions.metrics) {
    session.print(as_json ? report::to_json(found.trends, most)
                          : report::render_trends(found.trends, paint, most));
  } else {
    session.print(as_json ? report::to_json(found.machines, most)
                          : report::render_machines(found.machines, paint, most));
  }
}

void write_history_page(const Session& session, const app::Project& project,
                        const HistoryOptions& options) {
  const fs::path file = fs::path(options.html.value()) / "index.html";
  session.note_own_files({file});
  write_file(file,
             render_history_page(analyse_history(project, options.arguments, {true, true, true})));
  session.print(session.options().json ? pretty({{"schema", 1}, {"page", file.string()}})
                                       : fmt::format("Wrote {}.\n", printable(file.string())));
}

}  // namespace

int execute(const Session& session, const HistoryOptions& options) {
  const app::Project project = open_project_as_is(session);
  if (options.action == "show") {
    if (options.arguments.size() != 1) {
      throw UserError("`history show` takes one attempt's id, which `history runs` lists");
    }
    show_attempt(session, find_attempt(project, options.arguments.front()));
    return exit_with(ExitCode::good);
  }
  if (options.html || options.action != "runs") {
    (options.html ? write_history_page : print_analysis)(session, project, options);
    return exit_with(ExitCode::good);
  }
  const bool as_json = session.options().json;
  const std::size_t limit =
      options.limit.value_or(as_json ? k_attempts_in_json : k_rows_in_a_table);
  const auto print_runs = as_json ? print_runs_as_json : print_runs_as_table;
  print_runs(session, project, options.arguments, limit == 0 ? SIZE_MAX : limit);
  return exit_with(ExitCode::good);
}

}  // namespace ci_driver::cli
