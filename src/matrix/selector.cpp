#include "ci_driver/matrix/selector.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/suggest.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::matrix {
namespace {

bool matches_any(std::string_view pattern, const LocatedStrings& names) {
  return std::ranges::any_of(
      names, [&](const LocatedString& name) { return matches_wildcard(pattern, name.value); });
}

bool names_job(std::string_view name, const Job& job) {
  const auto tier = k_tiers.parse(name);
  return name == "all" || matches_wildcard(name, job.name) || matches_any(name, job.tags) ||
         (tier && has(job.when, *tier));
}

/// Whether the selector starts with the job's own name, or one of its tags.
bool spells_out(std::string_view selector, const Job& job) {
  const std::string_view name = selector.substr(0, selector.find_first_of("@/"));
  return name == job.name || has(values_of(job.tags), name);
}

bool has_axis_value(std::string_view wanted, const Cell& cell) {
  return std::ranges::any_of(cell.values,
                             [&](const auto& value) {
                               return matches_wildcard(
                                   wanted, value.first + "=" + interpolate(value.second));
                             }) ||
         (cell.shards() > 1 && matches_wildcard(wanted, "shard=" + std::to_string(cell.shard)));
}

}  // namespace

int closeness(std::string_view place, const Platform& platform) {
  if (platform.name.empty()) {
    return 0;
  }
  if (place == platform.name) {
    return 4;
  }
  if (matches_wildcard(place, platform.name) || matches_any(place, platform.tags)) {
    return 3;
  }
  if (place == "gpu") {
    return platform.gpu ? 2 : 0;
  }
  return place == "all" ? 1 : 0;
}

bool selects(std::string_view selector, const Cell& cell, TagJobs tag_jobs) {
  if (tag_jobs == TagJobs::if_named && cell.job->is_only_for_git_tags() &&
      !spells_out(selector, *cell.job)) {
    return false;
  }
  const bool is_one_name = selector.find_first_of("@/") == std::string_view::npos;
  if (is_one_name) {
    return names_job(selector, *cell.job) || closeness(selector, cell.platform()) > 0;
  }
  if (matches_wildcard(selector, cell.id)) {
    return true;
  }
  const auto parts = split(selector, '/');
  const std::size_t at = parts[0].find('@');
  return names_job(parts[0].substr(0, at), *cell.job) &&
         (at == std::string_view::npos ||
          closeness(parts[0].substr(at + 1), cell.platform()) > 0) &&
         std::all_of(parts.begin() + 1, parts.end(),
                     [&](std::string_view part) { return has_axis_value(part, cell); });
}

bool is_among(const Cell& cell, const Strings& selectors) {
  return selectors.empty() || std::ranges::any_of(selectors, [&](const std::string& selector) {
           return selects(selector, cell);
         });
}

std::vector<std::size_t> select(const Matrix& matrix, std::string_view selector, TagJobs tag_jobs) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < matrix.cells.size(); ++i) {
    if (selects(selector, matrix.cells[i], tag_jobs)) {
      chosen.push_back(i);
    }
  }
  return chosen;
}

std::vector<std::size_t> cells_named(const Matrix& matrix, std::string_view selector) {
  if (const Cell* cell = matrix.find_cell(selector)) {
    return {static_cast<std::size_t>(cell - matrix.cells.data())};
  }
  std::vector<std::size_t> cells = select(matrix, selector);
  if (cells.empty()) {
    throw UserError("'{}' selects no cell; {}", printable(selector),
                    suggest_selector(matrix, selector));
  }
  return cells;
}

std::size_t only_cell(const Matrix& matrix, const std::vector<std::size_t>& cells,
                      std::string_view selector, std::string_view command) {
  if (cells.size() > 1) {
    Strings ids;
    std::ranges::transform(cells, std::back_inserter(ids),
                           [&](std::size_t cell) { return matrix.cells[cell].id; });
    throw UserError("'{}' selects {} cells, and `{}` takes one: {}", printable(selector),
                    cells.size(), command, join_some(ids, 8));
  }
  return cells.front();
}

bool is_known_selector(const Matrix& matrix, std::string_view selector) {
  return selector == "gpu" || k_tiers.parse(selector) || has(place_names(matrix), selector) ||
         std::ranges::any_of(matrix.jobs, [&](const auto& job) { return job->name == selector; }) ||
         !select(matrix, selector).empty();
}

Strings selectors_like(const Matrix& matrix, std::string_view selector) {
  Strings choices;
  if (selector.find_first_of("@/") != std::string_view::npos) {
    for (const Cell& cell : matrix.cells) {
      add_unique(choices, has(selector, '/') ? cell.id : cell.job->id());
    }
    return choices;
  }
  for (const auto& job : matrix.jobs) {
    add_unique(choices, job->name);
    for (const LocatedString& tag : job->tags) {
      add_unique(choices, tag.value);
    }
  }
  for (const Strings& more : {place_names(matrix), k_tiers.all(), Strings{"gpu", "all"}}) {
    for (const std::string& name : more) {
      add_unique(choices, name);
    }
  }
  return choices;
}

std::string suggest_selector(const Matrix& matrix, std::string_view selector) {
  return suggest(selector, selectors_like(matrix, selector));
}

Strings place_names(const Matrix& matrix) {
  Strings names;
  for (const auto& platform : matrix.platforms) {
    names.push_back(platform->name);
  }
  for (const auto& platform : matrix.platforms) {
    for (const LocatedString& tag : platform->tags) {
      add_unique(names, tag.value);
    }
  }
  return names;
}

}  // namespace ci_driver::matrix
