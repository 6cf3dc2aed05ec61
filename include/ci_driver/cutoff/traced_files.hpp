#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "ci_driver/cutoff/cell_inputs.hpp"
#include "ci_driver/cutoff/python_outline.hpp"
#include "ci_driver/cutoff/traces.hpp"
#include "ci_driver/results/test_ledger.hpp"

namespace ci_driver::cutoff {

/// Turns what tests were seen to use into inputs, and tells whether those have changed since. It
/// remembers its answers, so it is not safe to share between threads.
class TracedFiles {
public:
  /// `inputs` must outlive it.
  TracedFiles(const CellInputs& inputs, Strings traced, Strings covered);

  [[nodiscard]] const Strings& traced() const { return m_traced; }
  [[nodiscard]] const Strings& covered() const { return m_covered; }

  /// What counts for every test of the run that left `traces`.
  [[nodiscard]] results::TestInputs shared_inputs(const Traces& traces);
  /// One for each file, since tests that differ in one file often agree in the others.
  [[nodiscard]] std::vector<results::TestInputs> inputs_of(const Trace& trace);
  /// The names of the entries whose digests are no longer the same.
  [[nodiscard]] const Strings& changes_in(const results::TestInputs& inputs);
  /// A digest of the test modules' parts that decide which tests they have.
  [[nodiscard]] std::string digest_of_test_modules();

private:
  using PartsByFile = std::map<std::string, std::set<std::string>>;

  /// A file's outline, with the words that each of its parts has.
  struct Source {
    PythonOutline outline;
    std::map<std::string, std::set<std::string>, std::less<>> words;  ///< By part.
  };

  [[nodiscard]] PartsByFile parts_used(const Trace& trace);
  void add_parts(const std::string& path, const std::set<std::string>& parts, StringMap& entries);
  [[nodiscard]] std::string digest_of_part(const std::string& path, std::string_view part);
  [[nodiscard]] std::string digest_of_import_effects();
  [[nodiscard]] const Source* source_of(const std::string& path);
  [[nodiscard]] const PythonOutline* outline_of(const std::string& path);
  [[nodiscard]] std::string with_bindings(const std::string& digest, const Source& source,
                                          std::string_view part);

  const CellInputs& m_inputs;
  Strings m_traced;
  Strings m_covered;
  std::string m_all_files;  ///< A digest of those.
  std::string m_paths;      ///< A digest of the traced paths that are no test modules.
  std::map<std::string, std::optional<Source>> m_sources;
  std::optional<StringMap> m_definers;  ///< By a function's name: the traced files that define it.
  StringMap m_digests;                  ///< By the entry's name.
  std::unordered_map<std::string, Strings> m_changes;  ///< By the inputs' digest.
  std::unordered_map<std::string, results::TestInputs> m_made;
};

/// Spells the name of a traced entry for people: `ops.py: add`.
[[nodiscard]] std::string describe_traced(std::string_view name);

}  // namespace ci_driver::cutoff
