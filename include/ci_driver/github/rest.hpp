#pragma once

#include <functional>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/error.hpp"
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
  std::string runner = {};  ///< Empty until it has been given one.
  // In seconds since 1970. It is created once its needs have ended.
  double created = 0;
  double started = 0;
};

/// The API has answered a request with an error.
class Refusal : public InfraError {
public:
  Refusal(long status, const std::string& message) : InfraError("{}", message), status(status) {}

  long status;
};

/// One repository's REST API. A call that fails after its few tries throws an InfraError.
struct Rest {
  std::string api_url;
  std::string repository;  ///< `owner/name`
  std::string token;
  /// How long to wait for a rate limit to end. It is short because most callers have a safe
  /// fallback, which is better than holding up the whole run.
  Duration longest_wait = std::chrono::seconds(10);

  [[nodiscard]] std::string default_branch() const;
  [[nodiscard]] PullRequest pull_request(std::uint64_t number) const;
  /// The open pull request whose head is what `run` tested, in the same repository.
  [[nodiscard]] std::optional<PullRequest> pull_request_of(const Run& run) const;
  [[nodiscard]] std::vector<CacheEntry> caches(const std::string& key_prefix) const;
  /// Whether `commit` is `branch`'s tip, or in its history.
  [[nodiscard]] bool is_on_branch(const std::string& commit, const std::string& branch) const;
  /// A run, as its latest attempt stands.
  [[nodiscard]] Run run(std::uint64_t id) const;
  /// Visits the runs of a workflow file that match `filter`, newest first, until `visit` returns
  /// false. The filter's keys may be `branch`, `event` and `head_sha`.
  void for_each_run(const std::string& workflow, const StringMap& filter,
                    const std::function<bool(const Run&)>& visit) const;
  /// Whether the run's first attempt only waited for a maintainer's approval, and ran nothing.
  [[nodiscard]] bool waited_for_approval(std::uint64_t run) const;
  /// Lists a run's jobs, each in its latest attempt.
  [[nodiscard]] std::vector<Job> jobs(std::uint64_t run) const;
};

}  // namespace ci_driver::github
