#include "actions_log.hpp"

#include <fmt/core.h>

#include "ci_driver/github/runner.hpp"

namespace ci_driver::console {
namespace {

StringMap annotation_properties(const results::TestCase& test, const std::string& platform) {
  StringMap properties{{"title", fmt::format("{} failed on {}", test.name, platform)}};
  if (!test.file.empty()) {
    properties["file"] = test.file;
    properties["line"] = std::to_string(std::max<std::size_t>(test.line, 1));
  }
  return properties;
}

}  // namespace

void ActionsLog::cell_aborted(const run::CellRef& cell, const std::string& reason) {
  console().command("error", reason, {{"title", cell.planned.id}});
}

void ActionsLog::stage_started(const run::CellRef& cell, const std::string& name) {
  if (labels_cells()) {
    TerminalLog::stage_started(cell, name);
  } else {
    console().command("group", name);
  }
}

void ActionsLog::stage_ended(const run::CellRef& cell, const results::StageResult& stage) {
  if (!labels_cells()) {
    console().command("endgroup");
  }
  TerminalLog::stage_ended(cell, stage);
}

void ActionsLog::stage_failed(const run::CellRef& cell, const results::StageResult& stage) {
  const matrix::Job& job = *cell.definition.job;
  const char* level = stage.allow_failure || cell.planned.allow_failure ? "warning" : "error";
  std::size_t written = 0;
  for (const results::TestCase& test : stage.cases) {
    if (test.outcome == results::Outcome::failed && written++ < github::k_most_annotations) {
      console().command(level, test.message.empty() ? test.name : test.message,
                        annotation_properties(test, job.platform->name));
    }
  }
  if (written == 0) {
    console().command(level, stage.reason,
                      {{"title", fmt::format("{}: {}", cell.planned.id, stage.name)}});
  }
}

void ActionsLog::secret_announced(std::string_view secret) {
  console().command("add-mask", secret);
}

void ActionsLog::compiler_error(const results::CompilerError& error) {
  StringMap place{{"file", error.file}, {"line", error.line}, {"col", error.column}};
  std::erase_if(place, [](const auto& entry) { return entry.second.empty(); });
  console().command("error", error.message, place);
}

}  // namespace ci_driver::console
