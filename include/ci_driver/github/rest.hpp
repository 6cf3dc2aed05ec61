#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ci_driver/github/event.hpp"

namespace ci_driver::github {

struct CacheEntry {
  std::string key;
  std::string ref;
};

/// One repository's REST API. A call that fails after its few tries throws a Fault.
struct Rest {
  std::string api_url;
  std::string repository;  ///< `owner/name`
  std::string token;

  [[nodiscard]] PullRequest pull_request(std::uint64_t number) const;
  [[nodiscard]] std::vector<CacheEntry> caches(const std::string& key_prefix) const;
};

}  // namespace ci_driver::github
