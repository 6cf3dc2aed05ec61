#include "ci_driver/history/records.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/http/transfer.hpp"

namespace ci_driver::history {
namespace {

// Each run costs a request. The default branch runs every cell, so its last few runs have them all.
constexpr std::size_t k_own_runs = 20;
constexpr std::size_t k_default_branch_runs = 5;

Record record_of(const store::Entry& entry) {
  return {entry.saved,
          parse_unsigned(value_or(entry.notes, "run")).value_or(0),
          0,
          entry.scope == k_local_scope,
          entry.is_unreadable,
          entry.notes};
}

Record record_of(const github::Artifact& artifact) {
  return {artifact.created, artifact.run, artifact.id};
}

std::string scoped(const std::string& name, const std::string& scope) {
  return name + "-" + store::path_word(scope);
}

}  // namespace

std::string pass_record(std::string_view fingerprint) {
  return fmt::format("pass-{}", fingerprint);
}

std::string failure_record(std::string_view fingerprint) {
  return fmt::format("failure-{}", fingerprint);
}

std::string running_record(std::string_view fingerprint) {
  return fmt::format("running-{}", fingerprint);
}

std::string outputs_record(std::string_view fingerprint) {
  return fmt::format("outputs-{}", fingerprint);
}

std::vector<store::Entry> Records::entries(const std::string& name) const {
  std::vector<store::Entry> found = m_store.find_in_remote(name);
  if (!m_run) {  // What one runner happens to hold, the next would not find.
    std::ranges::move(m_store.find_here(name), std::back_inserter(found));
  }
  std::ranges::sort(found, std::greater(), &store::Entry::saved);
  return found;
}

void Records::list_recent_artifacts(const std::string& scope, double since) const {
  const Workflow& workflow = *m_workflow;
  const bool is_default_branch = scope == m_store.options().scopes.default_branch;
  const bool is_pull = scope.starts_with("pull/");
  const std::string& branch = is_default_branch ? workflow.default_branch : workflow.own_branch;
  StringMap filter{{"branch", branch}};
  if (is_pull) {
    filter["event"] = "pull_request";
  }
  std::size_t left = is_default_branch ? k_default_branch_runs : k_own_runs;
  // Anyone can upload an artifact of any name, so it is the run that proves whose it is.
  workflow.rest.for_each_run(workflow.id + ".yml", filter, [&](const github::Run& run) {
    const bool is_ours = run.head_branch == branch &&
                         (is_pull ? run.head_repository == workflow.own_repository
                                  : !run.is_from_fork && !run.event.starts_with("pull_request"));
    if (is_ours && run.id != m_run) {
      for (github::Artifact& artifact : artifacts_of_run(workflow.rest, run.id)) {
        m_recent.emplace_back(scope, std::move(artifact));
      }
      // A pull request's first attempt reuses what has passed, so its plan would show nothing.
      if (!run.conclusion.empty() && run.conclusion != "success" && (!is_pull || run.attempt > 1)) {
        m_unsuccessful_runs.push_back(run.id);
      }
      --left;
    }
    return left > 0 && run.created >= since;
  });
  std::erase_if(m_recent, [](const auto& entry) { return entry.second.is_expired; });
}

bool Records::has_listed_artifacts(double since) const {
  if (!m_workflow || m_listing_succeeded) {
    return m_listing_succeeded.value_or(true);
  }
  try {
    for (const std::string& scope : m_store.options().scopes.readable()) {
      list_recent_artifacts(scope, since);
    }
    m_listing_succeeded = true;
  } catch (const InfraError& error) {
    log::warning("earlier runs cannot be listed, so none of their passes is reused: {}",
                 error.what());
    m_listing_succeeded = false;
  }
  return *m_listing_succeeded;
}

std::vector<Record> Records::find_stored(const std::string& name) const {
  std::vector<Record> records;
  for (const store::Entry& entry : entries(name)) {
    records.push_back(record_of(entry));
  }
  return records;
}

std::optional<std::vector<std::vector<Record>>> Records::find(const Strings& names,
                                                              double since) const {
  std::vector<std::vector<Record>> found(names.size());
  in_parallel(names.size(), m_store.options().remote ? http::k_connections : 1,
              [&](std::size_t i) { found[i] = find_stored(names[i]); });
  if (!has_listed_artifacts(since) || m_store.is_remote_down()) {
    return std::nullopt;
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (const auto& [scope, artifact] : m_recent) {
      if (contains(artifact.name, names[i]) &&
          artifact.name == m_workflow->id + "-" + scoped(names[i], scope)) {
        found[i].push_back(record_of(artifact));
      }
    }
  }
  return found;
}

std::vector<Record> Records::plans_of_unsuccessful_runs() const {
  std::vector<Record> plans;
  for (const auto& [scope, artifact] : m_recent) {
    if (has(m_unsuccessful_runs, artifact.run) && artifact.name == m_workflow->id + "-plan") {
      plans.push_back(record_of(artifact));
    }
  }
  return plans;
}

std::optional<Record> Records::find_latest(const std::string& name) const {
  const std::vector<store::Entry> stored = entries(name);
  for (const std::string& scope : m_store.options().scopes.readable()) {
    if (const auto entry = std::ranges::find(stored, scope, &store::Entry::scope);
        entry != stored.end()) {
      return record_of(*entry);
    }
    if (!m_workflow || !scope.starts_with("branch/")) {
      continue;
    }
    try {
      const auto is_ours = [&](const github::Artifact& artifact) {
        return !artifact.is_from_fork && "branch/" + artifact.branch == scope;
      };
      if (const auto artifact = newest_artifact(
              m_workflow->rest, m_workflow->id + "-" + scoped(name, scope), is_ours)) {
        return record_of(*artifact);
      }
    } catch (const InfraError& error) {
      log::warning("cannot look for {}: {}", name, error.what());
    }
  }
  return std::nullopt;
}

std::optional<std::uint64_t> Records::artifact_beside(const Record& record,
                                                      const std::string& artifact) const {
  for (const auto& [scope, other] : m_recent) {
    if (other.run == record.run && other.name == artifact) {
      return other.id;
    }
  }
  return std::nullopt;
}

bool Records::fetch(const std::string& name, std::uint64_t artifact, const fs::path& folder,
                    const std::string& id) const {
  try {
    if (artifact == 0) {
      std::vector<store::Entry> found = entries(name);
      std::ranges::sort(found, std::greater(), [&](const store::Entry& entry) {
        return std::pair(!id.empty() && value_or(entry.notes, k_id_note) == id, entry.saved);
      });
      return std::ranges::any_of(
          found, [&](const store::Entry& entry) { return m_store.copy(entry, folder); });
    }
    if (!m_workflow) {
      throw InfraError("there is no GITHUB_TOKEN");
    }
    fetch_artifact(m_workflow->rest, github::artifact(m_workflow->rest, artifact), folder,
                   m_store.options().shows_progress);
    return true;
  } catch (const std::runtime_error& error) {
    log::warning("cannot fetch {}: {}", name, error.what());
    return false;
  }
}

bool Records::can_keep() const {
  return !m_run || (m_store.options().remote && m_store.options().remote->is_writable());
}

bool Records::keep(const std::string& name, const fs::path& folder, StringMap notes) const {
  notes["run"] = std::to_string(m_run.value_or(0));
  try {
    return can_keep() && (m_store.upload(m_store.save(name, folder, std::move(notes))) || !m_run);
  } catch (const std::runtime_error& error) {
    log::warning("{} was not saved: {}", name, error.what());
    return false;
  }
}

void Records::forget(const std::string& name) const {
  m_store.forget(name);
}

std::string Records::artifact_name(const std::string& name) const {
  return scoped(name, m_store.options().scopes.own);
}

}  // namespace ci_driver::history
