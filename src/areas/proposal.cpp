#include "ci_driver/areas/proposal.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <utility>

#include "ci_driver/base/path_cover.hpp"
#include "ci_driver/base/unicode.hpp"
#include "new_areas.hpp"
#include "path_patterns.hpp"
#include "present.hpp"
#include "regions.hpp"
#include "written.hpp"

namespace ci_driver::areas {
namespace {

matrix::PathList path_list_of(const Strings& texts) {
  matrix::PathList list{{}, std::vector<Span>(texts.size())};
  std::ranges::transform(texts, std::back_inserter(list.patterns), &Pattern::parse);
  return list;
}

bool is_prose(std::string_view file) {
  const std::string name = lower_ascii(file);
  return name.ends_with(".md") || name.ends_with(".rst") ||
         has(Strings{"readme", "license", "licence", "copying", "notice", "authors", "changelog"},
             name.ends_with(".txt") ? name.substr(0, name.rfind('.')) : name);
}

class Proposer {
public:
  Proposer(const matrix::Matrix& matrix, plan::InputSets& input_sets,
           const std::vector<Evidence>& evidence, const Tree& tree)
      : m_matrix(matrix),
        m_evidence(evidence),
        m_tree(tree),
        m_present(matrix, input_sets, evidence),
        m_written(matrix) {
    for (std::size_t job = 0; job < evidence.size(); ++job) {
      if (!m_present.definition(job).is_cache()) {
        (evidence[job].doubt.empty() ? m_seen : m_kept).insert(job);
      }
    }
  }

  Proposal propose() && {
    add_files();
    add_outward_links();
    for (std::size_t job = 0; job < m_evidence.size(); ++job) {
      add_opened(job);
    }
    keep_areas_in_use();
    add_folders_of_caches();
    add_areas_and_jobs();
    add_ignore();
    return std::move(m_proposal);
  }

private:
  /// What a definition names is rounded outwards like an opened file, since an Actions step may be
  /// what reads it. And a submodule that is not checked out here shows no readers.
  void add_files() {
    for (const std::string& file : m_tree.files) {
      const bool is_submodule = file.ends_with('/');
      const std::string_view path(file.data(), file.size() - (is_submodule ? 1 : 0));
      const Present::Uses uses = m_present.uses_of(path, is_submodule);
      m_regions.add_file(valid_utf8(file));
      if (uses.is_needed || is_submodule) {
        m_in_use.emplace(top_of(path));
      }
      for (const std::size_t job : is_submodule ? m_seen : uses.named_by) {
        const bool may_read =
            uses.named_by.contains(job) || m_present.definition(job).checkout.submodules != "false";
        if (may_read && m_seen.contains(job) && !m_present.is_ignored(path, false)) {
          m_regions.add_reader_of_file(valid_utf8(file), job);
        }
      }
    }
  }

  /// Any job may have gone through one, so whoever reads it today goes on to.
  void add_outward_links() {
    for (const std::string& link : m_tree.outward_links) {
      m_in_use.emplace(top_of(link));
      for (const std::size_t job : m_seen) {
        if (!m_present.is_ignored(link, false) && m_present.may_read(job, link, false)) {
          m_regions.add_reader_of_file(valid_utf8(link), job);
        }
      }
    }
  }

  void add_opened(std::size_t job) {
    const OpenedPaths& opened = m_evidence[job].opened;
    OpenedPaths::Paths undeclared;
    for (const std::string& file : opened.files) {
      m_in_use.emplace(top_of(file));
      if (!m_present.reads(job, file)) {
        undeclared.insert(file);
      }
    }
    for (const std::string& folder : opened.folders) {
      m_in_use.emplace(top_of(folder));
    }
    if (const matrix::Job& definition = m_present.definition(job); definition.is_cache()) {
      extend_key(definition, opened, undeclared);
      return;
    }
    OpenedPaths::Paths& ignored = m_wrongly_ignored.files;
    std::ranges::copy_if(
        undeclared, std::inserter(ignored, ignored.end()),
        [&](const std::string& file) { return m_present.is_ignored(file, false); });
    if (m_seen.contains(job)) {
      add_reader(job, opened);
    } else if (m_present.has_areas(job)) {
      add_reader(job, {.files = std::move(undeclared)});
    }
  }

  void add_reader(std::size_t job, const OpenedPaths& opened) {
    for (const std::string& file : opened.files) {
      m_regions.add_reader_of_file(file, job);
    }
    for (const std::string& folder : opened.folders) {
      if (folder == k_root_folder) {
        continue;  // A new name there is in no area, and so counts for every job.
      }
      m_regions.add_lister(folder, job);
      if (m_present.is_ignored(folder, true)) {
        m_wrongly_ignored.folders.insert(folder);
      }
    }
  }

  [[nodiscard]] std::span<const std::string> files_below(const std::string& folder) const {
    // '0' follows the slash.
    return {std::ranges::lower_bound(m_tree.files, folder + "/"),
            std::ranges::lower_bound(m_tree.files, folder + "0")};
  }

  /// A build that lists a folder and opens all of it would open a new file there too.
  void extend_key(const matrix::Job& cache, const OpenedPaths& opened,
                  const OpenedPaths::Paths& undeclared) {
    OpenedPaths missing{.files = undeclared};
    for (const std::string& folder : opened.folders) {
      const auto files = files_below(folder);
      if (std::ranges::any_of(files, [&](const auto& file) { return undeclared.contains(file); }) &&
          std::ranges::all_of(files,
                              [&](const auto& file) { return opened.files.contains(file); })) {
        missing.folders.insert(folder);
      }
    }
    if (const Strings more = cover(missing); !more.empty()) {
      Strings key = cache.cache().key.texts();
      key.insert(key.end(), more.begin(), more.end());
      m_proposal.keys.push_back({cache.name, std::move(key)});
    }
  }

  void keep_areas_in_use() {
    Strings listed;
    for (const std::size_t job : m_kept) {
      ProposedJob as_today{m_evidence[job].job, m_evidence[job].doubt};
      m_written.place_areas(as_today);
      std::ranges::copy(as_today.areas.value_or(Strings()), std::back_inserter(listed));
      for (const NamedList& entry : as_today.overrides) {
        std::ranges::copy(entry.items, std::back_inserter(listed));
      }
    }
    for (const auto& area : m_matrix.areas) {
      if (has(listed, area.name) || m_written.asks_about(area.name)) {
        m_proposal.areas.push_back({area.name, area.value.texts()});
      }
    }
  }

  /// The top-level folders in which a cache reads anything.
  OpenedPaths::Paths folders_of_cache(std::size_t cache) {
    OpenedPaths::Paths folders;
    for (const std::string& file : m_tree.files) {
      const std::string_view top = top_of(file);
      if (top != file && !folders.contains(top) &&
          (m_evidence[cache].opened.files.contains(file) || m_present.reads(cache, file))) {
        folders.emplace(top);
      }
    }
    return folders;
  }

  /// In no area, a folder that only caches read would run every job. It goes to those that need
  /// them.
  void add_folders_of_caches() {
    Patterns staying;
    for (const NamedList& area : m_proposal.areas) {
      for (const std::string& pattern : area.items) {
        if (!pattern.starts_with('!')) {
          staying.push_back(Pattern::parse(pattern));
        }
      }
    }
    PathMatcher claimed({staying});
    std::map<std::string, JobSet> users;
    for (std::size_t cache = 0; cache < m_evidence.size(); ++cache) {
      if (!m_present.definition(cache).is_cache()) {
        continue;
      }
      for (const std::string& top : folders_of_cache(cache)) {
        if (top != ".github" && !m_regions.has_readers(top) && claimed.below(top).some.empty() &&
            !m_present.is_ignored(top, true)) {
          users[top].merge(m_present.users_of(cache));
        }
      }
    }
    for (const auto& [top, jobs] : users) {
      for (const std::size_t job : jobs) {
        if (m_seen.contains(job) || m_present.has_areas(job)) {
          m_regions.add_lister(top, job);
        }
      }
    }
  }

  /// A job that keeps its areas reads every unclaimed path, so it must list what now claims one.
  std::vector<Region> find_regions() {
    std::vector<Region> regions = m_regions.find(m_present.costs(), m_seen);
    for (Region& region : regions) {
      if (m_present.may_be_unclaimed(region)) {
        std::ranges::copy_if(m_kept, std::inserter(region.readers, region.readers.end()),
                             [&](std::size_t job) { return m_present.has_areas(job); });
      }
    }
    return regions;
  }

  void add_areas_and_jobs() {
    std::map<std::size_t, Strings> by_job;
    for (NewArea& found : group_into_areas(find_regions(), names_of(m_proposal.areas))) {
      for (const std::size_t job : found.readers) {
        by_job[job].push_back(found.area.name);
      }
      m_proposal.areas.push_back(std::move(found.area));
    }
    for (std::size_t job = 0; job < m_evidence.size(); ++job) {
      if (m_seen.contains(job) || m_kept.contains(job)) {
        m_proposal.jobs.push_back({m_evidence[job].job, m_evidence[job].doubt, by_job[job]});
        m_written.place_areas(m_proposal.jobs.back());
      }
    }
  }

  bool is_apart(std::string_view top, bool is_folder) {
    return (is_folder ? top != ".github" : is_prose(top)) && !m_in_use.contains(top) &&
           can_be_named(top) && !m_present.is_ignored(top, is_folder) &&
           std::ranges::none_of(
               m_kept, [&](std::size_t job) { return m_present.may_read(job, top, is_folder); });
  }

  void add_ignore() {
    m_proposal.ignore = m_matrix.ignore.texts();
    std::string_view last;
    for (const std::string& file : m_tree.files) {
      const std::string_view top = top_of(file);
      if (std::exchange(last, top) != top && is_apart(top, top != file)) {
        m_proposal.ignore.push_back(pattern_for(top));
      }
    }
    for (const std::string& pattern : cover(m_wrongly_ignored)) {
      m_proposal.ignore.push_back("!" + pattern);
    }
  }

  const matrix::Matrix& m_matrix;
  const std::vector<Evidence>& m_evidence;
  const Tree& m_tree;
  Present m_present;
  WrittenMatrix m_written;
  JobSet m_seen;  ///< The jobs that get their areas from what they opened.
  JobSet m_kept;  ///< The others, but for caches.
  RegionFinder m_regions;
  OpenedPaths::Paths m_in_use;  ///< The names at the root that must not be ignored.
  OpenedPaths m_wrongly_ignored;
  Proposal m_proposal;
};

matrix::Job job_with_proposal(matrix::Job job, const Proposal& proposal) {
  if (const NamedList* key = find_named(proposal.keys, job.name)) {
    std::get<matrix::Cache>(job.kind).key = path_list_of(key->items);
  }
  const ProposedJob* proposed = find_named(proposal.jobs, job.name);
  if (proposed && proposed->doubt.empty()) {
    job.areas.emplace();
  }
  if (proposed && job.areas) {
    for (const std::string& area : proposed->new_areas) {
      job.areas->push_back({area});
    }
  }
  return job;
}

}  // namespace

Proposal propose(const matrix::Matrix& matrix, plan::InputSets& input_sets,
                 const std::vector<Evidence>& evidence, const Tree& tree) {
  return Proposer(matrix, input_sets, evidence, tree).propose();
}

matrix::Matrix with_proposal(matrix::Matrix matrix, const Proposal& proposal) {
  matrix.ignore = path_list_of(proposal.ignore);
  matrix.areas.clear();
  for (const auto& [name, patterns] : proposal.areas) {
    matrix::Named<matrix::PathList>& area = matrix.areas.emplace_back();
    area.name = name;
    area.value = path_list_of(patterns);
  }
  for (auto& job : matrix.jobs) {
    const auto changed = std::make_shared<const matrix::Job>(job_with_proposal(*job, proposal));
    for (matrix::Cell& cell : matrix.cells) {
      cell.job = cell.job == job ? changed : cell.job;
    }
    job = changed;
  }
  return matrix;
}

}  // namespace ci_driver::areas
