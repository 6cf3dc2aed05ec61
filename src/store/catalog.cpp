#include "catalog.hpp"

#include "chunks.hpp"

namespace ci_driver::store {
namespace {

constexpr std::int64_t k_day_in_nanoseconds = std::int64_t{86'400} * 1'000'000'000;
/// How long a removal is remembered. A machine that was away for longer may bring the file back.
constexpr std::int64_t k_removal_memory = 14 * k_day_in_nanoseconds;

constexpr std::uint64_t k_file_block = 4096;
/// What a link or an empty file counts as, so that their number is bounded too.
constexpr std::uint64_t k_least_cost = 512;
constexpr std::size_t k_most_link_hops = 8;
/// Each blob is a request, and most runs add a small one.
constexpr std::size_t k_most_tiny_blobs = 32;

std::uint64_t cost_of(const Item& item) {
  return std::max((item.size + k_file_block - 1) / k_file_block * k_file_block, k_least_cost);
}

/// The path of the file that `path` is, or leads to by links inside the folder. Otherwise `path`.
std::string_view file_behind(const Items& items, const std::string& path) {
  auto at = items.find(path);
  for (std::size_t hops = 0;
       hops < k_most_link_hops && at != items.end() && at->second.kind == Item::Kind::symlink;
       ++hops) {
    const fs::path target = fs::path(at->first).parent_path() / at->second.content;
    at = items.find(target.lexically_normal().native());
  }
  return at != items.end() && at->second.kind == Item::Kind::file ? at->first : path;
}

bool lies_below_a_file(const Items& items, std::string_view path) {
  for (std::size_t end = path.find('/'); end != std::string_view::npos;
       end = path.find('/', end + 1)) {
    const auto above = items.find(path.substr(0, end));
    if (above != items.end() &&
        (above->second.kind == Item::Kind::file || above->second.kind == Item::Kind::symlink)) {
      return true;
    }
  }
  return false;
}

/// The paths that do not fit. A file and its links stay or go together, as in a model hub's cache.
std::set<std::string> least_recently_used(const Items& items, std::uint64_t size) {
  std::map<std::string_view, std::uint64_t> costs;
  for (const auto& [path, item] : items) {
    if (item.kind != Item::Kind::removed) {
      costs[file_behind(items, path)] += cost_of(item);
    }
  }
  std::vector<std::pair<std::int64_t, std::string_view>> order;
  order.reserve(costs.size());
  for (const auto& [path, cost] : costs) {
    order.emplace_back(items.find(path)->second.used, path);
  }
  std::ranges::sort(order, std::greater());
  std::set<std::string> unfit;
  for (const auto& [used, path] : order) {
    // One file that is too large must not push out all the older ones.
    if (costs[path] <= size) {
      size -= costs[path];
    } else {
      unfit.emplace(path);
    }
  }
  return unfit;
}

/// How many of each blob's plain bytes belong to an item.
std::map<std::string_view, std::uint64_t> live_bytes(const Items& items) {
  std::map<std::string_view, std::uint64_t> live;
  for (const auto& [path, item] : items) {
    std::uint64_t left = item.size;
    std::uint64_t offset = item.offset;
    for (const std::string& blob : item.blobs) {
      const std::uint64_t here = std::min(left, k_chunk_size - std::exchange(offset, 0));
      live[blob] += here;
      left -= here;
    }
  }
  return live;
}

}  // namespace

void Catalog::merge(const Catalog& other) {
  for (const auto& [path, theirs] : other.items) {
    Item& mine = items.try_emplace(path, theirs).first->second;
    const bool is_same = mine.has_content_of(theirs);
    const std::int64_t used = std::max(mine.used, theirs.used);
    const std::int64_t modified = std::max(mine.modified, theirs.modified);
    if (std::tie(theirs.changed, theirs.packed, theirs.content) >
        std::tie(mine.changed, mine.packed, mine.content)) {
      mine = theirs;
    }
    if (is_same) {
      mine.used = used;
      mine.modified = modified;
    }
  }
  blobs.insert(other.blobs.begin(), other.blobs.end());
}

void Catalog::drop_if(const std::function<bool(const std::string&, const Item&)>& goes) {
  std::set<std::string, std::less<>> paths;
  for (const auto& [path, item] : items) {
    if (goes(path, item)) {
      paths.insert(path);
    }
  }
  for (const auto& [path, item] : items) {
    if (item.kind == Item::Kind::symlink && paths.contains(file_behind(items, path))) {
      paths.insert(path);
    }
  }
  std::erase_if(items, [&](const auto& entry) { return paths.contains(entry.first); });
  const auto live = live_bytes(items);
  std::erase_if(blobs, [&](const auto& blob) { return !live.contains(blob.first); });
}

void Catalog::trim(std::uint64_t size) {
  std::int64_t latest = 0;
  for (const auto& [path, item] : items) {
    latest = std::max(latest, item.changed);
  }
  drop_if([&](const std::string& path, const Item& item) {
    return item.kind == Item::Kind::removed ? item.changed < latest - k_removal_memory
                                            : lies_below_a_file(items, path);
  });
  const std::set<std::string> unfit = least_recently_used(items, size);
  drop_if([&](const std::string& path, const Item& /*item*/) { return unfit.contains(path); });
}

void Catalog::drop_files_in(const Digests& lost) {
  drop_if([&](const std::string& /*path*/, const Item& item) {
    return std::ranges::any_of(item.blobs,
                               [&](const std::string& blob) { return lost.contains(blob); });
  });
}

bool Catalog::is_news_to(const Catalog& stored) const {
  return !std::ranges::equal(items, stored.items, [](const auto& mine, const auto& theirs) {
    return mine.first == theirs.first && mine.second.changed == theirs.second.changed &&
           mine.second.packed == theirs.second.packed &&
           mine.second.used - k_day_in_nanoseconds < theirs.second.used;
  });
}

Strings Catalog::files_to_repack() const {
  const auto is_small = [](const Item& item) {
    return !item.blobs.empty() && item.size < k_chunk_size;
  };
  const auto live = live_bytes(items);
  std::set<std::string_view> sparse;
  std::set<std::string_view> tiny;
  for (const auto& [path, item] : items) {
    for (std::size_t i = 0; is_small(item) && i < item.blobs.size(); ++i) {
      const std::string& blob = item.blobs[i];
      if (const std::uint64_t plain = blobs.at(blob).plain; live.at(blob) < plain / 4 * 3) {
        sparse.insert(blob);
      } else if (plain < k_mebibyte) {
        tiny.insert(blob);
      }
    }
  }
  if (tiny.size() > k_most_tiny_blobs) {
    sparse.merge(tiny);
  }
  Strings paths;
  for (const auto& [path, item] : items) {
    if (is_small(item) && std::ranges::any_of(item.blobs, [&](const std::string& blob) {
          return sparse.contains(blob);
        })) {
      paths.push_back(path);
    }
  }
  return paths;
}

std::uint64_t Catalog::bytes() const {
  std::uint64_t total = 0;
  for (const auto& [path, item] : items) {
    total += item.size;
  }
  return total;
}

std::uint64_t Catalog::cost() const {
  std::uint64_t total = 0;
  for (const auto& [path, item] : items) {
    total += item.kind == Item::Kind::removed ? 0 : cost_of(item);
  }
  return total;
}

std::size_t Catalog::count() const {
  return static_cast<std::size_t>(std::ranges::count_if(items, [](const auto& entry) {
    return entry.second.kind == Item::Kind::file || entry.second.kind == Item::Kind::symlink;
  }));
}

}  // namespace ci_driver::store
