#include "ci_driver/report/advice.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/path_cover.hpp"
#include "ci_driver/base/path_matcher.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::report {
namespace {

using plan::Declarations;
using FileViews = std::vector<std::string_view>;

/// A plan may come from anywhere, and advice must not decide the gate. So a bad pattern is dropped.
Patterns parse_leniently(const Strings& texts) {
  Patterns patterns;
  for (const std::string& text : texts) {
    try {
      patterns.push_back(Pattern::parse(text));
    } catch (const SyntaxError& error) {
      log::debug("the plan has a bad pattern: {}", printable(error.what()));
    }
  }
  return patterns;
}

bool is_subtracting(std::string_view pattern) {
  return pattern.starts_with('!');
}

/// Tells which of the matrix's lists hold a path, as one job sees them.
class JobLists {
public:
  JobLists(const Declarations& declarations, const Declarations::Job& job)
      : m_job(job), m_matcher(lists_of(declarations, job)) {
    std::size_t list = k_first_area;
    for (const auto& area : declarations.areas) {
      const auto uses = [&](const Declarations::Job& user) {
        return user.areas && has(*user.areas, area.first);
      };
      if (uses(job)) {
        m_own.push_back(list);
      }
      if (std::ranges::any_of(declarations.jobs,
                              [&](const auto& any) { return uses(any.second); })) {
        m_claimed.push_back(list);
      }
      ++list;
    }
  }

  /// `ignore` does not apply to a cache.
  [[nodiscard]] bool ignores(std::string_view file) {
    return !m_job.key && has(holders(file), k_ignore);
  }
  [[nodiscard]] bool exempts(std::string_view file) { return has(holders(file), k_not_inputs); }
  [[nodiscard]] bool is_in_areas(std::string_view file) { return meet(holders(file), m_own); }

  [[nodiscard]] bool declares_file(std::string_view file) {
    const Lists lists = holders(file);
    return declares({lists, lists});
  }
  [[nodiscard]] bool declares_folder(std::string_view folder) {
    return folder != k_root_folder && declares(m_matcher.below(folder));
  }

  /// Whether all of a folder is claimed or ignored. Every job reads the other files, so an area
  /// that took them in would take them from the other jobs.
  [[nodiscard]] bool is_spoken_for(std::string_view folder) {
    const Lists lists = m_matcher.below(folder).all;
    return has(lists, k_ignore) || meet(lists, m_claimed);
  }

private:
  using Lists = PathMatcher::Lists;

  // Positions among the matcher's lists.
  static constexpr std::size_t k_ignore = 0;
  static constexpr std::size_t k_key = 1;
  static constexpr std::size_t k_not_inputs = 2;
  static constexpr std::size_t k_first_area = 3;

  static std::vector<Patterns> lists_of(const Declarations& declarations,
                                        const Declarations::Job& job) {
    std::vector lists{parse_leniently(declarations.ignore),
                      parse_leniently(job.key.value_or(Strings())),
                      parse_leniently(job.not_inputs)};
    for (const auto& [name, patterns] : declarations.areas) {
      lists.push_back(parse_leniently(patterns));
    }
    return lists;
  }

  static bool meet(const Lists& a, const Lists& b) {
    return std::ranges::find_first_of(a, b) != a.end();
  }

  const Lists& holders(std::string_view file) {
    return m_matcher.lists_of(m_matcher.classify(file));
  }

  [[nodiscard]] bool declares(const PathMatcher::Below& lists) const {
    if (has(lists.all, k_not_inputs) || has(lists.all, k_key)) {
      return true;
    }
    return !m_job.key && !has(lists.some, k_ignore) &&
           (!m_job.areas || meet(lists.all, m_own) || !meet(lists.some, m_claimed));
  }

  const Declarations::Job& m_job;
  PathMatcher m_matcher;
  Lists m_own;
  Lists m_claimed;
};

/// How many jobs have the area, on whichever platforms.
std::size_t count_users(const Declarations& declarations, const std::string& area) {
  std::set<std::string> users;
  for (const auto& [id, job] : declarations.jobs) {
    if (job.areas && has(*job.areas, area)) {
      users.insert(CellId::parse(id).job());
    }
  }
  return users.size();
}

/// How many folders `file` shares with the nearest of the patterns.
std::ptrdiff_t nearness(const Strings& patterns, std::string_view file) {
  std::ptrdiff_t most = 0;
  for (const std::string& pattern : patterns) {
    most = std::max(most, std::count(file.begin(), std::ranges::mismatch(file, pattern).in1, '/'));
  }
  return most;
}

/// Adds to the job's area that the fewest other jobs have, since they will run for the files too.
MatrixEdit extend_area(const Declarations& declarations, const Strings& areas,
                       std::string_view first_file, const Strings& patterns) {
  MatrixEdit edit{.kind = MatrixEdit::Kind::area, .patterns = patterns};
  std::optional<std::pair<std::size_t, std::ptrdiff_t>> best;
  for (const std::string& name : areas) {
    const auto area = declarations.areas.find(name);
    if (area == declarations.areas.end()) {
      continue;
    }
    const std::pair rank(count_users(declarations, name), -nearness(area->second, first_file));
    if (!best || rank < *best) {
      best = rank;
      edit.area = name;
      edit.is_in_last_place = std::ranges::any_of(area->second, is_subtracting);
    }
  }
  return edit;
}

/// Whether a pattern names one of the files, or stays in a folder from which `cover` takes many.
bool adds_little(const std::string& pattern, const FileViews& files, const Strings& cover) {
  const auto stays_in_folder_of = [&](const std::string& advised) {
    const std::size_t stars = advised.find("/*");
    return stars != std::string::npos && (pattern + "/").starts_with(advised.substr(0, stars + 1));
  };
  return is_subtracting(pattern) || std::ranges::binary_search(files, std::string_view(pattern)) ||
         has(cover, pattern) || std::ranges::any_of(cover, stays_in_folder_of);
}

/// An area that holds all of the files, and little else.
std::optional<std::string> fitting_area(const Declarations& declarations, const FileViews& files,
                                        const Strings& cover) {
  for (const auto& [name, patterns] : declarations.areas) {
    if (!std::ranges::all_of(patterns, [&](const std::string& pattern) {
          return adds_little(pattern, files, cover);
        })) {
      continue;
    }
    PathMatcher area({parse_leniently(patterns)});
    if (std::ranges::all_of(files, [&](std::string_view file) { return area.any_holds(file); })) {
      return name;
    }
  }
  return std::nullopt;
}

/// Areas' names are compared without regard to case.
std::string name_for_new_area(const Declarations& declarations, const CellId& cell) {
  std::string name = lower_ascii(cell.job());
  while (std::ranges::any_of(declarations.areas,
                             [&](const auto& area) { return lower_ascii(area.first) == name; })) {
    name += "-inputs";
  }
  return name;
}

Strings cover_for(JobLists& lists, const FileViews& files) {
  return cover_paths(files, [&](std::string_view folder) { return lists.is_spoken_for(folder); });
}

/// The edits to `ignore` and to the areas that make a job read the files.
std::vector<MatrixEdit> edits_for_job(const Declarations& declarations, const CellId& cell,
                                      const Declarations::Job& job, JobLists& lists,
                                      const FileViews& files) {
  FileViews ignored;
  FileViews outside;
  for (const std::string_view file : files) {
    if (lists.ignores(file)) {
      ignored.push_back(file);
    }
    if (job.areas && !lists.is_in_areas(file)) {
      outside.push_back(file);
    }
  }
  std::vector<MatrixEdit> edits;
  if (!ignored.empty()) {
    Strings patterns = cover_for(lists, ignored);
    for (std::string& pattern : patterns) {
      pattern.insert(0, "!");
    }
    edits.push_back({MatrixEdit::Kind::ignore, "", std::move(patterns), true});
  }
  if (!job.areas || outside.empty()) {
    return edits;
  }
  const Strings patterns = cover_for(lists, outside);
  if (const auto area = fitting_area(declarations, outside, patterns)) {
    edits.push_back({MatrixEdit::Kind::job_area, *area});
  } else if (job.areas->empty() && declarations.job_of(cell)) {
    const std::string name = name_for_new_area(declarations, cell);
    edits.push_back(
        {.kind = MatrixEdit::Kind::area, .area = name, .patterns = patterns, .is_area_new = true});
    edits.push_back({MatrixEdit::Kind::job_area, name});
  } else {
    edits.push_back(extend_area(declarations, *job.areas, outside.front(), patterns));
  }
  return edits;
}

}  // namespace

Advice advise(const Declarations& declarations, const CellId& cell,
              const OpenedPaths::Paths& files) {
  if (files.empty()) {
    return {};
  }
  const Declarations::Job unknown{.areas = Strings()};
  const Declarations::Job* known = declarations.job_of(cell);
  const Declarations::Job& job = known ? *known : unknown;
  JobLists lists(declarations, job);
  Advice advice{.not_inputs = cover_for(lists, {files.begin(), files.end()})};
  Strings own;
  FileViews others;
  for (const std::string& file : files) {
    if (has(declarations.own_files, file)) {
      own.push_back(file);
    } else {
      others.push_back(file);
    }
  }
  if (!job.key) {
    advice.edits = edits_for_job(declarations, cell, job, lists, others);
  } else if (!others.empty()) {
    advice.edits.push_back({MatrixEdit::Kind::key, "", cover_for(lists, others),
                            std::ranges::any_of(*job.key, is_subtracting)});
  }
  if (!own.empty()) {
    advice.edits.push_back({MatrixEdit::Kind::env, "", std::move(own)});
  }
  return advice;
}

OpenedPaths without_declared(const Declarations& declarations, const CellId& cell,
                             OpenedPaths opened) {
  const Declarations::Job* job = declarations.job_of(cell);
  if (job && !opened.empty()) {
    JobLists lists(declarations, *job);
    std::erase_if(opened.files, [&](const std::string& file) {
      return has(declarations.own_files, file) ? lists.exempts(file) : lists.declares_file(file);
    });
    std::erase_if(opened.folders,
                  [&](const std::string& folder) { return lists.declares_folder(folder); });
  }
  return opened;
}

std::string as_yaml(std::string_view pattern) {
  const bool is_plain = is_word(pattern, "_./*+-") && !pattern.starts_with('*') &&
                        !pattern.starts_with('-') && lower_ascii(pattern) != "null";
  return is_plain ? std::string(pattern) : "'" + replace_all(pattern, "'", "''") + "'";
}

}  // namespace ci_driver::report
