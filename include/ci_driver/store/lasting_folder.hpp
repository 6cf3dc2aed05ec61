#pragma once

#include <functional>
#include <memory>
#include <set>

#include "ci_driver/store/store.hpp"

namespace ci_driver::store {

class FolderPlace;
class Shelf;

/// The folder in which jobs find the lasting folders that they are using.
[[nodiscard]] fs::path folder_places(const Store& store);
/// Removes what killed jobs left there.
void sweep_folder_places(const Store& store);

/// One job's use of a folder that lasts between runs. docs/folders.md gives the rules.
///
/// The job works in a tree of its own, which starts as the merge of the scopes that it may read.
/// What it changes is then merged, file by file, into its own scope. So jobs do not wait for each
/// other's stages, and a job that is killed changes nothing. Jobs that give the same `place` share
/// one tree, which the last of them saves.
///
/// A remote's errors, and damage anywhere, are a warning. Other errors are thrown.
class LastingFolder {
public:
  struct Options {
    std::string name;
    std::string family;   ///< Folders of one name share their files only if this is the same.
    std::string project;  ///< Likewise on this machine, whose store serves many repositories.
    std::uint64_t size;
    fs::path place;  ///< `folder_places(store)/ANY/NAME`.
    /// A folder in the remote format that others carry between machines. Empty if there is none.
    fs::path staging = {};
  };

  /// Files and links.
  struct Amount {
    std::size_t files = 0;
    std::uint64_t bytes = 0;
  };

  struct Closing {
    /// Whether a file that the job has written must not be kept. It gets the path in the folder.
    std::function<bool(const std::string&)> is_withheld = {};
    /// Called if no other job shares the place, before the tree leaves it.
    std::function<void()> on_last = {};
    bool uploads = true;
  };

  struct Closed {
    Strings withheld = {};
    Amount saved = {};
    std::size_t removed = 0;
    std::size_t unfit = 0;      ///< How many of the job's own files were beyond the size.
    bool is_discarded = false;  ///< A job that shared the place was killed.
    bool is_staged = false;     ///< `staging` holds news, which no remote has.
  };

  LastingFolder(const Store& store, Options options);
  LastingFolder(const LastingFolder&) = delete;
  LastingFolder& operator=(const LastingFolder&) = delete;
  ~LastingFolder();

  /// Puts the files in place. If it throws, the job may still use the place, and `close` it.
  Amount open();
  Closed close(const Closing& closing);

private:
  using Shelves = std::vector<Shelf>;

  [[nodiscard]] Shelves take_shelves() const;
  void gather(Shelves& shelves);
  [[nodiscard]] Amount fill_place();
  void withhold(const Closing& closing, Closed& closed) const;
  void save(Shelf& own, Closed& closed) const;
  [[nodiscard]] bool upload(const Shelf& own) const;
  [[nodiscard]] bool stage(const Shelves& shelves, const Closed& closed) const;
  /// The scope whose slot has the unpacked copies.
  [[nodiscard]] const std::string& scope_of_copies() const;

  const Store& m_store;
  Options m_options;
  std::string m_remote_key;
  std::string m_local_key;
  std::unique_ptr<FolderPlace> m_place;
  std::vector<Fd> m_uses;                     ///< They keep its entries from being evicted.
  std::set<std::string, std::less<>> m_lost;  ///< The blobs that its own scope's remote has lost.
  bool m_was_staged = false;
  bool m_has_joined = false;
};

}  // namespace ci_driver::store
