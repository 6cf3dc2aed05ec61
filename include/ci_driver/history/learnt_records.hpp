#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ci_driver/base/files.hpp"
#include "ci_driver/core/opened_paths.hpp"
#include "ci_driver/history/record_store.hpp"
#include "ci_driver/results/learnt_record.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::history {

/// What a project's cells have been seen to open besides their declared inputs. Each scope has one
/// record. Threads may share this.
class LearntRecords {
public:
  using Results = std::vector<const results::Result*>;

  /// All that the trusted scopes have learnt, as far as it can be read.
  struct Reading {
    LearntInputs inputs = {};
    bool is_whole = true;  ///< False if a copy may have been missed.
  };

  /// `project` keeps apart the projects that share a store. `local_project`, if given, does so in
  /// the scope `local`, which all repositories on a machine share. All branches share that too, so
  /// there `lineage` says which forgettings hold.
  LearntRecords(RecordStores stores, std::string project, std::string local_project = {},
                results::Lineage lineage = {})
      : m_stores(std::move(stores)),
        m_project(std::move(project)),
        m_local_project(std::move(local_project)),
        m_lineage(std::move(lineage)) {}

  /// These records for a run that was planned with `learnt`. Its results forget nothing else, as
  /// that was learnt after its plan.
  [[nodiscard]] LearntRecords for_plan_with(LearntInputs learnt) const;

  [[nodiscard]] Reading read() const;
  /// What `read` would give once these results had been added. It writes nothing.
  [[nodiscard]] Reading read_with(const Results& results) const;
  /// Adds to the own scope's record what these results show, if a store can be written. A failure
  /// is only a warning.
  void add(const Results& results) const;
  /// Empties the own scope's record, and returns what it had for any branch. Throws an InfraError
  /// if this machine's copy cannot be replaced.
  [[nodiscard]] Reading forget() const;

  /// For a workflow's gate: adds the run's results, and saves the record even if they have no news,
  /// so that it does not expire. It is also left in `folder`, for plans that lack the store's keys.
  /// This gives the name under which the workflow must upload that, without the workflow's id in
  /// front, or nothing if the scope has no record.
  [[nodiscard]] std::optional<std::string> carry_forward(const Results& results,
                                                         const fs::path& folder) const;

private:
  [[nodiscard]] std::string name_in(const std::string& scope) const;
  /// Returns whether they had any news.
  bool add_to(results::LearntRecord& record, Results results) const;

  RecordStores m_stores;
  std::string m_project;
  std::string m_local_project;
  results::Lineage m_lineage;
  std::optional<LearntInputs> m_planned;
};

}  // namespace ci_driver::history
