#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ci_driver/core/opened_paths.hpp"
#include "ci_driver/history/record_store.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::history {

/// What a project's cells have been seen to open besides their declared inputs. Each scope has one
/// record. Threads may share this.
class LearntRecords {
public:
  /// `project` keeps apart the projects that share a store.
  LearntRecords(RecordStores stores, std::string project)
      : m_stores(std::move(stores)), m_project(std::move(project)) {}

  /// All that the trusted scopes have learnt. Nothing if a record may have been missed.
  [[nodiscard]] std::optional<LearntInputs> read() const;
  /// What `read` would give once these results had been added. It writes nothing.
  [[nodiscard]] std::optional<LearntInputs> read_with(
      const std::vector<const results::Result*>& results) const;
  /// Adds to the own scope's record what these results show, if a store can be written.
  void add(const std::vector<const results::Result*>& results) const;

private:
  RecordStores m_stores;
  std::string m_project;
};

}  // namespace ci_driver::history
