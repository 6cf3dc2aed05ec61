#include "ci_driver/run/recording.hpp"

#include <span>

#include "ci_driver/base/find_files.hpp"

namespace ci_driver::run {
namespace {

using results::Status;

bool is_clean_pass(const results::Result& result) {
  return result.status == Status::passed && result.tests.flaky + result.tests.failed == 0 &&
         std::ranges::all_of(result.stages, [](const results::Stage& stage) {
           return stage.status <= Status::passed && stage.attempts <= 1;
         });
}

bool keep(const Run& run, const std::string& name, const fs::path& from, Strings files) {
  const TemporaryFolder folder(run.settings.workspace / k_state_folder / "work");
  files.emplace_back(results::k_result_file);
  for (const std::string& file : files) {
    fs::create_directories((folder / file).parent_path());
    std::error_code other_file_system;
    if (fs::create_hard_link(from / file, folder / file, other_file_system); other_file_system) {
      fs::copy_file(from / file, folder / file);
    }
  }
  return run.settings.services.records.keep(name, folder.path());
}

}  // namespace

bool is_worth_recording(const plan::Plan& plan, const results::Result& result) {
  const plan::PlannedCell* planned = plan.find(result.cell);
  // A fault or a cancellation says nothing about the change.
  return planned && planned->is_recordable && planned->fingerprint && !result.partial &&
         result.status <= Status::failed;
}

std::optional<std::string> record(const Run& run, const results::Stored& stored) {
  const auto& [result, folder] = stored;
  if (!is_worth_recording(run.plan, result)) {
    return std::nullopt;
  }
  const store::Records& records = run.settings.services.records;
  const matrix::Cell& cell = *run.matrix.find_cell(result.cell);
  const bool is_pass = is_clean_pass(result);
  const std::string name = is_pass ? store::pass_record(*result.fingerprint)
                                   : store::failure_record(*result.fingerprint);
  // An `after` step may yet fail the job, and only a later step can know.
  const bool is_final = !is_pass || !run.settings.in_actions || cell.job->after.empty();
  if (is_final && records.can_keep()) {
    Strings files;
    for (const results::Stage& stage :
         is_pass ? std::span(result.stages) : std::span<const results::Stage>()) {
      std::ranges::copy(stage.coverage, std::back_inserter(files));
    }
    if (is_pass && !cell.outputs.empty()) {
      keep(run, store::outputs_record(*result.fingerprint), folder,
           {std::string(matrix::k_outputs_file)});
    }
    if (keep(run, name, folder, files)) {
      return std::nullopt;
    }
  }
  return records.artifact_name(name);
}

}  // namespace ci_driver::run
