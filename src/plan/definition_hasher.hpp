#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/hash.hpp"
#include "ci_driver/core/listing.hpp"
#include "ci_driver/matrix/resolve.hpp"

namespace ci_driver::plan {

/// What a cell's definition is made of. Keys are spelled as in the matrix: `stages.build.run`.
struct DefinitionListings {
  Listing keys;
  Listing order;  ///< For each list whose items have keys of their own: the items' names.
  Listing packages;
};

/// A cell to hash, and where to tell what went into the hash.
struct DefinitionRequest {
  const matrix::Matrix& matrix;
  const matrix::Cell& cell;
  const StringMap& resolved_wheels;
  DefinitionListings* listings = nullptr;
  Strings* lines = nullptr;  ///< Gets each value, as `name: value`.
  bool omits_select = false;
};

/// Hashes the pieces that cache keys and job fingerprints share. Any change to the bytes that it
/// hashes changes every key, and a new key for a cache costs hours.
///
/// Each value is also listed, under the key that was last given to `key` or `stage_key`.
class DefinitionHasher {
public:
  /// Whether an action counts with its commit, or by its name alone.
  enum class ActionPins { count, ignored };

  DefinitionHasher(const DefinitionRequest& request, const matrix::EvalContext& eval_context,
                   ActionPins action_pins);

  /// With no `path`, the following values are not listed.
  DefinitionHasher& key(std::initializer_list<std::string_view> path);
  DefinitionHasher& stage_key(std::string_view name, std::string_view subkey = {});
  DefinitionHasher& add(std::string_view name, std::string_view value);
  /// Lists a value without hashing it, for where one hashed value covers several keys.
  DefinitionHasher& list(std::string_view value);

  void add_all(std::string_view name, const Strings& values);
  void add_duration(std::string_view name, const std::optional<Duration>& duration);
  void add_node(std::string_view name, const yaml::Node& node);
  void add_action_steps(std::string_view name, const matrix::ActionSteps& steps);
  void add_unknowns(const std::vector<matrix::Unknown>& unknowns);

  // These choose their own keys.
  void add_version_and_arch(std::string_view version);
  void add_checkout();
  /// Adds nothing if there are none. A pass that left these files out must not outlive the list.
  void add_not_inputs();
  /// Adds the container, the setup steps and the variables, and returns the stages that may run.
  [[nodiscard]] std::vector<matrix::ResolvedStep> add_surroundings();
  /// Starts a stage: `stage_key` then gives keys below it.
  void begin_stage(const matrix::ResolvedStep& step);
  void add_condition(const matrix::ResolvedStep& step);
  void add_command(const matrix::ResolvedCommand& command);
  void add_wheels_and_assets();

  [[nodiscard]] Hasher finish() &&;

private:
  void add_wheels(const matrix::Wheels& wheels);
  void add_referenced(const std::optional<expr::Expression>& expression);
  void list_order(std::string_view list, std::string_view item) const;

  DefinitionRequest m_request;
  expr::Context m_context;
  ActionPins m_action_pins;
  Hasher m_hasher;

  // These are used only for listing.
  std::string m_key;
  std::string m_values;  ///< Of `m_key`, so far.
  std::string m_stage;
  std::set<std::string> m_stages;
};

/// The name in a requirement such as `numpy>=2`. Empty for a path or a URL.
[[nodiscard]] std::string package_name(std::string_view requirement);

/// Each gives a hasher that has been fed the cell's definition.
[[nodiscard]] Hasher hash_cache_definition(const DefinitionRequest& request);
[[nodiscard]] Hasher hash_job_definition(const DefinitionRequest& request,
                                         const matrix::EvalContext& eval_context);

}  // namespace ci_driver::plan
