#pragma once

#include "ci_driver/history/record_store.hpp"
#include "ci_driver/results/baseline.hpp"

namespace ci_driver::history {

/// Fetches and stores the baseline, of which each branch has one.
class Baselines {
public:
  explicit Baselines(RecordStores stores) : m_stores(std::move(stores)) {}

  /// Puts the reader's own baseline in `folder`, or else the default branch's, however old. Throws
  /// a UserError if it is damaged.
  [[nodiscard]] std::optional<results::Baseline> fetch(const fs::path& folder) const;

  /// Writes the baseline to `folder`, without the tests that passed, and stores it. If no store
  /// takes it, this gives the name under which the workflow must upload the folder, without the
  /// workflow's id in front.
  [[nodiscard]] std::optional<std::string> save(const results::Baseline& baseline,
                                                const fs::path& folder) const;

private:
  [[nodiscard]] std::optional<Record> find() const;

  RecordStores m_stores;
};

/// Reads a folder that `Baselines::save` wrote. Throws a UserError.
[[nodiscard]] results::Baseline read_baseline(const fs::path& folder);

}  // namespace ci_driver::history
