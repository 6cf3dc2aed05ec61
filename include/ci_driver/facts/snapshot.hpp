#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "ci_driver/base/files.hpp"
#include "ci_driver/git/repository.hpp"
#include "ci_driver/git/status.hpp"
#include "ci_driver/plan/file_table.hpp"
#include "ci_driver/plan/fingerprint.hpp"
#include "ci_driver/plan/input_sets.hpp"

namespace ci_driver::facts {

/// A repository, and the state of it that is being planned.
struct Checkout {
  git::Repository repository;
  std::optional<git::Commit> head;
  git::Edits edits = {};
  std::optional<git::Status> status = {};  ///< The scan that gave `edits`. Nothing for a commit.
};

/// What a tree adds to the matrix's account of which cells read which files.
struct TreeLayout {
  StringMap requirements = {};  ///< The bytes of each requirements file that cells name.
  plan::Links links = {};
  Strings submodules = {};
  std::map<std::size_t, std::string> first_ignored = {};  ///< As in `plan::InputSets`.
  std::set<std::string, std::less<>> leftovers = {};      ///< As in `plan::TreeFile`.
};

/// The workspace's files at one moment, and which cells read them. Scanning a large work tree is
/// most of what a short run costs, so the plan and the start of its run share one snapshot.
struct Snapshot {
  fs::path workspace;
  plan::InputSets input_sets;
  std::optional<Checkout> checkout = {};  ///< Nothing if the repository could not be read.
  Strings digests = {};                   ///< One for each group of `input_sets`.
  /// The names of the files behind the digests, with `Sources::keeps_listings`.
  std::optional<plan::TreeListings> listings = {};
  /// Unlike `input_sets`, it never changes, so threads can make their own input sets from it.
  TreeLayout layout = {};
  std::shared_ptr<const plan::FileTable> files = {};  ///< All of them, if they were kept.
};

}  // namespace ci_driver::facts
