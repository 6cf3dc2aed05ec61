#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "ci_driver/history/recent_runs.hpp"
#include "ci_driver/history/record_store.hpp"

namespace ci_driver::history {

/// Records as artifacts of the workflow's recent runs. Only a step of the workflow can upload an
/// artifact, so this store is read-only.
class ArtifactRecords final : public RecordStore {
public:
  /// Gives the work that an uploaded plan set out to do. It throws if it cannot tell.
  using PlanReader =
      std::function<std::set<std::string>(const github::Rest&, const github::Artifact& plan)>;

  ArtifactRecords(std::shared_ptr<RecentRuns> runs, PlanReader read_plan, bool shows_progress)
      : m_runs(std::move(runs)),
        m_read_plan(std::move(read_plan)),
        m_shows_progress(shows_progress) {}

  [[nodiscard]] std::vector<Records> find(const Strings& names, double since) override;
  [[nodiscard]] std::optional<Record> find_newest(const std::string& name,
                                                  const std::string& scope) override;
  [[nodiscard]] RecordCopies find_copies(const std::string& name,
                                         const std::string& scope) override;
  [[nodiscard]] bool is_down() const override { return m_is_down; }
  [[nodiscard]] bool fetch(const std::string& name, const RecordChoice& choice,
                           const fs::path& folder) override;

  [[nodiscard]] bool is_writable() const override { return false; }
  [[nodiscard]] bool save(const std::string& /*name*/, const fs::path& /*folder*/,
                          StringMap /*notes*/) override {
    return false;
  }
  void remove(const std::string& /*name*/) override {}

  [[nodiscard]] std::optional<Record> find_upload(std::uint64_t run,
                                                  const std::string& artifact) override;
  [[nodiscard]] Records find_unsuccessful_plans(const std::string& work, double time) override;

private:
  /// An artifact, with the scope that its run proves.
  struct Upload {
    std::string scope;
    Record record;
  };

  struct UnsuccessfulPlan {
    github::Artifact artifact;
    bool was_read = false;
    /// What it set out to run. Nothing if it cannot be read.
    std::optional<std::set<std::string>> work = {};
  };

  [[nodiscard]] const Workflow& workflow() const { return m_runs->workflow(); }
  [[nodiscard]] std::string full_name(const std::string& name, const std::string& scope) const;
  void search_once(double since);
  void add_run(const std::string& scope, const RecentRun& run);
  [[nodiscard]] bool may_have_run(UnsuccessfulPlan& plan, const std::string& work) const;

  std::shared_ptr<RecentRuns> m_runs;
  PlanReader m_read_plan;
  bool m_shows_progress;
  std::atomic<bool> m_is_down = false;
  std::mutex m_mutex;  ///< For the rest.
  bool m_has_searched = false;
  std::map<std::string, std::vector<Upload>> m_uploads;  ///< By the artifact's name.
  std::vector<UnsuccessfulPlan> m_unsuccessful_plans;
};

}  // namespace ci_driver::history
