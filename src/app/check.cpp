#include "ci_driver/app/check.hpp"

#include "ci_driver/facts/gather.hpp"
#include "ci_driver/matrix/load.hpp"

namespace ci_driver::app {
namespace {

void warn_of_caches_over_sources(const matrix::Matrix& matrix, const fs::path& workspace,
                                 Diagnostics& diagnostics) {
  Strings seen;
  for (const auto& job : matrix.jobs) {
    if (!job->is_cache() || has(seen, job->cache().path.value)) {
      continue;
    }
    const auto& [path, span] = job->cache().path;
    seen.push_back(path);
    if (const auto files = facts::committed_files(workspace, {Pattern::exact(path, true)});
        !files.empty()) {
      diagnostics.warning(
          span, fmt::format("{} is committed, and this cache would replace it", *files.begin()),
          "give the cache a folder of its own");
    }
  }
}

}  // namespace

std::optional<matrix::Matrix> check_matrix(const fs::path& workspace, const std::string& name,
                                           const std::string& bytes, Diagnostics& diagnostics) {
  auto matrix = matrix::check(name, bytes, facts::list_files(workspace), diagnostics);
  if (matrix) {
    warn_of_caches_over_sources(*matrix, workspace, diagnostics);
  }
  return matrix;
}

}  // namespace ci_driver::app
