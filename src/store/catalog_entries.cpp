#include "catalog_entries.hpp"

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "remote_entries.hpp"

namespace ci_driver::store {

Entry entry_of(const Catalog& catalog, const std::string& scope, const std::string& key,
               const BlobSink& sink) {
  const std::string index = compress_blob(encode_catalog(catalog));
  Entry entry{.key = key,
              .scope = scope,
              .saved = seconds_since_1970(),
              .size = catalog.bytes(),
              .stored_size = index.size(),
              .index = sha256(index)};
  for (const auto& [digest, size] : catalog.blobs) {
    entry.chunks.push_back(digest);
    entry.stored_size += size.stored;
  }
  sink(entry.index, index);
  return entry;
}

Catalog catalog_of(const Entry& entry, const BlobSource& source) {
  return decode_catalog(decompress_index(source(entry.index)));
}

RemoteCatalog::RemoteCatalog(const Remote& remote, std::string scope, std::string key)
    : m_remote(&remote),
      m_address{.key = std::move(key), .scope = std::move(scope)},
      m_twins(list_twins()) {
  Strings seen;
  for (const std::string& twin : m_twins) {
    read(twin, seen);
  }
  read(m_address.key, seen);  // Last, as it has what was in a twin that has gone meanwhile.
}

Strings RemoteCatalog::list_twins() const {
  constexpr std::string_view extension = ".json";
  const std::string folder = entries_folder(path_word(m_address.scope));
  const std::string start = fmt::format("{}/{}-", folder, m_address.key);
  Strings keys;
  const auto visit = [&](const RemoteFile& file) {
    if (file.name.starts_with(start) && file.name.ends_with(extension)) {
      const std::string_view name = last_part_of(file.name);
      keys.emplace_back(name.substr(0, name.size() - extension.size()));
    }
    return file.name.starts_with(start);
  };
  try {
    if (m_remote->can_list()) {
      m_remote->list(folder, start, visit);
    }
  } catch (const InfraError& error) {  // A bucket may allow reading and deny a listing.
    log::debug("{}", error.what());
  }
  return keys;
}

void RemoteCatalog::read(const std::string& key, Strings& seen) {
  const auto entry = read_entry(*m_remote, m_address.scope, key);
  if (!entry || has(seen, entry->index)) {
    return;
  }
  seen.push_back(entry->index);
  try {
    m_catalog.merge(catalog_of(*entry, blobs_in(*m_remote, *entry)));
  } catch (const Damaged& damage) {
    log::warning("{} in {} is damaged: {}", key, m_remote->address(), damage.what());
  }
}

std::string RemoteCatalog::blob(const std::string& digest) const {
  return blobs_in(*m_remote, m_address)(digest);
}

std::uint64_t RemoteCatalog::replace(const Catalog& catalog, const Digests& lost,
                                     const BlobSource& source, const Pace& pace) const {
  const BlobSink put = [&](const std::string& digest, std::string_view bytes) {
    m_remote->put(blob_name(m_address, digest), bytes);
  };
  Strings missing;
  std::uint64_t bytes = 0;
  for (const auto& [digest, size] : catalog.blobs) {
    if (!m_catalog.blobs.contains(digest) || lost.contains(digest)) {
      missing.push_back(digest);
      bytes += size.stored;
    }
  }
  for_each_chunk(missing.size(), pace, "sent",
                 [&](std::size_t i) { put(missing[i], source(missing[i])); });
  Entry entry = entry_of(catalog, m_address.scope, m_address.key, put);
  const std::string twin = fmt::format("{}-{:.16}", m_address.key, entry.index);
  for (const std::string& key : {twin, m_address.key}) {
    entry.key = key;
    m_remote->put(entry_name(entry.scope, key), to_json(entry));
  }
  for (const std::string& merged : m_twins) {
    if (merged != twin) {
      m_remote->remove(entry_name(entry.scope, merged));
    }
  }
  return bytes;
}

}  // namespace ci_driver::store
