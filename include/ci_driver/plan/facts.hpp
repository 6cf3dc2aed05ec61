#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::plan {

struct ChangedPath {
  std::string path;
  bool is_submodule = false;
};

struct Change {
  /// Sorted. Nothing where the change cannot be known for certain.
  std::optional<std::vector<ChangedPath>> paths = {};
  /// What was compared; or why the change is unknown.
  std::string origin = {};
};

struct PullRequest {
  std::string title = {};
  std::string body = {};
  std::string branch = {};
  Strings labels = {};
  bool draft = false;
  bool fork = false;
};

/// All that a plan is decided from, besides the matrix.
struct Facts {
  matrix::Tier tier = matrix::Tier::presubmit;
  Change change = {};
  std::optional<PullRequest> pull_request = {};
  /// Platforms that are disabled although the matrix does not say so.
  Strings disabled = {};
  /// A digest for each zone of `Reads`. Nothing without a repository.
  std::optional<Strings> digests = {};
  /// The cache keys that can be had, as `cache_key` spells them.
  Strings stored = {};
  /// For history, where no store can be asked: a cache is there unless the change touches it.
  bool warm_caches = false;
  Strings warnings = {};
};

}  // namespace ci_driver::plan
