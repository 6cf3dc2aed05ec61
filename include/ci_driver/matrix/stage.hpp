#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/base/diagnostics.hpp"
#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/names.hpp"
#include "ci_driver/core/expectations.hpp"
#include "ci_driver/expr/template.hpp"
#include "ci_driver/matrix/reads.hpp"

namespace ci_driver::matrix {

using LocatedString = Located<std::string>;
using LocatedStrings = std::vector<LocatedString>;
/// Text that may have expressions in it.
using LocatedTemplate = Located<expr::Template>;
using LocatedTemplates = std::vector<LocatedTemplate>;

template <typename T>
struct Named {
  std::string name;
  Span span;  ///< Of the name.
  T value;
};

/// Later entries replace earlier ones of the same name.
using Env = std::vector<Named<LocatedTemplate>>;

/// A recipe input's default, or what a stage passes for it.
struct Argument {
  enum class Shape { none, text, boolean, list };

  Shape shape = Shape::none;
  LocatedTemplates items;  ///< One, unless it is a list.
  Span span;
};

/// A number that a stage yields, and its limits.
struct Metric {
  enum class From { time, size, output, benchmark };
  /// By platform or tag; under an empty name, for every platform.
  using Limit = std::vector<Named<LocatedTemplate>>;

  From from = From::time;
  std::optional<LocatedTemplate> file;
  std::optional<LocatedTemplate> regex;
  std::optional<LocatedTemplate> benchmark;
  std::string field;
  std::string unit;
  Limit min;
  Limit max;
  Better better = Better::unknown;
  Limit max_regression;
};

inline constexpr Names<Metric::From, 4> k_metric_sources{{"time", "size", "output", "benchmark"}};

/// A stage's limits. Those of a stage that calls a recipe replace those of the recipe's stages.
struct Limits {
  std::optional<Duration> timeout;
  std::optional<Duration> idle_timeout;
  std::optional<std::size_t> retries;
  std::optional<std::size_t> min_tests;
  std::optional<bool> allow_failure;
};

/// A stage's `reuse-tests`.
struct ReuseTests {
  Span span;
  LocatedTemplates covers;
  std::optional<LocatedTemplate> keys;
  LocatedTemplates traces;
  LocatedTemplates select;
  bool select_is_list = false;  ///< Each entry is then one word.
};

struct Stage {
  Span span;
  std::optional<LocatedTemplate> name;
  std::optional<LocatedString> id;
  std::optional<LocatedTemplate> run;
  std::optional<LocatedString> recipe;
  std::vector<Named<Argument>> with;
  std::optional<LocatedTemplate> condition;
  /// One nameless list, or named lists to take every combination of.
  std::vector<Named<LocatedTemplates>> each;
  Env env;
  std::optional<LocatedTemplate> dir;
  std::optional<std::string> shell;
  Limits limits;
  LocatedTemplates junit;
  LocatedTemplates coverage;
  std::vector<Named<Metric>> metrics;
  std::optional<ReuseTests> reuse_tests;
  bool prepares = false;  ///< It only sets up for later stages.
};

/// The texts that are evaluated for each item: all but its `name`, `if` and `each`.
[[nodiscard]] std::vector<const LocatedTemplate*> texts_of(const Stage& stage);
/// What all of its own texts read, but not its recipe's.
[[nodiscard]] Reads reads_of(const Stage& stage);

struct Recipe {
  std::string name;
  Span span;
  std::vector<Named<Argument>> inputs;
  std::vector<Stage> stages;
  /// The inputs that name a file with a commit id in it.
  Strings commit_files = {};
  bool is_built_in = false;
};

}  // namespace ci_driver::matrix
