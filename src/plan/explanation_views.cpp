#include <algorithm>
#include <ctime>
#include <span>

#include <fmt/chrono.h>

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/plan/explanation.hpp"
#include "ci_driver/plan/test_explanation.hpp"

namespace ci_driver::plan {
namespace {

constexpr int k_explanation_schema = 1;
/// Of each part, for the cell and for each of its needs.
constexpr std::size_t k_most_rows = 20;

/// "2026-03-01 14:05, in run 812 on gpu-3, at commit 1a2b3c4d5e (branch/main)"
std::string describe_attempt(const PastAttempt& attempt) {
  // A record may hold any time, and one beyond the calendar cannot be shown.
  const auto seconds = static_cast<std::time_t>(std::clamp(attempt.time, 0.0, 1e11));
  std::string text = fmt::format("{:%F %R}, ", fmt::localtime(seconds));
  text += attempt.run == 0 ? "in a local run" : fmt::format("in run {}", attempt.run);
  if (!attempt.runner.empty()) {
    text += " on " + attempt.runner;
  }
  if (!attempt.commit.empty()) {
    text += ", at commit " + attempt.commit.substr(0, 10);
  }
  if (attempt.run != 0 && !attempt.scope.empty()) {
    text += fmt::format(" ({})", attempt.scope);
  }
  return printable(text);
}

std::string describe_change(const Difference& difference) {
  return k_change_kinds(difference.change) +
         (difference.is_installed ? ", as its latest attempt had it installed" : "");
}

void add_rows(const Differences& differences, const std::string& indent, Table& table) {
  for (auto first = differences.begin(); first != differences.end();) {
    const auto last = std::find_if(first, differences.end(), [&](const Difference& difference) {
      return difference.part != first->part;
    });
    const std::string part = indent + k_part_kinds(first->part);
    const auto count = static_cast<std::size_t>(last - first);
    for (const Difference& difference : std::span(first, std::min(count, k_most_rows))) {
      table.add({{part}, {difference.what, Tone::accent}, {describe_change(difference)}});
      add_rows(difference.within, indent + "  ", table);
    }
    if (count > k_most_rows) {
      table.add({{part},
                 {fmt::format("and {} more", count - k_most_rows), Tone::faint},
                 {"--json lists them all", Tone::faint}});
    }
    first = last;
  }
}

std::string render_differences(const Differences& differences, const Painter& paint) {
  if (differences.empty()) {
    return "";
  }
  Table table({"part", "what", "change"});
  add_rows(differences, "", table);
  return "\n" + table.render(paint);
}

std::string action_of(const TestExplanation& test) {
  return k_actions(test.is_reused ? Action::reuse : Action::run);
}

std::string sentence_of(const Explanation& explanation) {
  std::string text = printable(explanation.summary);
  text.front() = fold_case(text.substr(0, 1)).front();
  return text + ".";
}

Json attempt_to_json(const std::optional<PastAttempt>& attempt) {
  if (!attempt) {
    return {};
  }
  const auto text = [](const std::string& value) {
    return value.empty() ? Json() : Json(valid_utf8(value));
  };
  return {{"id", text(attempt->id)},
          {"time", attempt->time},
          {"run", attempt->run == 0 ? Json() : Json(attempt->run)},
          {"commit", text(attempt->commit)},
          {"scope", text(attempt->scope)},
          {"runner", text(attempt->runner)},
          {"fingerprint", text(attempt->fingerprint)}};
}

Json differences_to_json(const Differences& differences) {
  Json list = Json::array();
  for (const Difference& difference : differences) {
    Json json{{"part", k_part_kinds(difference.part)},
              {"what", valid_utf8(difference.what)},
              {"change", k_change_kinds(difference.change)}};
    if (difference.part == PartKind::needs) {
      json["differs"] = differences_to_json(difference.within);
    } else if (difference.part == PartKind::packages) {
      json["installed"] = difference.is_installed;
    }
    list.push_back(std::move(json));
  }
  return list;
}

}  // namespace

std::string render_text(const Explanation& explanation, const Painter& paint) {
  const PlannedCell& cell = explanation.cell;
  std::string text =
      fmt::format("{}: {} ({})\n{}\n", paint(Tone::strong, printable(cell.id)),
                  k_actions(cell.action), printable(cell.reason), sentence_of(explanation));
  if (const auto& pass = explanation.pass) {
    text += fmt::format("  {} {}\n", paint(Tone::good, "passed"), describe_attempt(*pass));
  }
  if (const auto& failure = explanation.failure) {
    text += fmt::format("  {} {}\n", paint(Tone::bad, "failed"), describe_attempt(*failure));
  }
  if (explanation.pass && explanation.pass->id.empty()) {
    text += "  The history does not have that pass, so its parts are unknown.\n";
  }
  if (explanation.standing == Standing::no_pass && cell.fingerprint) {
    text += "  If it passed before ci-driver kept a history, that pass cannot be compared.\n";
  }
  return text + render_differences(explanation.differences, paint);
}

std::string to_json(const Explanation& explanation) {
  const PlannedCell& cell = explanation.cell;
  return pretty({{"schema", k_explanation_schema},
                 {"cell", cell.id},
                 {"action", k_actions(cell.action)},
                 {"reason", valid_utf8(reason_of(explanation))},
                 {"fingerprint", text_or_null(cell.fingerprint)},
                 {"verdict", k_standings(explanation.standing)},
                 {"summary", valid_utf8(explanation.summary)},
                 {"pass", attempt_to_json(explanation.pass)},
                 {"failure", attempt_to_json(explanation.failure)},
                 {"differs", differences_to_json(explanation.differences)}});
}

std::string render_text(const std::vector<TestExplanation>& tests, const Painter& paint) {
  std::string text;
  const TestExplanation* previous = nullptr;
  for (const TestExplanation& test : tests) {
    const bool starts_stage =
        !previous || previous->cell != test.cell || previous->stage != test.stage;
    if (previous && (starts_stage || !previous->differs.empty())) {
      text += "\n";
    }
    if (starts_stage) {
      text += printable(fmt::format("{}, stage '{}'", test.cell, test.stage)) + "\n";
    }
    text +=
        fmt::format("{}: {} ({})\n{}", paint(Tone::strong, printable(test.test)), action_of(test),
                    printable(test.reason), render_differences(test.differs, paint));
    previous = &test;
  }
  return text;
}

std::string to_json(const std::vector<TestExplanation>& tests) {
  Json list = Json::array();
  for (const TestExplanation& test : tests) {
    list.push_back({{"cell", test.cell},
                    {"stage", valid_utf8(test.stage)},
                    {"name", valid_utf8(test.test)},
                    {"action", action_of(test)},
                    {"reason", valid_utf8(test.reason)},
                    {"differs", differences_to_json(test.differs)}});
  }
  return pretty({{"schema", k_explanation_schema}, {"tests", std::move(list)}});
}

}  // namespace ci_driver::plan
