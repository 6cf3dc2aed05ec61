#pragma once

#include <map>

#include "ci_driver/importer/importer.hpp"
#include "nodes.hpp"

namespace ci_driver::importer {

/// The start of a file that holds a kept job. A later import knows such files by it.
inline constexpr std::string_view k_kept_header = "# `ci-driver import` kept this from ";

/// A hand-written workflow. Its `on` is a map, each `if` has its braces, and each number is spelled
/// as GitHub would print it.
struct Workflow {
  std::string file;  ///< Its name, without the folder.
  Node root;
  bool is_refused = false;
  std::vector<const Workflow*> callees = {};  ///< The local workflows that it calls, however deep.
  Strings events = {};                        ///< See `ci_events_of`.

  [[nodiscard]] std::string path() const { return std::string(k_workflow_folder) + file; }
  [[nodiscard]] std::string stem() const { return file.substr(0, file.rfind('.')); }
  /// What `github.workflow` gives.
  [[nodiscard]] std::string title() const {
    return root.find("name") ? member(root, "name").text : path();
  }
  [[nodiscard]] const Node& on() const { return member(root, "on"); }
  [[nodiscard]] const std::vector<yaml::Entry>& jobs() const {
    return member(root, "jobs").entries;
  }
};

/// Reads each of a repository's workflows and local actions once.
class Workflows {
public:
  Workflows(const Repository& repository, Diagnostics& refusals)
      : m_repository(repository), m_refusals(refusals) {}

  [[nodiscard]] const Repository& repository() const { return m_repository; }
  /// Reports what GitHub would refuse in the file, or in those that it calls.
  const Workflow& read(const std::string& file);
  /// The workflow of this repository that a job calls, or null.
  [[nodiscard]] const Workflow* callee_of(const Node& job) const;
  /// The local workflows that a job, or the jobs of a workflow, call, however deep.
  [[nodiscard]] std::vector<const Workflow*> called_by(const Node& owner) const;
  /// The text of the repository's scripts that a step names.
  [[nodiscard]] std::string scripts_named_in(const Node& step);
  /// The definition of the composite action that a step uses, if that is a local or a well-known
  /// one.
  [[nodiscard]] const Node* composite_of(const Node& step);
  [[nodiscard]] const std::map<std::string, Workflow>& all_read() const { return m_read; }

private:
  void check_callee(const Node& job, Diagnostics& diagnostics);

  const Repository& m_repository;
  Diagnostics& m_refusals;
  std::map<std::string, Workflow> m_read;
  Strings m_reading;  ///< The files whose calls are being followed.
  std::map<std::string, Node> m_actions;
  StringMap m_scripts;
};

}  // namespace ci_driver::importer
