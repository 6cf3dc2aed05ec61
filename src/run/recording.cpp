#include "ci_driver/run/recording.hpp"

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/inputs/trees.hpp"
#include "ci_driver/plan/reuse.hpp"
#include "ci_driver/process/signals.hpp"
#include "ci_driver/results/outcomes.hpp"

namespace ci_driver::run {
namespace {

using results::Status;

enum class Finding { pass, failure, nothing };

/// A fault or a cancellation says nothing about the change, but what failed before it does.
Finding finding_of(const results::Result& result) {
  if (shows_a_failure(result)) {
    return Finding::failure;
  }
  return result.status == Status::passed && !result.partial ? Finding::pass : Finding::nothing;
}

/// A folder with a result, and some of the files beside it.
class Excerpt {
public:
  Excerpt(const Settings& settings, const fs::path& from, Strings files)
      : m_folder(settings.workspace / k_state_folder / "work") {
    files.emplace_back(results::k_result_file);
    for (const std::string& file : files) {
      fs::create_directories((m_folder / file).parent_path());
      std::error_code other_disk;
      if (fs::create_hard_link(from / file, m_folder / file, other_disk); other_disk) {
        fs::copy_file(from / file, m_folder / file);
      }
    }
  }

  [[nodiscard]] const fs::path& path() const { return m_folder.path(); }

private:
  TemporaryFolder m_folder;
};

std::string outputs_digest_now(const Run& run, std::size_t need) {
  const plan::PlannedCell& planned = run.plan.cells[need];
  if (!has(run.schedule.cells, need)) {
    return planned.cached_pass ? planned.cached_pass->outputs_digest : "";
  }
  const auto pass = pass_in(result_folder(run.settings, run.matrix.cells[need]), planned);
  return pass ? pass->result.outputs_digest : "";
}

/// There, a failure says as little as a pass.
bool may_be_on_the_wrong_machine(const Settings& settings, const matrix::Cell& cell) {
  return settings.no_gpu_check &&
         (cell.uses_gpu() || why_unfit(cell.platform(), settings.arch, nullptr));
}

/// The cell may have failed since the plan was made, as in a run that this one waited for.
bool still_stands(const Run& run, const std::string& fingerprint, const plan::CachedPass& pass) {
  const inputs::Services& services = run.settings.services;
  const double since = seconds_since_1970() - run.matrix.reuse_for.count();
  const auto now = find_passes(services.records, {fingerprint}, since, services.inherited);
  return now.front().pass && now.front().pass->id == pass.id;
}

}  // namespace

Recording::Recording(const Run& run, std::size_t index)
    : m_run(run), m_cell(run.matrix.cells[index]), m_planned(run.plan.cells[index]) {
  if (m_planned.is_recordable && m_planned.fingerprint &&
      !may_be_on_the_wrong_machine(run.settings, m_cell)) {
    m_attempt.emplace(run.settings.services.records, *m_planned.fingerprint);
  }
}

std::optional<std::string> Recording::why_unfit_for_reuse(double started) const {
  for (const matrix::LocatedString& secret : m_cell.job->secrets) {
    if (value_or(m_run.settings.env, secret.value).empty()) {
      return "it ran without the secret " + secret.value;
    }
  }
  for (const std::size_t need : m_cell.needs()) {
    if (m_run.selection_of(need).is_partial()) {
      return fmt::format("its need {} ran with --stage", m_run.matrix.cells[need].id);
    }
  }
  if (!has(m_run.settings.current_fingerprints(), m_planned.fingerprint)) {
    return "files that it reads changed while it ran; have git ignore what its stages leave behind";
  }
  if (const auto file = m_run.settings.rewritten_input(m_cell, started)) {
    return printable(*file) + " was written while it ran";
  }
  return std::nullopt;
}

bool Recording::keep_pass(const results::ResultFolder& stored) const {
  const Settings& settings = m_run.settings;
  Strings coverage;
  for (const results::StageResult& stage : stored.result.stages) {
    std::ranges::copy(stage.coverage, std::back_inserter(coverage));
  }
  const Excerpt pass(settings, stored.folder, coverage);
  std::optional<Excerpt> outputs;
  if (!m_cell.outputs.empty()) {
    outputs.emplace(settings, stored.folder, Strings{std::string(matrix::k_outputs_file)});
  }
  return m_attempt->pass(pass.path(), outputs ? std::optional(outputs->path()) : std::nullopt,
                         {stored.result.outputs_digest, stored.result.needs},
                         settings.services.inherited);
}

std::optional<std::string> Recording::finish(const results::ResultFolder& stored) const {
  if (!m_attempt) {
    return std::nullopt;
  }
  const history::Records& records = m_run.settings.services.records;
  const Finding finding = finding_of(stored.result);
  const auto unfit =
      finding == Finding::pass ? why_unfit_for_reuse(stored.result.started) : std::nullopt;
  if (unfit) {
    log::info("the pass of {} will not be reused, as {}", m_cell.id, *unfit);
  }
  const std::string record = finding == Finding::pass
                                 ? history::pass_record(*m_planned.fingerprint)
                                 : history::failure_record(*m_planned.fingerprint);
  const bool has_record = finding != Finding::nothing && !unfit;
  // An `after` step may yet fail the job, and only a later step can know.
  const bool must_wait = m_run.settings.in_actions && !m_cell.job->after().empty();
  std::optional<Deadline> last_moments;
  if (process::caught_signal() != 0) {
    last_moments.emplace(std::chrono::seconds(4), "the run was cancelled",
                         Deadline::Signals::ignored);
  }
  bool is_kept = false;
  try {
    if (finding == Finding::failure) {
      is_kept = m_attempt->fail(Excerpt(m_run.settings, stored.folder, {}).path());
    } else if (has_record && !must_wait && records.can_keep()) {
      is_kept = keep_pass(stored);
    } else {
      m_attempt->withdraw();
    }
  } catch (const std::exception& error) {
    log::warning("the result of {} was not recorded: {}", m_cell.id, error.what());
  }
  return has_record && !is_kept ? std::optional(records.artifact_name(record)) : std::nullopt;
}

void Recorder::cell_started(const CellRef& cell) {
  Recording recording(m_run, cell.index);
  const std::scoped_lock lock(m_mutex);
  m_running.emplace(cell.index, std::move(recording));
}

void Recorder::cell_ended(const CellRef& cell, const results::ResultFolder& finished) {
  std::unique_lock lock(m_mutex);
  const auto recording = m_running.extract(cell.index);
  lock.unlock();
  if (auto artifact = recording ? recording.mapped().finish(finished) : std::nullopt) {
    lock.lock();
    m_artifact = std::move(*artifact);
  }
}

bool RecordedPasses::fetch_outputs(const CellRef& need, const fs::path& folder) const {
  const auto& pass = need.planned.cached_pass;
  return pass && m_run.settings.services.records.fetch(
                     history::outputs_record(need.planned.fingerprint.value_or("")),
                     pass->outputs_artifact, folder, pass->id);
}

std::optional<results::Result> RecordedPasses::take_pass(const CellRef& cell,
                                                         const fs::path& folder) const {
  const plan::PlannedCell& planned = cell.planned;
  const auto& earlier = planned.pass_on_same_outputs;
  if (!earlier || !planned.fingerprint || !m_run.settings.selection.is_empty()) {
    return std::nullopt;
  }
  const auto is_unchanged = [&](std::size_t need) {
    const std::string given = value_or(earlier->needs, m_run.matrix.cells[need].id);
    return !plan::passes_on_outputs(m_run.matrix, need, m_run.plan.eval_context()) ||
           (!given.empty() && given == outputs_digest_now(m_run, need));
  };
  const history::Records& records = m_run.settings.services.records;
  const TemporaryFolder fetched(m_run.settings.workspace / k_state_folder / "work");
  const auto fetch = [&](const std::string& record, const fs::path& into) {
    const auto pass =
        records.fetch(record, 0, into, earlier->id) ? pass_in(into, planned) : std::nullopt;
    return pass && pass->result.needs == earlier->needs ? pass : std::nullopt;
  };
  if (!std::ranges::all_of(cell.definition.needs(), is_unchanged) ||
      !still_stands(m_run, *planned.fingerprint, *earlier) ||
      (!cell.definition.outputs.empty() &&
       !fetch(history::outputs_record(*planned.fingerprint), fetched / "outputs"))) {
    return std::nullopt;
  }
  auto pass = fetch(history::pass_record(*planned.fingerprint), fetched / "pass");
  if (!pass) {
    return std::nullopt;
  }
  inputs::move_tree(pass->folder, folder);
  if (!cell.definition.outputs.empty()) {
    inputs::move_tree(fetched / "outputs" / matrix::k_outputs_file,
                      folder / matrix::k_outputs_file);
  }
  return std::move(pass->result);
}

}  // namespace ci_driver::run
