#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ci_driver/base/strings.hpp"
#include "ci_driver/core/opened_paths.hpp"
#include "ci_driver/results/result.hpp"

namespace ci_driver::results {

/// Where a checkout stands, in a scope that branches share. Any other scope has an empty one.
struct Lineage {
  std::string head = {};
  /// Whether a commit is known to be `head` or an ancestor of it.
  std::function<bool(const std::string& commit)> contains = [](const auto&) { return false; };
};

/// What one run of a cell opened.
struct Sighting {
  OpenedPaths opened = {};
  Strings ran = {};              ///< The names of the stages that ran, sorted.
  Strings skipped = {};          ///< The names of the others, sorted.
  double ended = 0;              ///< Seconds since 1970.
  std::string fingerprint = {};  ///< Of the inputs on which it ran, with those that it opened.
  /// The commits whose runs no longer showed it, and when. It counts in a lineage that has none.
  std::map<std::string, double> forgotten_at = {};

  bool operator==(const Sighting&) const = default;
};

/// What has been learnt of one cell in one tier: all that its sightings opened.
struct LearntEntry {
  std::map<std::string, Sighting> sightings = {};  ///< By a digest of their content.
  /// When each of the sightings that no longer count was replaced. A run can replace only those
  /// that it has read, so a merge keeps all others, whatever the clocks say.
  std::map<std::string, double> replaced = {};

  bool operator==(const LearntEntry&) const = default;
};

/// What one scope has learnt. Copies may be merged in any order.
struct LearntRecord {
  std::map<std::pair<std::string, Tier>, LearntEntry> entries = {};  ///< By cell and tier.
  std::vector<std::uint64_t> includes = {};  ///< The artifacts that a reader of it can do without.

  /// What each cell has opened, in any tier.
  [[nodiscard]] LearntInputs inputs(const Lineage& lineage = {}) const;

  /// Adds what the result opened. Of the paths that it did not open, those in `forgettable` go,
  /// unless they were seen after it started, on the same inputs, or with a stage that it skipped.
  /// Pass null unless the result shows all that its stages open. With a lineage, they go only from
  /// its head onwards. Returns whether it had any news.
  bool add(const Result& result, const OpenedPaths* forgettable, const Lineage& lineage = {});
  /// Drops every sighting, also from the copies that this one is merged with.
  void forget_all();
  void merge(const LearntRecord& other);
  /// Bounds the number of sightings and of replaced ones. It loses no path, but a merge with a much
  /// older copy may bring back a forgotten one.
  void prune();

  bool operator==(const LearntRecord&) const = default;
};

/// The file that holds a record, and the size beyond which a reader refuses it.
inline constexpr std::string_view k_learnt_file = "learnt.json";
inline constexpr std::size_t k_largest_learnt_record = 64 * k_mebibyte;

[[nodiscard]] std::string to_json(const LearntRecord& record);
/// Throws a UserError if it is damaged, or a later version's.
[[nodiscard]] LearntRecord learnt_record_from_json(std::string_view bytes);

}  // namespace ci_driver::results
