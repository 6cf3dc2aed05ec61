#pragma once

#include "ci_driver/github/artifacts.hpp"
#include "ci_driver/store/store.hpp"

namespace ci_driver::history {

/// A small folder that a run left for later ones: a pass, a cell's outputs, a baseline.
struct Record {
  double saved = 0;            ///< Seconds since 1970.
  std::uint64_t run = 0;       ///< Zero for a desk's.
  std::uint64_t artifact = 0;  ///< Zero for one in a store.
  bool is_local = false;       ///< Made outside Actions.
  bool is_unreadable = false;
  StringMap notes = {};  ///< An artifact has none.
};

/// The note that a cell's run gives to all its records, and no other run has.
inline constexpr const char* k_id_note = "id";

// The names of records.
[[nodiscard]] std::string pass_record(std::string_view fingerprint);
/// It voids the earlier passes of the same fingerprint.
[[nodiscard]] std::string failure_record(std::string_view fingerprint);
/// So does this one, which is there while the cell runs again.
[[nodiscard]] std::string running_record(std::string_view fingerprint);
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
    std::string default_branch;
    std::string own_branch;
    std::string own_repository;
  };

  /// `run` is this workflow run's id, or nothing on a desk.
  Records(store::Store store, std::optional<Workflow> workflow, std::optional<std::uint64_t> run)
      : m_store(std::move(store)), m_workflow(std::move(workflow)), m_run(run) {}

  /// The records of this name in the stores, the newest first.
  [[nodiscard]] std::vector<Record> find_stored(const std::string& name) const;
  /// For each name, the records that may be read, artifacts too. Runs from before `since` are not
  /// searched. Nothing if some part could not be searched.
  [[nodiscard]] std::optional<std::vector<std::vector<Record>>> find(const Strings& names,
                                                                     double since) const;
  /// The plans of the runs that `find` has searched, where a cell that had passed may have run
  /// again and been unable to upload its failure.
  [[nodiscard]] std::vector<Record> plans_of_unsuccessful_runs() const;
  /// Of any age: the reader's own, or else the default branch's.
  [[nodiscard]] std::optional<Record> find_latest(const std::string& name) const;
  /// A live artifact of a run that `find` has searched.
  [[nodiscard]] std::optional<std::uint64_t> artifact_beside(const Record& record,
                                                             const std::string& artifact) const;

  /// Puts a record's files in `folder`, which it replaces. False if it has gone. Of those in the
  /// stores it takes the one with this `id`, or else the newest.
  [[nodiscard]] bool fetch(const std::string& name, std::uint64_t artifact, const fs::path& folder,
                           const std::string& id = "") const;

  [[nodiscard]] bool is_in_actions() const { return m_run.has_value(); }
  [[nodiscard]] bool is_remote_down() const { return m_store.is_remote_down(); }
  /// Whether `keep` has anywhere to put a record.
  [[nodiscard]] bool can_keep() const;
  /// False if no later run would find it.
  [[nodiscard]] bool keep(const std::string& name, const fs::path& folder,
                          StringMap notes = {}) const;
  /// Removes the reader's own record of this name, even from a full disk.
  void forget(const std::string& name) const;
  /// What to call the artifact that stands for a record, after the workflow's id.
  [[nodiscard]] std::string artifact_name(const std::string& name) const;

private:
  [[nodiscard]] std::vector<store::Entry> entries(const std::string& name) const;
  void list_recent_artifacts(const std::string& scope, double since) const;
  [[nodiscard]] bool has_listed_artifacts(double since) const;

  store::Store m_store;
  std::optional<Workflow> m_workflow;
  std::optional<std::uint64_t> m_run;
  /// Each with the scope that its run proves.
  mutable std::vector<std::pair<std::string, github::Artifact>> m_recent;
  mutable std::vector<std::uint64_t> m_unsuccessful_runs;
  mutable std::optional<bool> m_listing_succeeded;
};

}  // namespace ci_driver::history
