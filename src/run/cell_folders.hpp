#pragma once

#include <list>
#include <mutex>
#include <optional>

#include "cell_paths.hpp"
#include "ci_driver/inputs/folder_link.hpp"
#include "ci_driver/run/secrets.hpp"
#include "ci_driver/store/lasting_folder.hpp"
#include "job_timer.hpp"

namespace ci_driver::run {

/// Puts a cell's lasting folders in place, and saves them when it is destroyed, however the cell
/// has ended. Trouble with a folder is only a notice, and its time is not the job's.
class CellFolders {
public:
  CellFolders(const Run& run, const CellRef& cell, const CellPaths& paths, const Secrets& secrets,
              RunObserver& observer);
  CellFolders(const CellFolders&) = delete;
  CellFolders& operator=(const CellFolders&) = delete;
  ~CellFolders();

  /// Throws Interrupted if the run is cancelled.
  void open(JobTimer& timer);
  /// Puts back the links that a command has removed, as `git clean` does. Any thread may call it.
  void mend_links();

private:
  struct InUse {
    InUse(const matrix::Folder& folder, const store::Store& store,
          store::LastingFolder::Options options)
        : definition(folder), place(options.place), files(store, std::move(options)) {}

    const matrix::Folder& definition;
    fs::path place;
    store::LastingFolder files;
    std::optional<inputs::FolderLink> link;
  };

  [[nodiscard]] store::LastingFolder::Options options_for(const matrix::Folder& folder) const;
  void fill(InUse& folder) const;
  void link(InUse& folder) const;
  void close(InUse& folder) const;
  void tell(const InUse& folder, const store::LastingFolder::Closed& closed, Duration took) const;
  void notice(const InUse& folder, const std::string& text) const;

  const Run& m_run;
  CellRef m_cell;
  const CellPaths& m_paths;
  const Secrets& m_secrets;
  RunObserver& m_observer;
  std::list<InUse> m_folders;
  std::mutex m_mutex;
};

/// The place of each of the cell's lasting folders, by name. It is the same in each run.
[[nodiscard]] StringMap folder_places_of(const Settings& settings, const matrix::Cell& cell);

}  // namespace ci_driver::run
