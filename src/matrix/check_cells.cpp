#include <map>

#include "ci_driver/base/path_matcher.hpp"
#include "ci_driver/matrix/named_files.hpp"
#include "ci_driver/matrix/step.hpp"
#include "passes.hpp"

namespace ci_driver::matrix {
namespace {

constexpr std::array k_all_tiers{Tier::presubmit, Tier::postsubmit, Tier::nightly};

bool ever_has_work(const Matrix& matrix, const Cell& cell) {
  return std::ranges::any_of(k_all_tiers, [&](Tier tier) {
    return has_work(matrix, cell, {tier, names_of(matrix.areas)}) ||
           has_work(matrix, cell, {tier, {}});
  });
}

void warn_of_unkeyed_files(const Job& cache, const NamedFiles& mentioned, const Strings& files,
                           Diagnostics& diagnostics) {
  PathMatcher key({cache.cache->key.patterns, {Pattern::exact(cache.cache->path.value, true)}});
  for (const std::string& file : files) {
    if (mentioned.paths.contains(file) && !key.any_holds(file)) {
      diagnostics.warning(
          cache.span,
          fmt::format("cache '{}' mentions {}, which is not in its 'key'", cache.name, file),
          "an edit to that file would not rebuild it");
    }
  }
}

}  // namespace

void check_cells(const Matrix& matrix, const Strings& files, Diagnostics& diagnostics) {
  std::map<std::string, bool> works;
  for (const Cell& cell : matrix.cells) {
    try {
      works[cell.job->name] |= ever_has_work(matrix, cell);
      // Finding these evaluates every command, which is a check of its own.
      for (const Tier tier : k_all_tiers) {
        const NamedFiles mentioned = mentioned_files(matrix, cell, tier);
        if (cell.job->cache) {
          warn_of_unkeyed_files(*cell.job, mentioned, files, diagnostics);
        }
      }
    } catch (const Mistake& mistake) {
      works[cell.job->name] = true;
      diagnostics.error(cell.job->span, fmt::format("'{}' cannot be evaluated: {}", cell.job->name,
                                                    mistake.what()));
    }
  }
  for (const Cell& cell : matrix.cells) {
    if (!works[cell.job->name]) {
      diagnostics.warning(cell.job->span,
                          fmt::format("no stage of '{}' ever applies", cell.job->name),
                          "look at each 'if'");
    }
  }
}

}  // namespace ci_driver::matrix
