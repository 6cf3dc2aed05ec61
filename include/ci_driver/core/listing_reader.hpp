#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/names.hpp"
#include "ci_driver/core/listing.hpp"

namespace ci_driver {

enum class ChangeKind { added, removed, changed };
inline constexpr Names<ChangeKind, 3> k_change_kinds{{"added", "removed", "changed"}};

struct ListingChange {
  std::string_view name;  ///< It lasts as long as the ListingReader.
  ChangeKind kind;
};

/// Gives a stored blob by its digest, or nothing if it is lost.
using BlobSource = std::function<std::optional<std::string>(const std::string& digest)>;

inline constexpr std::size_t k_no_limit = std::numeric_limits<std::size_t>::max();

/// Reads and compares saved listings. It reads each blob at most once, and remembers its
/// comparisons, since most cells share their listings with others.
///
/// An empty digest stands for an empty listing. A blob that is lost or damaged is an InfraError.
class ListingReader {
public:
  /// It asks a BlobSource only for what is not in `at_hand`, which must outlive it and may grow.
  explicit ListingReader(const Blobs& at_hand);
  ListingReader(const ListingReader&) = delete;
  ListingReader& operator=(const ListingReader&) = delete;
  ~ListingReader();

  /// The names that differ, sorted. Null if there are `limit` or more, which is quicker to learn.
  /// Its cost follows the number of chunks that differ, and not the listings' length.
  [[nodiscard]] const std::vector<ListingChange>* compare(const std::string& before,
                                                          const std::string& after,
                                                          const BlobSource& source,
                                                          std::size_t limit = k_no_limit);

  /// Each name of a listing with its digest, which for a link is that of the linked listing.
  [[nodiscard]] StringMap read(const std::string& listing, const BlobSource& source);

private:
  struct State;
  std::unique_ptr<State> m_state;
};

}  // namespace ci_driver
