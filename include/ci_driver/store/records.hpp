#pragma once

#include "ci_driver/github/artifacts.hpp"
#include "ci_driver/store/store.hpp"

namespace ci_driver::store {

/// A small folder that a run left for later ones: a pass, a cell's outputs, a baseline.
struct Record {
  double saved = 0;            ///< Seconds since 1970.
  std::uint64_t run = 0;       ///< Zero for a desk's.
  std::uint64_t artifact = 0;  ///< Zero for one in a store.
};

// The names of records.
[[nodiscard]] std::string pass_record(std::string_view fingerprint);
/// It voids the earlier passes of the same fingerprint.
[[nodiscard]] std::string failure_record(std::string_view fingerprint);
[[nodiscard]] std::string outputs_record(std::string_view fingerprint);

/// Records live in the remote store, or on a desk also in this machine's. In Actions, what no
/// remote takes is uploaded as an artifact by a generated step.
///
/// Trouble with a service is a warning and a miss.
class Records {
public:
  /// The workflow whose artifacts are records, and which of its runs are the reader's own.
  struct Workflow {
    github::Rest rest;
    std::string id;
    std::string trunk;
    std::string own_branch;
    std::string own_repository;
  };

  /// `run` is this workflow run's id, or nothing on a desk.
  Records(Store store, std::optional<Workflow> workflow, std::optional<std::uint64_t> run)
      : m_store(std::move(store)), m_workflow(std::move(workflow)), m_run(run) {}

  /// For each name, the newest record that may be read. Runs from before `since` are not searched.
  [[nodiscard]] std::map<std::string, Record> find(const Strings& names, double since) const;
  /// Of any age: the reader's own, or else the default branch's.
  [[nodiscard]] std::optional<Record> find_latest(const std::string& name) const;
  /// A live artifact of a run that `find` has searched.
  [[nodiscard]] std::optional<std::uint64_t> artifact_beside(const Record& record,
                                                             const std::string& artifact) const;

  /// Puts a record's files in `folder`, which it replaces. False if it has gone.
  [[nodiscard]] bool fetch(const std::string& name, std::uint64_t artifact,
                           const fs::path& folder) const;

  /// Whether `keep` has anywhere to put a record.
  [[nodiscard]] bool can_keep() const;
  /// False if no later run would find it.
  [[nodiscard]] bool keep(const std::string& name, const fs::path& folder) const;
  /// What to call the artifact that stands for a record, after the workflow's id.
  [[nodiscard]] std::string artifact_name(const std::string& name) const;

private:
  [[nodiscard]] std::vector<Entry> entries(const std::string& name) const;
  void list_recent_artifacts(const std::string& scope, double since) const;

  Store m_store;
  std::optional<Workflow> m_workflow;
  std::optional<std::uint64_t> m_run;
  /// Each with the scope that its run proves.
  mutable std::vector<std::pair<std::string, github::Artifact>> m_recent;
};

/// Puts the files of an artifact in `folder`, which it replaces. Throws a Fault.
void fetch_artifact(const github::Rest& rest, const github::Artifact& artifact,
                    const fs::path& folder, bool shows_progress);

}  // namespace ci_driver::store
