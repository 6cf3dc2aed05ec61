#pragma once

#include <functional>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/github/event.hpp"

namespace ci_driver::github {

struct CacheEntry {
  std::string key;
  std::string ref;
  double last_used = 0;  ///< Seconds since 1970.
};

/// One job of a run, as the checks list shows it.
struct Job {
  std::string name;
  std::string conclusion;  ///< Empty until it has ended.
  std::string url;
};

/// One repository's REST API. A call that fails after its few tries throws an InfraError.
struct Rest {
  std::string api_url;
  std::string repository;  ///< `owner/name`
  std::string token;
  /// For a rate limit. Most callers have a safe fallback, which beats holding up the whole run.
  Duration longest_wait = std::chrono::seconds(10);

  [[nodiscard]] std::string default_branch() const;
  [[nodiscard]] PullRequest pull_request(std::uint64_t number) const;
  /// The open pull request whose head is what `run` tested, in the same repository.
  [[nodiscard]] std::optional<PullRequest> pull_request_of(const Run& run) const;
  [[nodiscard]] std::vector<CacheEntry> caches(const std::string& key_prefix) const;
  /// Whether `commit` is `branch`'s tip, or in its history.
  [[nodiscard]] bool is_on_branch(const std::string& commit, const std::string& branch) const;
  /// The runs of a workflow file that fit `filter`, newest first, until `visit` returns false.
  /// The filter's keys are among `branch`, `event` and `head_sha`.
  void for_each_run(const std::string& workflow, const StringMap& filter,
                    const std::function<bool(const Run&)>& visit) const;
  /// Whether the run's first attempt was no more than its wait for a maintainer's approval.
  [[nodiscard]] bool waited_for_approval(std::uint64_t run) const;
  /// The latest attempt of each.
  [[nodiscard]] std::vector<Job> jobs(std::uint64_t run) const;
};

}  // namespace ci_driver::github
