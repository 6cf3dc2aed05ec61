#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/areas/evidence.hpp"
#include "ci_driver/plan/input_sets.hpp"
#include "regions.hpp"

namespace ci_driver::areas {

/// Who reads what under the matrix as it is today. Jobs are positions in the evidence.
class Present {
public:
  Present(const matrix::Matrix& matrix, plan::InputSets& input_sets,
          const std::vector<Evidence>& evidence);

  /// The job on its first platform.
  [[nodiscard]] const matrix::Job& definition(std::size_t job) const;
  /// Whether it has `areas` on any of its platforms.
  [[nodiscard]] bool has_areas(std::size_t job) const;
  /// The jobs that need a cache, directly or through other caches.
  [[nodiscard]] JobSet users_of(std::size_t cache) const;
  /// The price of one run of each job.
  [[nodiscard]] std::vector<double> costs() const;

  /// Whether every cell of the job reads the file.
  [[nodiscard]] bool reads(std::size_t job, std::string_view file);
  /// Whether some cell of it may read the file, or a file in the folder, even one yet to be added.
  [[nodiscard]] bool may_read(std::size_t job, std::string_view path, bool is_folder);
  /// Whether the region may have a file, now or later, that counts for all jobs as none claims it.
  [[nodiscard]] bool may_be_unclaimed(const Region& region);
  [[nodiscard]] bool is_ignored(std::string_view path, bool is_folder);

  struct Uses {
    JobSet named_by;         ///< Those that read it whatever their areas are.
    bool is_needed = false;  ///< By the matrix itself, a rule, a cache or a definition.
  };
  [[nodiscard]] Uses uses_of(std::string_view file, bool is_submodule);

private:
  /// The positions in `m_matcher` of the lists that have some of a path's files, and all of them.
  PathMatcher::Below lists_at(std::string_view path, bool is_folder);
  [[nodiscard]] bool settles(const PathMatcher::Lists& lists) const;

  const matrix::Matrix& m_matrix;
  plan::InputSets& m_input_sets;
  std::vector<std::vector<std::size_t>> m_cells;  ///< By job.
  std::vector<JobSet> m_named_by;                 ///< By file group.
  Strings m_claiming;                             ///< The areas that some job lists.
  PathMatcher m_matcher;                          ///< Each area, and then `ignore`.
};

}  // namespace ci_driver::areas
