#include "ci_driver/history/artifact_records.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"
#include "record_names.hpp"

namespace ci_driver::history {
namespace {

/// A copy names those that it includes, so mostly only the newest is read. The others are for runs
/// that ended together, or could not read the ones before.
constexpr std::size_t k_copies = 5;

Record record_of_artifact(const github::Artifact& artifact) {
  return {.saved = artifact.created, .run = artifact.run, .artifact = artifact.id};
}

/// Whether a cell that had passed may have run again in this run, and failed.
bool may_have_lost_a_failure(const std::string& scope, const github::Run& run) {
  // A pull request's first attempt reuses what has passed, so its plan would show nothing.
  const bool reused_every_pass = scope.starts_with("pull/") && run.attempt <= 1;
  return !run.conclusion.empty() && run.conclusion != "success" && !reused_every_pass;
}

/// Tells whether an artifact comes from a run of `scope`, since anyone can upload one of any name.
std::function<bool(const github::Artifact&)> origin_test(const Workflow& workflow,
                                                         const std::string& scope) {
  if (scope.starts_with("branch/")) {
    return [scope](const github::Artifact& artifact) {
      return !artifact.is_from_fork && "branch/" + artifact.branch == scope;
    };
  }
  if (!scope.starts_with("pull/")) {
    return [&](const github::Artifact& artifact) { return artifact.run == workflow.own_run; };
  }
  // An artifact has only the id of its fork, so the name costs a request.
  return [&, forks =
                 std::map<std::uint64_t, std::string>()](const github::Artifact& artifact) mutable {
    const bool wants_fork = workflow.own_repository != workflow.rest.repository;
    if (artifact.branch != workflow.own_branch || artifact.is_from_fork != wants_fork) {
      return false;
    }
    if (wants_fork && !forks.contains(artifact.head_repository)) {
      forks[artifact.head_repository] = workflow.rest.run(artifact.run).head_repository;
    }
    return !wants_fork || forks.at(artifact.head_repository) == workflow.own_repository;
  };
}

std::string read_file_of_artifact(const github::Rest& rest, const github::Artifact& artifact,
                                  std::string_view file, std::size_t limit) {
  if (artifact.is_expired) {
    throw UserError("the artifact of run {} has expired", artifact.run);
  }
  if (auto bytes = read_artifact_file(rest, artifact, file, limit)) {
    return std::move(*bytes);
  }
  throw UserError("the artifact of run {} has no {}", artifact.run, file);
}

}  // namespace

std::string ArtifactRecords::full_name(const std::string& name, const std::string& scope) const {
  return workflow().id + "-" + artifact_name(name, scope);
}

void ArtifactRecords::add_run(const std::string& scope, const RecentRun& run) {
  for (const github::Artifact& artifact : run.artifacts) {
    m_uploads[artifact.name].push_back({scope, record_of_artifact(artifact)});
    if (artifact.name == workflow().id + "-plan" && may_have_lost_a_failure(scope, run.run)) {
      m_unsuccessful_plans.push_back({artifact});
    }
  }
}

void ArtifactRecords::search_once(double since) {
  if (m_has_searched) {
    return;
  }
  try {
    for (const std::string& scope : workflow().scopes.readable()) {
      for (const RecentRun& run : m_runs->in_scope(scope, since)) {
        add_run(scope, run);
      }
    }
  } catch (const InfraError& error) {
    log::warning("earlier runs cannot be listed, so none of their passes is reused: {}",
                 error.what());
    m_is_down = true;
  }
  m_has_searched = true;
}

std::vector<Records> ArtifactRecords::find(const Strings& names, double since) {
  const std::scoped_lock lock(m_mutex);
  search_once(since);
  std::vector<Records> found(names.size());
  for (const std::string& scope : workflow().scopes.readable()) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto add = [&](const std::string& name, const StringMap& notes) {
        for (const Upload& upload : m_uploads[full_name(name, scope)]) {
          if (upload.scope == scope) {
            found[i].emplace_back(upload.record).notes = notes;
          }
        }
      };
      add(names[i], {});
      add(excused_artifact(names[i]), {{k_excused_note, "true"}});
    }
  }
  return found;
}

std::optional<Record> ArtifactRecords::find_newest(const std::string& name,
                                                   const std::string& scope) {
  if (!scope.starts_with("branch/")) {
    return std::nullopt;
  }
  const auto is_in_scope = origin_test(workflow(), scope);
  try {
    if (const auto found = newest_artifact(workflow().rest, full_name(name, scope), is_in_scope)) {
      return record_of_artifact(*found);
    }
  } catch (const InfraError& error) {
    log::warning("cannot look for {}: {}", name, error.what());
  }
  return std::nullopt;
}

RecordCopies ArtifactRecords::find_copies(const std::string& name, const std::string& scope) {
  RecordCopies copies;
  for (const github::Artifact& artifact : artifacts_named(
           workflow().rest, full_name(name, scope), origin_test(workflow(), scope), 0, k_copies)) {
    copies.push_back(
        {artifact.id, std::bind_front(read_file_of_artifact, workflow().rest, artifact)});
  }
  return copies;
}

bool ArtifactRecords::fetch(const std::string& /*name*/, const RecordChoice& choice,
                            const fs::path& folder) {
  fetch_artifact(workflow().rest, m_runs->describe(choice.run, choice.artifact), folder,
                 m_shows_progress);
  return true;
}

std::optional<Record> ArtifactRecords::find_upload(std::uint64_t run, const std::string& artifact) {
  const std::scoped_lock lock(m_mutex);
  for (const Upload& upload : m_uploads[artifact]) {
    if (upload.record.run == run) {
      return upload.record;
    }
  }
  return std::nullopt;
}

bool ArtifactRecords::may_have_run(UnsuccessfulPlan& plan, const std::string& work) const {
  if (!plan.was_read) {
    try {
      plan.work = m_read_plan(workflow().rest, plan.artifact);
    } catch (const std::runtime_error& error) {
      log::warning("cannot read an earlier run's plan: {}", printable(error.what()));
    }
    plan.was_read = true;
  }
  return !plan.work || plan.work->contains(work);
}

Records ArtifactRecords::find_unsuccessful_plans(const std::string& work, double time) {
  const std::scoped_lock lock(m_mutex);
  Records found;
  for (UnsuccessfulPlan& plan : m_unsuccessful_plans) {
    if (plan.artifact.created > time && may_have_run(plan, work)) {
      found.push_back(record_of_artifact(plan.artifact));
    }
  }
  return found;
}

}  // namespace ci_driver::history
