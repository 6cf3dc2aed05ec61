#pragma once

#include "catalog.hpp"
#include "chunks.hpp"
#include "ci_driver/store/remote.hpp"

// A lasting folder is stored as an entry whose index is its catalog. So eviction, verification and
// garbage collection treat it like any other.
namespace ci_driver::store {

/// Gives `sink` the catalog's own blob, and returns the entry that names it.
[[nodiscard]] Entry entry_of(const Catalog& catalog, const std::string& scope,
                             const std::string& key, const BlobSink& sink);
/// Throws Damaged.
[[nodiscard]] Catalog catalog_of(const Entry& entry, const BlobSource& source);

/// One scope's lasting folder in a remote.
///
/// A remote has no lock, so of two writers the later would replace the other's entry. Each
/// therefore also writes a *twin* of its entry, under a key of its own, and removes only the twins
/// that it has merged. Readers merge all that they find.
class RemoteCatalog {
public:
  /// Reads it. Damage is a warning. Throws an InfraError if the remote is down.
  RemoteCatalog(const Remote& remote, std::string scope, std::string key);

  [[nodiscard]] const Catalog& catalog() const { return m_catalog; }
  /// Throws Damaged or an InfraError.
  [[nodiscard]] std::string blob(const std::string& digest) const;

  /// Stores `catalog` in its place, and sends the blobs that it lacks or has `lost`. Returns their
  /// size.
  // NOLINTNEXTLINE(*-nodiscard)
  std::uint64_t replace(const Catalog& catalog, const Digests& lost, const BlobSource& source,
                        const Pace& pace) const;

private:
  [[nodiscard]] Strings list_twins() const;
  void read(const std::string& key, Strings& seen);

  const Remote* m_remote;
  Entry m_address;  ///< Has only the key and the scope.
  Strings m_twins;
  Catalog m_catalog;
};

}  // namespace ci_driver::store
