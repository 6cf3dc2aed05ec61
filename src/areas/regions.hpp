#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace ci_driver::areas {

/// Positions in the list of jobs.
using JobSet = std::set<std::size_t>;

/// A part of the repository that the same jobs read. It lacks the regions that lie below it.
struct Region {
  enum class Kind { folder, subfolders, root_file, all_root_files };

  Kind kind;
  std::string path;
  JobSet readers;
  std::size_t files;  ///< Roughly; it decides which region names an area.

  [[nodiscard]] bool lies_in(const Region& other) const;
  [[nodiscard]] std::string pattern() const;
};

/// Divides a repository into a few regions, by who reads what.
///
/// Whoever reads a file reads every folder above it, less the subfolders that are split off. So a
/// new file counts if it is beside one that was opened, or above it, where tools look for a
/// `conftest.py` or a `.clang-tidy` without opening anything.
class RegionFinder {
public:
  void add_file(std::string_view path);
  void add_reader_of_file(std::string_view path, std::size_t job);
  void add_lister(std::string_view folder, std::size_t job);
  [[nodiscard]] bool has_readers(std::string_view folder) const;

  /// Folders come before those below them. What nobody reads at the root is in no region. `costs`
  /// has each job's price, and `everyone` reads the root's files if those are too many to name.
  [[nodiscard]] std::vector<Region> find(const std::vector<double>& costs,
                                         const JobSet& everyone) const;

private:
  struct Folder {
    std::size_t files = 0;  ///< At any depth, as are the readers.
    JobSet readers;
    JobSet listers;  ///< Of this folder itself. A new subfolder matters to them.
    std::set<std::string_view> subfolders;  ///< Keys of `m_folders`.
  };
  class Splitter;

  Folder& folder_at(std::string_view path);
  void add_reader_of_folder(std::string_view path, std::size_t job);

  std::map<std::string, Folder, std::less<>> m_folders{{"", {}}};
  std::map<std::string, JobSet, std::less<>> m_root_files;
};

}  // namespace ci_driver::areas
