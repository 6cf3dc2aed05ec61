#include "cell_state.hpp"

#include <utility>

#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/unicode.hpp"
#include "stage_traces.hpp"

namespace ci_driver::run {
namespace {

/// The caller's own variables are left out, so that a rerun can be given a debugging switch.
void note_setting(const Run& run, const matrix::Cell& cell, const CellPaths& paths,
                  const CellEnvironment& environment, Checkpoint& checkpoint) {
  const RunContext& context = run.settings.context();
  Hasher hash;
  // Each digest covers the parts before it too, so the first one that differs names a change.
  const auto end_part = [&](const char* part) { checkpoint.setting_parts[part] = hash.hex(); };
  hash.add("workspace", paths.workspace.native());
  end_part("workspace");
  hash.add("run", fmt::format("{} {}", context.run_id, context.attempt));
  end_part("run");
  hash.add("gpu", run.settings.no_gpu_check ? "" : cell.platform().gpu.value_or(""));
  if (cell.has_unmanaged_gpus()) {
    hash.add("gpus", "unmanaged");
  }
  end_part("gpu");
  for (const auto& variable : env_of(run.matrix, *cell.job)) {
    hash.add("env", variable.name).add("is", value_or(environment.variables(), variable.name));
  }
  end_part("env");
  for (const matrix::Asset& asset : run.matrix.assets_of(cell)) {
    if (asset.revision) {
      hash.add("checkout", asset.name).add("revision", asset.revision->id());
    } else {
      hash.add("asset", asset.path()).add("sha256", asset.sha256);
    }
  }
  end_part("assets");
  checkpoint.setting = hash.hex();
}

bool has_secret(const Exports& exports, const Secrets& secrets) {
  std::string text = join(exports.folders, "\n");
  for (const StringMap* values : {&exports.variables, &exports.outputs}) {
    for (const auto& [name, value] : *values) {
      text += fmt::format("\n{}={}", name, value);
    }
  }
  return secrets.mask(text) != text;
}

/// The cell's own environment, and any that a stage has made and put on PATH.
Strings find_copied_sources(const Checkpoint& checkpoint, const CellPaths& paths) {
  std::set<fs::path> venvs{paths.venv};
  for (const auto& [position, record] : checkpoint.stages) {
    for (const std::string& folder : record.exports.folders) {
      venvs.insert((paths.workspace / folder / "..").lexically_normal());
    }
  }
  Strings sources;
  for (const fs::path& venv : venvs) {
    std::ranges::move(inputs::copied_sources(venv), std::back_inserter(sources));
  }
  return sources;
}

/// Notes the stage's commands in its record, and the present content of the files that they name.
void note_definition(StageDefinition definition, const fs::path& workspace, StageRecord& record) {
  record.definition = std::move(definition.digest);
  for (std::string& file : definition.files) {
    if (std::string stamp = content_stamp(workspace / file); !stamp.empty()) {
      record.sources.emplace(std::move(file), std::move(stamp));
    }
  }
}

/// An incremental build leaves alone what is up to date. So the files that this stage made in an
/// earlier run still count as its own, if they are as it left them.
void inherit_made_files(const Checkpoint& earlier, const fs::path& workspace, StageRecord& record) {
  for (const auto& [position, old] : earlier.stages) {
    const auto is_as_left = [&](const auto& file) {
      return nanoseconds(status_of(workspace / file.first).st_ctim) == file.second;
    };
    if (old.name == record.name && std::ranges::any_of(old.made, is_as_left)) {
      std::ranges::copy_if(old.made, std::inserter(record.made, record.made.end()), is_as_left);
      record.made_stems.insert(old.made_stems.begin(), old.made_stems.end());
    }
  }
}

}  // namespace

CellState::CellState(const Run& run, const CellRef& cell, const CellPaths& paths,
                     const CellEnvironment& environment, const Secrets& secrets)
    : m_run(run),
      m_cell(cell),
      m_paths(paths),
      m_secrets(secrets),
      m_choice(run.choice_of(cell.index)),
      m_is_kept(m_choice || run.settings.context().uses_work_tree),
      m_blank{.started = seconds_since_1970()} {
  const matrix::Cell& definition = cell.definition;
  if (m_is_kept) {
    note_setting(run, definition, paths, environment, m_blank);
    m_blank.wheels = digest_of_wheel_sets(venv_request(run, definition, paths, environment));
  }
  if (m_choice) {
    m_steps = outline_of(run.matrix, definition, context_of(run, definition, paths), paths);
  }
  m_checkpoint = m_blank;
  plan();
}

void CellState::plan() {
  m_course = m_choice ? plan_course(m_steps, *m_choice, m_checkpoint, m_run.settings.selection)
                      : std::vector<StepCourse>(steps_of(m_run.matrix, m_cell.definition).size());
}

CheckpointJudge CellState::judge() const {
  return {m_run, m_cell, m_paths, m_checkpoint, m_steps, m_course};
}

bool CellState::take_up() {
  m_found = m_is_kept ? read_checkpoint(m_paths.checkpoint) : std::nullopt;
  if (!m_found || !m_choice || m_run.settings.selection.is_fresh) {
    return false;
  }
  m_checkpoint = *m_found;
  plan();
  m_why_not = judge().why_outdated(m_blank);
  if (m_why_not) {
    m_checkpoint = m_blank;
    plan();
    return false;
  }
  m_last_saved = seconds_modified(m_paths.checkpoint);
  return true;
}

bool CellState::confirm(const StringMap& needs) {
  m_why_not = judge().why_disturbed(needs);
  return !m_why_not;
}

void CellState::start_over() {
  fs::remove(m_paths.checkpoint);  // First, since removing the rest takes a while.
  remove_tree(m_paths.work);
  fs::create_directories(m_paths.scratch);
  m_last_saved.reset();
  m_checkpoint = m_blank;
  plan();
}

bool CellState::is_last_to_have_run() const {
  return m_last_saved && when_others_last_ran(m_paths) < *m_last_saved;
}

std::string CellState::describe() const {
  if (m_why_not) {
    return "starting over, as " + printable(*m_why_not);
  }
  Strings kept;
  Strings missing;
  for (std::size_t i = 0; m_choice && i < m_choice->goal; ++i) {
    const std::string name = fmt::format("'{}'", m_steps[i].id);
    if (m_course[i].is_replayed && m_steps[i].prepares()) {
      kept.push_back(name + (m_checkpoint.find(i)->is_done ? "" : " (which failed)"));
    } else if (m_course[i].runs == StepCourse::Runs::whole && !m_choice->stages.contains(i)) {
      missing.push_back(name);
    }
  }
  if (!m_last_saved) {
    return missing.empty() || m_run.settings.selection.is_fresh
               ? ""
               : "no earlier run to continue from, so starting with " + join_some(missing, 4);
  }
  return fmt::format("continuing from the last run, {} ago{}{}; --fresh starts over",
                     format_duration(Duration(seconds_since_1970() - *m_last_saved)),
                     kept.empty() ? "" : ", after ", join_some(kept, 4));
}

void CellState::inputs_are_ready(StringMap needs, std::vector<results::Package> packages) {
  m_checkpoint.needs = std::move(needs);
  m_checkpoint.packages = std::move(packages);
  if (m_is_kept) {
    note_sources();
    write_checkpoint(m_paths.checkpoint, m_checkpoint);
  }
}

void CellState::stage_starts(const matrix::Step& step, std::size_t position) {
  const expr::Context context = context_of(m_run, m_cell.definition, m_paths);
  if (!m_is_kept || m_course[position].runs != StepCourse::Runs::whole || !step.applies(context)) {
    return;
  }
  m_running = StageRecord{.name = join(step.names(context), " / "), .run_started = m_blank.started};
  if (position + 1 < m_course.size() && prepares(step, context, m_paths)) {
    note_definition(definition_of(step, context, m_paths), m_paths.workspace, *m_running);
  }
  forget_earlier_run_of(position, *m_running);
  m_secrets_announced = m_secrets.announced().size();
  if (m_prepared.empty() && !m_running->definition.empty() && !m_checkpoint.needs.empty()) {
    wait_out_clock_lag();  // The needs' files may have only just been put in place.
  }
  m_running->started = seconds_since_1970();
}

/// If the stage has changed, the later stages are forgotten too, since they rest on its old work.
void CellState::forget_earlier_run_of(std::size_t position, const StageRecord& starting) {
  const auto earlier = m_checkpoint.stages.find(position);
  if (earlier == m_checkpoint.stages.end()) {
    return;
  }
  if (earlier->second.definition == starting.definition &&
      std::ranges::includes(starting.sources, earlier->second.sources)) {
    m_checkpoint.stages.erase(earlier);
  } else {
    m_checkpoint.stages.erase(earlier, m_checkpoint.stages.end());
    plan();
  }
  save();
}

void CellState::stage_ended(std::size_t position, const results::StageResult& stage,
                            Exports exports) {
  using results::Status;
  const bool is_done = stage.status <= (stage.allow_failure ? Status::failed : Status::passed);
  std::optional<StageRecord> running = std::exchange(m_running, std::nullopt);
  if (!running || stage.status == Status::cancelled) {
    // A chosen item that fails may have undone what the whole stage had made.
    if (!is_done && m_checkpoint.stages.contains(position)) {
      m_checkpoint.stages.at(position).is_done = false;
    }
    return;
  }
  StageRecord& record = m_checkpoint.stages[position] = std::move(*running);
  record.ended = seconds_since_1970();
  record.is_done = is_done;
  record.has_failed = stage.status > Status::passed;
  record.has_secret = m_secrets.announced().size() > m_secrets_announced;
  record.exports = std::move(exports);
  std::erase_if(record.sources, [&](const auto& source) {
    const double changed = seconds_changed(m_paths.workspace / source.first);
    return changed == 0 || is_during(record, changed);  // It removed or wrote the file.
  });
  if (!record.definition.empty()) {
    m_prepared.push_back(position);
  }
  save();
}

void CellState::stages_ended() {
  if (m_is_kept && !m_prepared.empty()) {
    std::vector<StageRecord*> records;
    for (const std::size_t position : m_prepared) {
      StageRecord& record = m_checkpoint.stages.at(position);
      if (m_found) {
        inherit_made_files(*m_found, m_paths.workspace, record);
      }
      record.is_traced = true;
      records.push_back(&record);
    }
    note_made_files(m_paths, records);
    note_sources();
  }
  save();
}

void CellState::note_sources() {
  m_checkpoint.copied_sources = find_copied_sources(m_checkpoint, m_paths);
  const std::set<std::string_view> copies(m_checkpoint.copied_sources.begin(),
                                          m_checkpoint.copied_sources.end());
  std::vector<const StageRecord*> records;
  std::ranges::transform(m_checkpoint.stages, std::back_inserter(records),
                         [](const auto& entry) { return &entry.second; });
  if (copies.empty() && records.empty()) {
    return;
  }
  m_checkpoint.built_sources = m_run.settings.work_tree.maybe_changed_since(0);
  std::erase_if(m_checkpoint.built_sources, [&](const std::string& path) {
    return !(is_copied(path, copies) || needs_building(path, records)) ||
           seconds_changed(m_paths.workspace / path) == 0;
  });
}

/// A later stage may announce what an earlier one exported, so all are looked at each time.
void CellState::forget_secrets() {
  for (auto& [position, record] : m_checkpoint.stages) {
    record.has_secret = record.has_secret || has_secret(record.exports, m_secrets);
    if (record.has_secret) {
      record.exports = {};
    }
  }
}

void CellState::save() {
  m_is_kept = m_is_kept && fs::exists(m_paths.checkpoint);  // A stage may run `git clean`.
  if (m_is_kept) {
    forget_secrets();
    write_checkpoint(m_paths.checkpoint, m_checkpoint);
  }
}

}  // namespace ci_driver::run
