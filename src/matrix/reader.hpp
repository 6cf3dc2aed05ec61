#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "ci_driver/base/suggest.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::matrix {

using yaml::Node;

/// Turns YAML values into typed ones. A `read` that finds an error reports it and returns false.
class Reader {
public:
  explicit Reader(Diagnostics& diagnostics) : diagnostics(diagnostics) {}

  bool read(const Node& node, std::string& text);
  bool read(const Node& node, LocatedString& word);
  bool read(const Node& node, LocatedTemplate& text);
  bool read(const Node& node, bool& flag);
  bool read(const Node& node, std::size_t& count);
  bool read(const Node& node, double& number);
  bool read(const Node& node, Duration& duration);
  bool read(const Node& node, Tier& tier) { return choose(node, "tier", k_tiers, tier); }
  bool read(const Node& node, ExclusionCause& kind) {
    return choose(node, "exclusion", k_exclusion_causes, kind);
  }
  bool read(const Node& node, PathList& paths);
  /// Text, or a boolean.
  bool read(const Node& node, expr::Value& value);
  bool read(const Node& node, Argument& argument);
  bool read(const Node& node, Metric& metric);
  bool read(const Node& node, Stage& stage);

  template <typename T>
  bool read(const Node& node, std::optional<T>& value) {
    return read(node, value.emplace());
  }

  /// One value may stand for a list of one.
  template <typename T>
  bool read(const Node& node, std::vector<T>& list) {
    list.clear();
    for (const Node& item : items(node)) {
      if (T value{}; read(item, value)) {
        list.push_back(std::move(value));
      }
    }
    return list.size() == items(node).size();
  }

  template <typename T>
  bool read(const Node& node, std::vector<Named<T>>& map) {
    map.clear();
    bool good = true;
    for (const yaml::Entry& entry : entries(node)) {
      good &= read(entry.value, map.emplace_back(Named<T>{entry.name, entry.name_span, {}}).value);
    }
    return good;
  }

  template <typename Enum, std::size_t Count>
  bool choose(const Node& node, std::string_view what, const Names<Enum, Count>& names,
              Enum& value) {
    const auto chosen = one_of(node, what, names.all());
    value = chosen ? *names.parse(*chosen) : value;
    return chosen.has_value();
  }
  std::optional<std::string> one_of(const Node& node, std::string_view what,
                                    const Strings& choices);

  /// Adds to `env`, since overrides merge.
  void merge_env(const Node& node, Env& env);
  void read_condition(const Node& node, std::optional<LocatedTemplate>& condition);
  void read_count(const Node& node, std::size_t least, std::size_t most, std::size_t& count);
  void read_runs_on(const Node& node, Node& runs_on);
  void read_action_steps(const Node& node, ActionSteps& steps);

  [[nodiscard]] static std::span<const Node> items(const Node& node);
  /// A map's entries; an empty value counts as an empty map.
  const std::vector<yaml::Entry>& entries(const Node& node);

  bool wrong_type(const Node& node, std::string_view wanted, std::string hint = {});
  void check_name(const std::string& name, const Span& span);
  void check_variable_name(const std::string& name, const Span& span);

  Diagnostics& diagnostics;
};

/// Reads a map whose keys are fixed. The keys asked for are the valid ones: `finish` reports the
/// rest.
class Fields {
public:
  /// `what` names the map in messages: "job 'test'". `owner` is where a missing key is reported.
  Fields(Reader& reader, const Node& node, std::string what, Span owner);

  [[nodiscard]] const Node* take(std::string_view key);
  [[nodiscard]] const Node* require(std::string_view key);

  template <typename T>
  void read(std::string_view key, T& value) {
    if (const Node* node = take(key)) {
      m_reader.read(*node, value);
    }
  }

  template <typename T>
  void require(std::string_view key, T& value) {
    if (const Node* node = require(key)) {
      m_reader.read(*node, value);
    }
  }

  /// Calls one of the Reader's own functions on the value, if there is one.
  template <typename T>
  void read(std::string_view key, T& value, void (Reader::*read_value)(const Node&, T&)) {
    if (const Node* node = take(key)) {
      (m_reader.*read_value)(*node, value);
    }
  }

  /// Reports that `key`, if it is there, has no meaning here.
  void forbid(std::string_view key, std::string_view why);
  /// Whether a key was misspelt, in which case "it is missing" would only repeat that.
  [[nodiscard]] bool has_typo_of(std::string_view key) const;
  void finish();

private:
  Reader& m_reader;
  const Node& m_node;
  std::string m_what;
  Span m_owner;
  Strings m_valid;
  Strings m_missing;
};

/// Why `path` does not name something inside the workspace, if it does not.
[[nodiscard]] std::optional<std::string> why_not_inside(const std::string& path);

// The parts of the file that have a source file of their own.
[[nodiscard]] Platform read_platform(Reader& reader, const yaml::Entry& entry);
[[nodiscard]] Recipe read_recipe(Reader& reader, std::string name, const Span& span,
                                 const Node& node);
[[nodiscard]] std::vector<Param> read_params(Reader& reader, const Node& node);
[[nodiscard]] std::vector<Schedule> read_schedules(Reader& reader, const Node& node);
/// Refuses the patterns with which GitHub would start no run for any tag.
void read_git_tags(Reader& reader, const Node& node, Strings& patterns);
void read_axes(Reader& reader, const Node& node, StageJob& job);
/// Reads one of the keys of `CellSettings`, or keeps it for `evaluate_settings`.
void read_cell_setting(Reader& reader, Fields& fields, std::string_view key, Job& job);
[[nodiscard]] CellSettings evaluate_settings(const Cell& cell, Diagnostics& diagnostics);
[[nodiscard]] Wheels read_wheels(Reader& reader, const yaml::Entry& entry);
[[nodiscard]] Asset read_asset(Reader& reader, const yaml::Entry& entry);
[[nodiscard]] Folder read_folder(Reader& reader, const yaml::Entry& entry);
/// The platforms of `matrix` must be read already.
[[nodiscard]] QuarantineEntry read_quarantine_entry(Reader& reader, const Node& node,
                                                    const Matrix& matrix);
/// These add a Job for each platform to `matrix`, whose platforms must be read already.
void read_job(Reader& reader, const yaml::Entry& entry, Matrix& matrix);
void read_cache(Reader& reader, const yaml::Entry& entry, Matrix& matrix);

}  // namespace ci_driver::matrix
