#pragma once

#include <functional>
#include <optional>

#include "cell_paths.hpp"
#include "ci_driver/inputs/input_fetcher.hpp"
#include "job_timer.hpp"

namespace ci_driver::run {

/// Decides where each of a cell's needs comes from: this run, an earlier one, a store, or a new
/// build. It keeps them in the workspace while it lives. It throws a UserError for what is the
/// change's doing, or else an InfraError.
class CellInputs {
public:
  /// Runs a need that was not scheduled, because its stored copy has gone. True if it passed.
  using RunNeed = std::function<bool(std::size_t cell)>;

  CellInputs(const Run& run, const CellRef& cell, const CellPaths& paths, const Collaborators& with,
             inputs::SharedInputs& shared, JobTimer& timer, results::Result& result);

  /// Puts the caches, the needed outputs and the file assets in place. A need is left as it lies if
  /// it still has the content that `in_place` gives for it.
  void fetch(const RunNeed& run_need, StringMap in_place = {});
  /// Gives the cell its own, pristine copy of each checkout that it needs.
  void check_out(const CellPaths& paths);
  /// Keeps the needs in place, but what is written among their files from now on is the user's.
  void hand_over() { m_fetcher.hand_over(); }
  /// Whether all is fetched, and nothing was left as it lay.
  [[nodiscard]] bool is_fresh() const { return m_is_fresh; }
  /// For each need that is in place: the cache's key, or the digest of the outputs.
  [[nodiscard]] const StringMap& contents() const { return m_contents; }
  /// How each cell ended that it follows, and that cell's values.
  [[nodiscard]] const std::map<std::size_t, matrix::Ended>& endings() const { return m_endings; }
  /// What the builds of its caches opened, where that has extended their keys.
  [[nodiscard]] const LearntInputs& opened_by_caches() const { return m_opened_by_caches; }
  [[nodiscard]] std::vector<const inputs::Placement*> placements() const {
    return m_fetcher.placements();
  }

private:
  void find_endings();
  /// Empty for a cache that has no key, and for outputs that were not packed.
  [[nodiscard]] std::string content_of(const CellRef& need,
                                       const std::string& outputs_digest) const;
  void note_opened_by(const std::string& cache);
  inputs::Delivery take_or_make(const CellRef& need, const RunNeed& run_need);
  // These give nothing if the need's products are nowhere to be had.
  std::optional<inputs::Delivery> take(const CellRef& need, bool ran_here);
  std::optional<inputs::Delivery> keep(const CellRef& need, bool ran_here);
  std::optional<inputs::Delivery> take_cache(const CellRef& need, bool ran_here);
  std::optional<inputs::Delivery> take_outputs(const CellRef& need, bool ran_here);
  [[nodiscard]] std::optional<results::ResultFolder> find_pass(const CellRef& need,
                                                               bool ran_here) const;

  const Run& m_run;
  CellRef m_cell;
  fs::path m_downloads;  ///< Holds a reused need's pass until its outputs are unpacked.
  const Collaborators& m_with;
  inputs::SharedInputs& m_shared;
  JobTimer& m_timer;
  results::Result& m_result;
  inputs::InputFetcher m_fetcher;
  StringMap m_in_place;
  StringMap m_contents;
  std::map<std::size_t, matrix::Ended> m_endings;
  LearntInputs m_opened_by_caches;
  bool m_is_fresh = false;
};

/// The cache that a cell builds, if it has a key. Outside a repository it has none.
[[nodiscard]] std::optional<inputs::Cache> cache_of(const CellRef& cell, const plan::Plan& plan,
                                                    const Settings& settings);

/// Notes in `result`, and tells the observer, that the input `name` has come out of a store.
void note_restored(const CellRef& cell, const std::string& name,
                   const store::RestoredTree& restored, Duration took, results::Result& result,
                   RunObserver& observer);

}  // namespace ci_driver::run
