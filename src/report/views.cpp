#include "ci_driver/report/views.hpp"

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::report {
namespace {

using results::Status;

constexpr std::size_t k_most_tests_shown = 10;

Tone tone_of(State state) {
  if (is_red(state)) {
    return Tone::bad;
  }
  const std::array tones{Tone::good, Tone::accent, Tone::faint, Tone::notice, Tone::notice};
  return tones.at(static_cast<std::size_t>(state));
}

Table table_of(const Verdict& verdict, bool verbose) {
  Table table({"cell", "result", "time", "tests", "detail"});
  for (const Row& row : verdict.rows) {
    if (verbose || row.state != State::skipped) {
      table.add({{row.cell.id},
                 {k_states(row.state), tone_of(row.state)},
                 {row.stored ? format_duration(Duration(row.stored->result.seconds)) : ""},
                 {row.stored ? row.stored->result.tests.describe() : ""},
                 {abbreviate(row.detail, 200)}});
    }
  }
  return table;
}

std::string totals(const Verdict& verdict) {
  Strings parts;
  for (std::size_t i = 0; i < k_states.spellings.size(); ++i) {
    const auto state = static_cast<State>(i);
    if (const std::size_t count = verdict.count(state); count > 0) {
      parts.push_back(
          fmt::format("{} {}{}", count, state == State::missing ? "with " : "", k_states(state)));
    }
  }
  return parts.empty() ? "no cells" : join(parts, ", ");
}

/// lit opens each message with boilerplate, and pytest with the line that matters.
std::string headline(const results::TestCase& test) {
  const Strings lines = words(test.message, "\n");
  const auto error = std::ranges::find_if(
      lines, [](const std::string& line) { return contains(line, "error: "); });
  return lines.empty()
             ? ""
             : ": " + abbreviate(trim(error != lines.end() ? *error : lines.front()), 200);
}

void add_stage_lines(Strings& lines, const results::Stage& stage, const fs::path& folder) {
  lines.push_back(fmt::format(
      "stage '{}' {}{}: {}", stage.name,
      stage.status == Status::failed ? "failed" : "ended as " + results::k_statuses(stage.status),
      stage.allow_failure ? ", which is allowed" : "", stage.reason));
  std::size_t failed = 0;
  for (const results::TestCase& test : stage.cases) {
    if (test.outcome == results::Outcome::failed && failed++ < k_most_tests_shown) {
      lines.push_back("  " + test.name + headline(test));
    }
  }
  if (failed > k_most_tests_shown) {
    lines.push_back(fmt::format("  and {} more", failed - k_most_tests_shown));
  }
  if (!stage.first_error.empty() && failed == 0) {
    lines.push_back("  " + stage.first_error);
  }
  if (!stage.log.empty() && !folder.empty()) {
    lines.push_back("  log: " + (folder / stage.log).string());
  }
}

/// Empty for a cell with nothing wrong in its result.
Strings failure_lines(const Row& row, bool with_logs) {
  Strings lines;
  if (!row.stored) {
    return lines;
  }
  const results::Result& result = row.stored->result;
  for (const auto* stages : {&result.supplies, &result.stages}) {
    for (const results::Stage& stage : *stages) {
      if (stage.status > Status::passed) {
        add_stage_lines(lines, stage, with_logs ? row.stored->folder : fs::path());
      }
    }
  }
  if (result.status != Status::passed && !result.reason.starts_with("stage '") && lines.empty()) {
    lines.push_back(result.reason);
  }
  if (!lines.empty() && !result.reproduce.empty()) {
    lines.push_back("to reproduce: " + result.reproduce);
  }
  std::ranges::transform(lines, lines.begin(), printable);
  return lines;
}

}  // namespace

std::string render_table(const Verdict& verdict, const Painter& paint, bool verbose) {
  const bool has_rows =
      verdict.count(State::skipped) < verdict.rows.size() || (verbose && !verdict.rows.empty());
  return has_rows ? table_of(verdict, verbose).render(paint) : "";
}

std::string render_failures(const Verdict& verdict, const Painter& paint) {
  std::string text;
  for (const Row& row : verdict.rows) {
    if (const Strings lines = failure_lines(row, true); !lines.empty()) {
      text += fmt::format("\n{}\n  {}\n", paint(tone_of(row.state), printable(row.cell.id)),
                          join(lines, "\n  "));
    }
  }
  return text;
}

std::string render_gate(const Verdict& verdict, const Painter& paint) {
  std::string text;
  for (const std::string& problem : verdict.problems) {
    text += fmt::format("{} {}\n", paint(Tone::bad, "problem:"), printable(problem));
  }
  const bool is_green = verdict.is_green();
  return text + fmt::format("{}: {}\n",
                            paint(is_green ? Tone::good : Tone::bad,
                                  is_green ? "The gate is green" : "The gate is red"),
                            totals(verdict));
}

std::string render_markdown(const Verdict& verdict) {
  std::string text = fmt::format("## {}: the gate is {}\n\n{}.\n\n", escape_markdown(verdict.name),
                                 verdict.is_green() ? "green" : "red", totals(verdict));
  for (const std::string& problem : verdict.problems) {
    text += fmt::format("> [!CAUTION]\n> {}\n\n", escape_markdown(problem));
  }
  text += table_of(verdict, true).markdown();
  for (const Row& row : verdict.rows) {
    // Indented code has no fence that a test's message could close.
    if (const Strings lines = failure_lines(row, false); !lines.empty()) {
      text +=
          fmt::format("\n### {}\n\n    {}\n", escape_markdown(row.cell.id), join(lines, "\n    "));
    }
  }
  return text;
}

std::string to_json(const Verdict& verdict) {
  Json cells = Json::array();
  for (const Row& row : verdict.rows) {
    cells.push_back(
        {{"id", row.cell.id},
         {"state", replace_all(k_states(row.state), " ", "-")},
         {"detail", row.detail},
         {"result",
          row.stored ? Json((row.stored->folder / results::k_result_file).string()) : Json()}});
  }
  return pretty({{"schema", 1},
                 {"gate", verdict.is_green() ? "green" : "red"},
                 {"problems", verdict.problems},
                 {"cells", cells}});
}

}  // namespace ci_driver::report
