#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ci_driver/base/error.hpp"
#include "ci_driver/core/listing_reader.hpp"
#include "listing_blob.hpp"

// What a ListingReader remembers.

namespace ci_driver {

/// Blobs that were decoded, by digest.
struct DecodedBlobs {
  const Blobs& at_hand;
  std::deque<std::string> fetched = {};
  std::unordered_map<std::string, listing_blob::Blob> decoded = {};

  const listing_blob::Blob& get(const std::string& digest, const BlobSource& source) {
    if (const auto found = decoded.find(digest); found != decoded.end()) {
      return found->second;
    }
    const auto own = at_hand.find(digest);
    auto blob = listing_blob::decode(
        own != at_hand.end() ? own->second : fetched.emplace_back(source(digest).value_or("")));
    if (!blob) {
      throw InfraError("the listing {} is lost or damaged", digest);
    }
    return decoded.emplace(digest, std::move(*blob)).first->second;
  }
};

/// What is known of how two listings differ.
struct ListingComparison {
  std::size_t at_least = 0;
  std::optional<std::vector<ListingChange>> all = {};
};

}  // namespace ci_driver
