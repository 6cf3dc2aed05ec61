#include "shelf.hpp"

#include <mutex>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/store/eviction.hpp"
#include "local_entries.hpp"
#include "resources.hpp"

namespace ci_driver::store {
namespace {

/// A process that is stopped in the middle of a transfer must not hold up other jobs for ever.
constexpr Duration k_longest_wait_for_shelf = std::chrono::minutes(10);

Fd wait_for_shelf(const Slot& slot) {
  if (Deadline::current() != nullptr) {
    return slot.fill();
  }
  const Deadline limit(k_longest_wait_for_shelf, "another job's transfer of it takes too long");
  return slot.fill();
}

/// Fetches blobs into a slot, from several threads.
class BlobDownloader {
public:
  BlobDownloader(const Slot& slot, const std::vector<RemoteCatalog>& remotes)
      : m_slot(slot), m_remotes(remotes) {}

  void download(const std::string& digest) {
    bool has_come = false;
    for (const RemoteCatalog& remote : m_remotes) {
      has_come = has_come || (remote.catalog().blobs.contains(digest) && try_from(remote, digest));
    }
    if (!has_come) {
      const std::scoped_lock lock(m_mutex);
      absent.insert(digest);
    }
  }

  Digests absent;
  Digests lost;
  std::string trouble;

private:
  bool try_from(const RemoteCatalog& remote, const std::string& digest) {
    if (const std::scoped_lock lock(m_mutex); m_failed.contains(&remote)) {
      return false;
    }
    try {
      m_slot.put_blob(digest, remote.blob(digest));
      return true;
    } catch (const Damaged& damage) {
      const std::scoped_lock lock(m_mutex);
      lost.insert(digest);
      trouble = damage.what();
    } catch (const InfraError& error) {
      const std::scoped_lock lock(m_mutex);
      m_failed.insert(&remote);
      trouble = error.what();
    }
    return false;
  }

  const Slot& m_slot;
  const std::vector<RemoteCatalog>& m_remotes;
  std::mutex m_mutex;
  std::set<const RemoteCatalog*> m_failed;
};

}  // namespace

Shelf::Shelf(const Store& store, std::string scope, std::string key)
    : m_store(&store),
      m_scope(std::move(scope)),
      m_key(std::move(key)),
      m_slot(store.folder(), m_scope, m_key),
      m_use(use_slot(store, m_slot)),
      m_fill(wait_for_shelf(m_slot)) {
  try {
    if (const auto entry = m_slot.read()) {
      m_catalog = catalog_of(*entry, blobs_in(m_slot));
      m_slot.mark_used();
    }
  } catch (const Damaged& damage) {
    log::warning("dropping {} from {}: {}", m_key, k_here, damage.what());
    m_slot.withdraw();
  }
}

Digests Shelf::gather(const std::vector<RemoteCatalog>& remotes, std::uint64_t size) {
  Catalog merged = m_catalog;
  std::uint64_t largest = std::max(size, m_catalog.cost());
  for (const RemoteCatalog& remote : remotes) {
    merged.merge(remote.catalog());
    largest = std::max(largest, remote.catalog().cost());
  }
  // A pull request can edit the size, which must take nothing from the default branch.
  merged.trim(m_scope == m_store->options().scopes.own ? size : largest);
  Strings missing;
  std::uint64_t bytes = 0;
  for (const auto& [digest, blob] : merged.blobs) {
    if (size_or_zero(m_slot.folder() / digest) != blob.stored) {
      missing.push_back(digest);
      bytes += blob.stored;
    }
  }
  keep_free(*m_store, m_store->folder(), bytes);
  expect_growth(*m_store, bytes);
  BlobDownloader downloader(m_slot, remotes);
  for_each_chunk(missing.size(), remote_pace(*m_store), "received",
                 [&](std::size_t i) { downloader.download(missing[i]); });
  if (!downloader.absent.empty()) {
    const std::size_t before = merged.count();
    merged.drop_files_in(downloader.absent);
    log::warning("{} lacks {}: {}", m_key, count_of(before - merged.count(), "file"),
                 downloader.trouble.empty() ? "it is damaged" : downloader.trouble);
  }
  commit(std::move(merged));
  return downloader.lost;
}

void Shelf::commit(Catalog catalog) {
  if (catalog == m_catalog) {
    return;
  }
  std::uint64_t growth = 0;
  for (const auto& [digest, size] : catalog.blobs) {
    growth += m_catalog.blobs.contains(digest) ? 0 : size.stored;
  }
  retry_when_full(*m_store, m_store->folder(), 0, [&] {
    m_slot.commit_and_keep_copies(
        entry_of(catalog, m_scope, m_key, std::bind_front(&Slot::put_blob, &m_slot)));
  });
  m_catalog = std::move(catalog);
  account_for_growth(*m_store, growth);
}

std::string Shelf::blob(const std::string& digest) const {
  try {
    return blobs_in(m_slot)(digest);
  } catch (const Damaged&) {
    std::ignore = try_remove_tree(m_slot.folder() / digest);
    throw;
  }
}

}  // namespace ci_driver::store
