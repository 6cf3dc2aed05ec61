#pragma once

#include "ci_driver/history/record_store.hpp"
#include "ci_driver/store/store.hpp"

namespace ci_driver::history {

/// Records as entries of the store. A local run uses this machine's store and the remote. A
/// workflow run uses only the remote, since the next runner would not find what this one holds.
class StoredRecords final : public RecordStore {
public:
  /// `run` is the workflow run's id, or nothing for a local run.
  StoredRecords(store::Store store, std::optional<std::uint64_t> run)
      : m_store(std::move(store)), m_run(run) {}

  [[nodiscard]] std::vector<Records> find(const Strings& names, double since) override;
  [[nodiscard]] std::optional<Record> find_newest(const std::string& name,
                                                  const std::string& scope) override;
  [[nodiscard]] RecordCopies find_copies(const std::string& name,
                                         const std::string& scope) override;
  [[nodiscard]] bool is_down() const override { return m_store.is_remote_down(); }
  [[nodiscard]] bool fetch(const std::string& name, const RecordChoice& choice,
                           const fs::path& folder) override;
  [[nodiscard]] bool is_writable() const override;
  [[nodiscard]] bool save(const std::string& name, const fs::path& folder,
                          StringMap notes) override;
  [[nodiscard]] store::Claim claim(const std::string& name) override {
    return m_store.claim(name, {});
  }
  void remove(const std::string& name) override;

private:
  /// The newest first.
  [[nodiscard]] std::vector<store::Entry> entries(const std::string& name) const;

  store::Store m_store;
  std::optional<std::uint64_t> m_run;
};

}  // namespace ci_driver::history
