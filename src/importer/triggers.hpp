#pragma once

#include "jobs.hpp"

namespace ci_driver::importer {

/// The `on` of all imported workflows, as one matrix's events and areas.
class Triggers {
public:
  Triggers(const std::vector<const Workflow*>& roots, const Jobs& jobs,
           const Repository& repository);

  /// The events that start the jobs of `root` now.
  [[nodiscard]] Strings events_of(const Workflow& root) const;
  /// The `when` of a job of `root` that runs for these events. Null if it is the default.
  [[nodiscard]] Node when(const Workflow& root, const Strings& events) const;
  /// What such a job must test besides, to run for no more events, branches and paths than before.
  [[nodiscard]] std::vector<Term> conditions(const Workflow& root, const Strings& events) const;
  /// The area of the jobs of `root`, if they need one.
  [[nodiscard]] std::optional<std::string> area_of(const Workflow& root) const;
  /// What of the workflow's triggers and `concurrency` is not the same now.
  [[nodiscard]] const Strings& notes_on(const Workflow& root) const { return m_notes.at(&root); }
  /// Turns a test of `github.event.schedule` into one that a local run can answer too.
  [[nodiscard]] std::optional<Term> translate_schedule(const Term& term) const;

  void write_events(Node& matrix) const;
  void write_areas(Node& matrix) const;

private:
  void add_schedules(const Workflow& root);
  void add_refs(const Workflow& root);
  void add_areas(const std::vector<const Workflow*>& roots, const Strings& files);
  [[nodiscard]] std::string area_with(const Strings& patterns, const Workflow& root);
  [[nodiscard]] Term passes_push_filters(const Workflow& root) const;
  [[nodiscard]] bool has_named_schedules() const;

  Strings m_events;  ///< Those that any of the workflows had.
  bool m_had_presubmit;
  Strings m_branches;
  Strings m_tags;
  std::vector<std::pair<std::string, std::string>> m_schedules;  ///< Each cron with its name.
  std::map<const Workflow*, Strings> m_crons;
  Node m_areas;
  Strings m_ignore;
  std::map<const Workflow*, std::string> m_presubmit_areas;
  std::map<const Workflow*, std::string> m_request_areas;  ///< For workflows with a merge queue.
  std::map<const Workflow*, std::string> m_push_areas;
  std::map<const Workflow*, Strings> m_notes;
  UniqueNames m_schedule_names{{"presubmit", "postsubmit", "nightly", "git-tag"}};
  UniqueNames m_area_names;
};

}  // namespace ci_driver::importer
