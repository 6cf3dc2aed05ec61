#include "regions.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "ci_driver/base/path_cover.hpp"
#include "path_patterns.hpp"

namespace ci_driver::areas {
namespace {

/// A subfolder is split off if that saves this share of what its top-level folder costs. So there
/// are never more than a few dozen splits in one, however large it is.
constexpr double k_least_saving = 0.03;
/// So many subfolders are still easily read as a list.
constexpr std::size_t k_few_subfolders = 3;
constexpr std::size_t k_most_root_files = 16;

}  // namespace

std::string Region::pattern() const {
  if (kind == Kind::all_root_files) {
    return "*";
  }
  return pattern_for(path) + (kind == Kind::subfolders ? "/*/" : "");
}

bool Region::lies_in(const Region& other) const {
  return is_below(path, other.path) || (kind == Kind::subfolders && path == other.path);
}

/// Finds the regions of one top-level folder. It takes each file to change as often as any other.
class RegionFinder::Splitter {
public:
  Splitter(const RegionFinder& finder, const std::vector<double>& costs,
           std::vector<Region>& regions)
      : m_finder(finder), m_costs(costs), m_regions(regions) {}

  void add_top(std::string_view path) {
    const Folder& top = at(path);
    m_least_saving = k_least_saving * cost_of(top, top.readers);
    add_region(Region::Kind::folder, path, top.readers);
    split_below(path, top.readers);
  }

private:
  [[nodiscard]] const Folder& at(std::string_view path) const {
    return m_finder.m_folders.find(path)->second;
  }

  [[nodiscard]] double cost_of(const Folder& folder, const JobSet& readers) const {
    double cost = 0;
    for (const std::size_t job : readers) {
      cost += m_costs[job];
    }
    return cost * static_cast<double>(folder.files);
  }

  /// The jobs that use a folder at large, if it pays to give the others just their few subfolders.
  [[nodiscard]] std::optional<JobSet> main_readers(const Folder& parent,
                                                   const JobSet& readers) const {
    JobSet main = parent.listers;
    std::map<std::size_t, std::size_t> subfolders_read;
    for (const std::string_view path : parent.subfolders) {
      for (const std::size_t job : at(path).readers) {
        if (++subfolders_read[job] > k_few_subfolders || !can_be_named(path)) {
          main.insert(job);
        }
      }
    }
    double saving = 0;
    std::size_t spared = 0;
    for (const std::string_view path : parent.subfolders) {
      if (const Folder& folder = at(path); std::ranges::includes(main, folder.readers)) {
        saving += cost_of(folder, readers) - cost_of(folder, main);
        ++spared;
      }
    }
    const bool pays = !main.empty() && spared > k_few_subfolders && saving > m_least_saving;
    return pays ? std::optional(main) : std::nullopt;
  }

  void split_below(std::string_view parent_path, JobSet readers) {
    const Folder& parent = at(parent_path);
    if (auto main = main_readers(parent, readers)) {
      readers = std::move(*main);
      if (m_regions.back().path == parent_path) {
        m_regions.back().files = 0;
      }
      add_region(Region::Kind::subfolders, parent_path, readers);
    }
    for (const std::string_view path : parent.subfolders) {
      const Folder& folder = at(path);
      if (folder.readers.empty() || !can_be_named(path)) {
        continue;
      }
      JobSet wanted = readers;
      wanted.insert(folder.readers.begin(), folder.readers.end());
      if (cost_of(folder, wanted) - cost_of(folder, folder.readers) > m_least_saving) {
        wanted = folder.readers;
      }
      if (wanted != readers) {
        add_region(Region::Kind::folder, path, wanted);
      }
      if (cost_of(folder, wanted) > m_least_saving) {
        split_below(path, std::move(wanted));
      }
    }
  }

  void add_region(Region::Kind kind, std::string_view path, const JobSet& readers) {
    m_regions.push_back({kind, std::string(path), readers, at(path).files});
  }

  const RegionFinder& m_finder;
  const std::vector<double>& m_costs;
  std::vector<Region>& m_regions;
  double m_least_saving = 0;
};

RegionFinder::Folder& RegionFinder::folder_at(std::string_view path) {
  if (const auto found = m_folders.find(path); found != m_folders.end()) {
    return found->second;
  }
  auto& [key, folder] = *m_folders.emplace(path, Folder()).first;
  folder_at(parent_of(path)).subfolders.insert(key);
  return folder;
}

void RegionFinder::add_file(std::string_view path) {
  for (path = parent_of(path); !path.empty(); path = parent_of(path)) {
    ++folder_at(path).files;
  }
}

void RegionFinder::add_reader_of_file(std::string_view path, std::size_t job) {
  if (parent_of(path).empty()) {
    m_root_files[std::string(path)].insert(job);
  } else {
    add_reader_of_folder(parent_of(path), job);
  }
}

void RegionFinder::add_lister(std::string_view folder, std::size_t job) {
  folder_at(folder).listers.insert(job);
  add_reader_of_folder(folder, job);
}

bool RegionFinder::has_readers(std::string_view folder) const {
  const auto found = m_folders.find(folder);
  return found != m_folders.end() && !found->second.readers.empty();
}

void RegionFinder::add_reader_of_folder(std::string_view path, std::size_t job) {
  while (!path.empty() && folder_at(path).readers.insert(job).second) {
    path = parent_of(path);
  }
}

std::vector<Region> RegionFinder::find(const std::vector<double>& costs,
                                       const JobSet& everyone) const {
  std::vector<Region> regions;
  for (const std::string_view top : m_folders.at("").subfolders) {
    if (!m_folders.find(top)->second.readers.empty() && can_be_named(top)) {
      Splitter(*this, costs, regions).add_top(top);
    }
  }
  if (m_root_files.size() > k_most_root_files) {
    JobSet readers = everyone;
    for (const auto& [path, jobs] : m_root_files) {
      readers.insert(jobs.begin(), jobs.end());
    }
    regions.push_back({Region::Kind::all_root_files, "root", std::move(readers), 0});
    return regions;
  }
  for (const auto& [path, readers] : m_root_files) {
    if (can_be_named(path)) {
      regions.push_back({Region::Kind::root_file, path, readers, 0});
    }
  }
  return regions;
}

}  // namespace ci_driver::areas
