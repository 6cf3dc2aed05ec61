#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/core/fingerprint.hpp"
#include "ci_driver/core/listing.hpp"
#include "ci_driver/matrix/context.hpp"
#include "ci_driver/plan/input_sets.hpp"

namespace ci_driver::plan {

/// One for each cell: the hash of its definition, of what it reads and of what it needs. `digests`
/// has one for each group of `input_sets`. `own`, if given, gets the hashes without the needs.
[[nodiscard]] Strings fingerprints(const matrix::Matrix& matrix,
                                   const matrix::EvalContext& eval_context,
                                   const InputSets& input_sets, const Strings& digests,
                                   const StringMap& resolved_wheels, Strings* own = nullptr);

/// A digest of a job's definition, without what only chooses among its tests.
[[nodiscard]] std::string definition_without_select(const matrix::Matrix& matrix,
                                                    const matrix::Cell& cell,
                                                    const matrix::EvalContext& eval_context,
                                                    const StringMap& resolved_wheels);

/// What was noted of a tree while it was hashed, so that its files can be named later.
struct TreeListings {
  std::vector<Listing> groups = {};  ///< One for each group of `InputSets`.
  StringMap requirements = {};       ///< The bytes of each requirements file that cells name.
};

/// Gives the same fingerprints as `fingerprints`, with their parts. It works only on the cells that
/// it is asked for and on their needs, and on each of those once.
class FingerprintLister {
public:
  /// `matrix` and `input_sets` must outlive it.
  FingerprintLister(const matrix::Matrix& matrix, matrix::EvalContext eval_context,
                    InputSets& input_sets, Strings digests, StringMap resolved_wheels,
                    TreeListings tree);

  [[nodiscard]] const Fingerprint& of(std::size_t cell);
  /// The listings of all the parts so far.
  [[nodiscard]] Blobs& blobs() { return m_blobs; }

private:
  [[nodiscard]] std::string list_files(std::size_t cell);
  void list_requirements(std::size_t cell, Listing& packages);

  const matrix::Matrix& m_matrix;
  matrix::EvalContext m_eval_context;
  InputSets& m_input_sets;
  Strings m_digests;
  StringMap m_resolved_wheels;
  TreeListings m_tree;
  Strings m_saved_groups;  ///< The digest of each group's listing, once it is saved.
  std::vector<std::optional<Fingerprint>> m_fingerprints;
  Blobs m_blobs;
};

/// The values of a cell's definition that its fingerprint covers, each as `name: value`.
[[nodiscard]] Strings explain_definition(const matrix::Matrix& matrix, const matrix::Cell& cell,
                                         const matrix::EvalContext& eval_context,
                                         const StringMap& resolved_wheels);

inline constexpr std::string_view k_cache_key_prefix = "ci-driver-";

/// What a cache with this fingerprint is stored under.
[[nodiscard]] std::string cache_key(std::string_view cache, std::string_view fingerprint);

/// In GitHub's cache, a build that opened more than its planned key covers is saved under this and
/// its new fingerprint. Runs of the same commit find it by the start, and later plans by the end.
[[nodiscard]] std::string extended_key_prefix(std::string_view cache, std::string_view github_key,
                                              std::string_view commit);
/// Whether `github_key` is such a key, of a build that has this fingerprint.
[[nodiscard]] bool is_extended_key(std::string_view github_key, std::string_view cache,
                                   std::string_view fingerprint);

}  // namespace ci_driver::plan
