#include "ci_driver/run/last_runs.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/results/test_id.hpp"

namespace ci_driver::run {
namespace {

fs::path last_run_file(const fs::path& workspace, const std::string& cell) {
  return workspace / k_state_folder / "tests" / slug(cell);
}

/// The tests that a stage was asked for by name and did not report, though nothing went wrong.
std::set<std::string_view> vanished_tests(const results::StageResult& stage,
                                          const StageChoice& choice) {
  if (!stage.is_narrowed || stage.status > results::Status::passed) {
    return {};
  }
  std::set<std::string_view> names(choice.items.begin(), choice.items.end());
  for (const auto& [item, tests] : choice.tests) {
    names.insert(tests.begin(), tests.end());
  }
  for (const results::TestCase& test : stage.cases) {
    names.erase(test.own_name());
  }
  return names;
}

}  // namespace

std::optional<results::LastRun> read_last_run(const fs::path& workspace, const std::string& cell) {
  const fs::path file = last_run_file(workspace, cell);
  try {
    if (const auto bytes = try_read_file(file)) {
      return results::decode_last_run(*bytes, file.string());
    }
  } catch (const UserError& error) {
    log::debug("{}", error.what());
  }
  return std::nullopt;
}

void update_last_run(const fs::path& workspace, const results::Result& result,
                     const CellChoice* choice) {
  results::LastRun last_run = read_last_run(workspace, result.cell).value_or(results::LastRun());
  last_run.add(result, !choice);
  if (choice) {
    const Strings ids = results::stage_ids(result.stages);
    for (const auto& [position, chosen] : choice->stages) {
      if (position < ids.size()) {
        last_run.forget(ids[position], vanished_tests(result.stages[position], chosen));
      }
    }
  }
  write_file(last_run_file(workspace, result.cell), encode(last_run),
             Durability::checked_by_digest);
}

}  // namespace ci_driver::run
