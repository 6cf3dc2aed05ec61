#pragma once

#include "catalog_entries.hpp"
#include "ci_driver/store/store.hpp"
#include "slot.hpp"

namespace ci_driver::store {

/// One scope's lasting folder in this machine's store. One process at a time has it, while it
/// moves files in or out, and never while a stage runs.
class Shelf {
public:
  /// Waits for its turn, and reads the catalog. A damaged one is a warning, and counts as empty.
  Shelf(const Store& store, std::string scope, std::string key);

  [[nodiscard]] const std::string& scope() const { return m_scope; }
  [[nodiscard]] const Slot& slot() const { return m_slot; }
  [[nodiscard]] const Catalog& catalog() const { return m_catalog; }

  /// Merges in the catalogs of `remotes`, trims the result to `size`, and downloads what this
  /// machine lacks. Files that cannot be had are left out. Returns the blobs that a remote names,
  /// and has lost.
  Digests gather(const std::vector<RemoteCatalog>& remotes, std::uint64_t size);
  /// Replaces the catalog, whose blobs must be in the slot.
  void commit(Catalog catalog);

  /// Throws Damaged, and then removes the blob, so that the next `gather` replaces it.
  [[nodiscard]] std::string blob(const std::string& digest) const;

private:
  const Store* m_store;
  std::string m_scope;
  std::string m_key;
  Slot m_slot;
  Fd m_use;
  Fd m_fill;
  Catalog m_catalog;
};

}  // namespace ci_driver::store
