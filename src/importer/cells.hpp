#pragma once

#include "combinations.hpp"
#include "jobs.hpp"
#include "platforms.hpp"

namespace ci_driver::importer {

/// A job's `runs-on`, `container` and `strategy`, as platforms and axes.
class Cells {
public:
  /// Turns the job's tests of its runner's labels into tests of its platform. `repository` is
  /// `OWNER/NAME`, or empty. Throws an Inexact.
  Cells(Job& job, const Jobs& jobs, const std::string& repository, Platforms& platforms);

  [[nodiscard]] const std::vector<Combination>& combinations() const { return m_combinations; }
  [[nodiscard]] const Node& matrices() const { return m_matrices; }  ///< By platform.
  [[nodiscard]] bool has_container() const { return m_has_container; }
  [[nodiscard]] const Strings& notes() const { return m_notes; }

  /// How the new matrix spells a reference into GitHub's `matrix`.
  [[nodiscard]] Term reference(const Term& term) const;
  /// Whether a shell takes the value of `term` as one word in each cell, without quotes.
  [[nodiscard]] bool is_always_word(const Term& term) const;
  /// Adds `platforms` and `matrix` to the new job.
  void write(Node& job) const;

private:
  [[nodiscard]] Node known(const Node& node, const Combination& combination, const Jobs& jobs,
                           const std::string& repository);
  [[nodiscard]] std::optional<Term> as_test_of_platform(const Term& term, const Strings& keys,
                                                        const Strings& homes) const;
  void take_runner_keys(Job& job, const Strings& homes, Platforms& platforms);
  void add_notes(const Job& job, const Platforms& platforms);

  std::vector<Combination> m_combinations;
  Node m_matrices;
  Strings m_runner_keys;  ///< Those whose value follows from the platform, and so are no axes.
  bool m_has_container = false;
  Strings m_notes;
};

}  // namespace ci_driver::importer
