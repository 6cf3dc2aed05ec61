#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ci_driver/core/differences.hpp"
#include "ci_driver/cutoff/keys_file.hpp"
#include "ci_driver/cutoff/traced_files.hpp"
#include "ci_driver/matrix/step.hpp"

namespace ci_driver::cutoff {

/// Names the folder in which a command wants the test runners' plug-ins.
inline constexpr const char* k_plugins_variable = "CI_DRIVER_PLUGINS";

/// How a stage is kept to some of its tests.
enum class Narrowing {
  items,           ///< ci-driver leaves out items of its `each`.
  plugin,          ///< A recipe's plug-in leaves out tests that its tool has collected.
  reporting_tool,  ///< The command is given a list, and writes a report.
  silent_tool,     ///< The command is given a list, and its exit code speaks for them all.
};

/// A stage that has `reuse-tests`, with its cell's inputs divided among its tests.
class KeyedStage {
public:
  /// `inputs` must outlive it. Throws a UserError for an expression that fails.
  KeyedStage(const matrix::Step& step, const expr::Context& context, matrix::TestReuse reuse,
             const CellInputs& inputs);

  [[nodiscard]] const matrix::TestReuse& reuse() const { return m_reuse; }
  [[nodiscard]] Narrowing narrowing() const { return m_narrowing; }
  [[nodiscard]] bool is_given_a_list() const {
    return m_narrowing == Narrowing::reporting_tool || m_narrowing == Narrowing::silent_tool;
  }
  [[nodiscard]] std::size_t min_tests() const { return m_min_tests; }
  /// Whether it runs all its tests or none, since a few cannot show that a limit on them all holds.
  [[nodiscard]] bool is_indivisible() const { return m_is_indivisible; }
  /// What it would measure: "coverage", and the names of metrics that are not an item's own.
  [[nodiscard]] const Strings& measures() const { return m_measures; }

  /// The tests that are known before it runs.
  [[nodiscard]] const KeyLines& listed() const { return m_listed; }
  /// Why its keys file cannot be used, if it cannot.
  [[nodiscard]] const std::optional<std::string>& fault() const { return m_fault; }
  /// A digest of all that the cell reads, with this stage's keys file.
  [[nodiscard]] const std::string& all_inputs() const { return m_all_inputs; }
  /// A digest of the names of the covered files that no test names.
  [[nodiscard]] const std::string& unnamed_paths() const { return m_unnamed_paths; }

  /// What the matrix and the keys file say that a test reads.
  [[nodiscard]] std::vector<results::TestInputs> declared(std::string_view test) const;
  /// The same after a real run, whose notes replace the dry run's.
  [[nodiscard]] std::vector<results::TestInputs> declared(std::string_view test,
                                                          const Trace& real_run) const;
  /// Whether its pass rests on what the test is seen to use.
  [[nodiscard]] bool is_traced(std::string_view test) const;
  [[nodiscard]] TracedFiles& traced_files() { return m_traced_files; }

  /// Whether nothing that the pass rested on has changed.
  [[nodiscard]] bool has_inputs_of(std::string_view test, const results::TestPass& pass);
  [[nodiscard]] Differences differences(std::string_view test, const results::TestPass& pass);

private:
  void describe_command(const matrix::Step& step, const expr::Context& context);
  void read_keys(const std::string& path);
  void add_items(const matrix::Step& step, const expr::Context& context);
  void divide_inputs();
  [[nodiscard]] std::vector<results::TestInputs> inputs_of(const KeyLine& line) const;

  matrix::TestReuse m_reuse;
  const CellInputs& m_inputs;
  TracedFiles m_traced_files;
  Narrowing m_narrowing = Narrowing::items;
  std::size_t m_min_tests = 0;
  bool m_is_indivisible = false;
  Strings m_measures;
  KeyLines m_listed;
  std::optional<std::string> m_fault;
  std::string m_all_inputs;
  std::string m_unnamed_paths;
  results::TestInputs m_common;   ///< What counts for every test.
  results::TestInputs m_covered;  ///< All that `covers` matches.
  results::TestInputs m_unnamed;  ///< Those of them that no test names.
  /// By each path that a test names. Many tests may name one large folder.
  std::map<std::string, results::TestInputs> m_named;
  std::set<std::string> m_absent;  ///< Those of them that are no input.
};

}  // namespace ci_driver::cutoff
