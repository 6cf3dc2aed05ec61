#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/matrix/matrix.hpp"
#include "ci_driver/matrix/secret_uses.hpp"

namespace ci_driver::generate {

using yaml::Node;

/// A job on a platform, which is one job of the main workflow.
struct Caller {
  const matrix::Job* job;
  /// Its direct and indirect needs. It must wait for all of them, because a job that is skipped
  /// after a failure looks the same as one that the plan skipped.
  std::vector<const matrix::Job*> needs;
  Strings caches;                               ///< Those that its cells restore.
  std::vector<const matrix::Job*> givers = {};  ///< Its direct needs that have outputs.
  bool gives_outputs = false;
  bool gives_to_refined = false;  ///< Whether a caller that is refined takes its outputs.
  bool reuses_tests = false;
  std::vector<const matrix::Job*> followed = {};  ///< As in `matrix::Cell`.
  std::vector<const matrix::Job*> awaited = {};
  /// The jobs whose results tell why a handler that it starts after was skipped.
  std::vector<const matrix::Job*> consulted = {};
  /// Whether neither it nor any of its needs has `waits-for` or `if-needs`.
  bool is_plain = true;
  bool may_be_excused = false;   ///< Whether a cell of it has `allow-failure`.
  bool has_follower = false;     ///< Whether a caller that is not plain starts after it.
  bool gives_if_failed = false;  ///< Whether a caller with `if-needs` takes its outputs.
  std::set<std::string> values_for_calls = {};        ///< As in `matrix::Cell`.
  std::vector<matrix::NeedRead> needs_in_steps = {};  ///< Likewise.
  bool gives_result_to_call = false;
  /// Whether its workflow needs the output `ran`. GitHub sees a cell that ends as skipped as a
  /// success.
  bool tells_whether_it_ran = false;

  [[nodiscard]] bool takes_outputs() const { return !givers.empty(); }
  /// Whether early cutoff may leave out some of its cells, so that a refine job goes before it.
  [[nodiscard]] bool is_refined() const {
    return job->is_ever_reused() && needs_in_steps.empty() && job->needs_passes() &&
           (takes_outputs() || reuses_tests);
  }
  /// Whether it may be skipped either for want of a failure, or because it is held back.
  [[nodiscard]] bool is_waiting_handler() const {
    return job->handles_failure() && !awaited.empty();
  }
  /// Whether its workflow needs the output `failed`. GitHub sees an allowed failure as a success.
  [[nodiscard]] bool tells_of_allowed_failure() const {
    return may_be_excused && (has_follower || gives_result_to_call) && !job->is_workflow_call();
  }
};

/// The matrix's callers, each after those that it needs.
[[nodiscard]] std::vector<Caller> callers_of(const matrix::Matrix& matrix);

/// The secrets' names as a workflow may declare them: in capitals, each once, and not the token.
[[nodiscard]] Strings declarable_secrets(const std::vector<matrix::SecretUse>& uses);
/// The secrets that a caller passes to its platform's workflow: its job's, and those that its
/// Actions steps mention.
[[nodiscard]] Strings secrets_of(const matrix::Job& job);

/// Where a passed-through value finds our contexts at run time.
struct Binding {
  const matrix::Platform& platform;
  std::string cell;         ///< An expression for the cell's entry in the plan job's output.
  std::string tier = cell;  ///< One for the object that has `tier`.
  /// Gives GitHub's spelling of a reference to `needs`, if that differs.
  std::function<std::optional<std::string>(const expr::Reference&)> need = {};
  std::string guard = {};  ///< For steps that only some cells run: the condition that says which.
};

/// What GitHub must evaluate for a reference to a job in the `with` of `call`. Nothing if the
/// reference can stay as it is.
[[nodiscard]] std::optional<std::string> translate_need(const std::vector<Caller>& callers,
                                                        const Caller& call,
                                                        const expr::Reference& reference);

/// The input in which a caller hands its `needs_in_steps` to its platform's workflow.
[[nodiscard]] std::string needed_input(const std::vector<Caller>& callers, const Caller& reader);
/// What that workflow must evaluate for a reference in the reader's steps. Nothing if the reference
/// can stay as it is.
[[nodiscard]] std::optional<std::string> translate_need_in_steps(const Caller& reader,
                                                                 const expr::Reference& reference);

/// `node` with our contexts replaced by what GitHub can evaluate.
[[nodiscard]] Node translate(Node node, const Binding& binding);
/// Likewise for steps. With a guard, each runs only where that condition holds too.
[[nodiscard]] std::vector<Node> translate_steps(const matrix::ActionSteps& steps,
                                                const Binding& binding);

/// Replaces the skeleton's `- insert: NAME` step.
void insert_steps(Node& job, std::string_view name, const std::vector<Node>& steps);
/// The skeleton's step with this `name`.
[[nodiscard]] Node& step_named(Node& job, std::string_view name);
/// Sets the runner of a job that plans or reports, and adds the steps that install ci-driver.
void fill_hosted_job(Node& job, const matrix::Matrix& matrix, bool is_first_job);
/// Gives a step the keys of the matrix's store, if that takes any.
void add_store_keys(Node& step, const matrix::Matrix& matrix);
/// The secrets that hold those keys.
[[nodiscard]] Strings store_secrets(const matrix::Matrix& matrix);

/// The steps that put ci-driver on the PATH. Only a run's first job ever builds it.
[[nodiscard]] std::vector<Node> driver_steps(const matrix::Driver& driver, bool is_first_job);
[[nodiscard]] Node expression(const std::string& source);
[[nodiscard]] std::string string_literal(std::string_view text);

/// Adds the matrix's `params` to a workflow's `workflow_dispatch`.
void add_dispatch_inputs(Node& workflow, const matrix::Matrix& matrix);

[[nodiscard]] Node main_workflow(const matrix::Matrix& matrix, const std::vector<Caller>& callers,
                                 const std::string& source);
[[nodiscard]] Node report_workflow(const matrix::Matrix& matrix, const std::string& source);
[[nodiscard]] Node platform_workflow(const matrix::Matrix& matrix, const matrix::Platform& platform,
                                     const std::vector<Caller>& callers);

}  // namespace ci_driver::generate
