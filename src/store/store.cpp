#include "ci_driver/store/store.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "chunks.hpp"
#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/http/transfer.hpp"
#include "ci_driver/store/upkeep.hpp"
#include "layout.hpp"
#include "pool.hpp"
#include "slot.hpp"

namespace ci_driver::store {
namespace {

constexpr const char* k_version = "v1";
constexpr const char* k_here = "this machine's store";
/// With a chunk and its blob for each, this also bounds the memory.
constexpr std::size_t k_most_threads = http::k_connections;

/// A fault of the remote, and so not of this machine.
class RemoteFault : public Fault {
public:
  using Fault::Fault;
};

/// Only a file's owner may link to it, so users who share a home each get a store.
fs::path folder_in(const fs::path& home) {
  struct stat status{};
  const bool is_anothers =
      ::stat((home / "store").c_str(), &status) == 0 && status.st_uid != ::geteuid();
  return home / (is_anothers ? fmt::format("store-{}", ::geteuid()) : "store") / k_version;
}

std::string entry_name(const std::string& scope, const std::string& key) {
  return fmt::format("{}/{}/entries/{}.json", k_version, path_word(scope), path_word(key));
}

std::string blob_name(const Entry& entry, const std::string& digest) {
  return fmt::format("{}/{}/blobs/{}", k_version, path_word(entry.scope), digest);
}

Pace local_pace(const Store& store) {
  return {std::min(usable_cpus(), k_most_threads), store.options().shows_progress};
}

Pace remote_pace(const Store& store) {
  return {k_most_threads, store.options().shows_progress};
}

BlobSource blobs_in(const Slot& slot) {
  return [&slot](const std::string& digest) {
    if (auto blob = slot.blob(digest)) {
      return std::move(*blob);
    }
    throw Damaged("blob {:.12} is missing, or does not match its digest", digest);
  };
}

BlobSource blobs_in(const Remote& remote, const Entry& entry) {
  return [&](const std::string& digest) {
    for (int attempt = 0; attempt < 2; ++attempt) {  // It may have been damaged on the way.
      try {
        if (auto blob = remote.get(blob_name(entry, digest)); blob && sha256(*blob) == digest) {
          return std::move(*blob);
        }
      } catch (const Fault& fault) {
        throw RemoteFault("{}", fault.what());
      }
    }
    throw Damaged("blob {:.12} is missing, or does not match its digest", digest);
  };
}

void drop(const Slot& slot, const std::string& key, const Damaged& damage) {
  log::warning("dropping {} from {}: {}", key, k_here, damage.what());
  slot.withdraw();
}

/// Else every later plan would count on it again.
void drop(const Remote& remote, const std::string& scope, const std::string& key,
          const Damaged& damage) {
  log::warning("{} in {} is damaged: {}", key, remote.address(), damage.what());
  try {
    if (remote.is_writable()) {
      remote.remove(entry_name(scope, key));
    }
  } catch (const Fault& fault) {
    log::warning("{}", fault.what());
  }
}

std::optional<Entry> read_or_drop(const Slot& slot, const std::string& key) {
  try {
    return slot.read();
  } catch (const Damaged& damage) {
    drop(slot, key, damage);
    return std::nullopt;
  }
}

void unpack_copy(const Entry& entry, const BlobSource& source, const Pace& pace,
                 const fs::path& destination) {
  const Index index = read_index(entry, source);
  Staging staging(destination);
  unpack_chunks(entry, index, files_of(index), staging.scratch(), source, pace);
  staging.install(index, staging.scratch());
}

/// Null where the tree had to be a copy of its own.
std::unique_ptr<Pool> lend(const Slot& slot, const Entry& entry, const BlobSource& source,
                           const Pace& pace, const Destination& destination) {
  const Index index = read_index(entry, source);
  Staging staging(destination.path);
  auto pool = staging.can_link_from(slot.folder())
                  ? Pool::take(slot.pools(), index, destination.path)
                  : std::nullopt;
  const fs::path files = pool ? pool->folder() : staging.scratch();
  const std::vector<std::size_t> missing = pool ? pool->drop_unfit() : files_of(index);
  log::debug("{}: unpacking {}, as the rest are unpacked already", entry.key,
             count_of(missing.size(), "file"));
  try {
    unpack_chunks(entry, index, missing, files, source, pace);
  } catch (...) {
    std::ignore = try_remove_tree(files);  // It may be what filled the disk.
    throw;
  }
  if (destination.before) {
    destination.before();
  }
  staging.install(index, files);
  if (destination.after) {
    destination.after(entry);
  }
  if (!pool) {
    return nullptr;
  }
  pool->watch();
  return std::make_unique<Pool>(std::move(*pool));
}

Entry pack_into(const Store& store, const Slot& slot, const std::string& key, const fs::path& root,
                const Index& index, StringMap notes) {
  Entry entry{.key = key,
              .scope = store.options().scopes.own,
              .saved = seconds_since_1970(),
              .notes = std::move(notes)};
  const Fd filling = slot.fill();
  slot.withdraw();
  try {
    pack_chunks(root, index, entry, std::bind_front(&Slot::put_blob, &slot), local_pace(store));
    slot.commit(entry);
  } catch (...) {
    slot.remove_blobs_but({});
    throw;
  }
  return entry;
}

}  // namespace

Loan::Loan(Entry entry, Fd use, std::unique_ptr<Pool> pool, std::string origin)
    : m_entry(std::move(entry)),
      m_use(std::move(use)),
      m_pool(std::move(pool)),
      m_origin(std::move(origin)) {}
Loan::Loan(Loan&&) noexcept = default;
Loan& Loan::operator=(Loan&&) noexcept = default;

Loan::~Loan() {
  if (m_pool) {
    m_pool->settle();
  }
}

Store::Store(Options options)
    : m_options(std::move(options)), m_folder(folder_in(m_options.home)) {}

Store Store::in_scope(const std::string& scope) const {
  return Store(
      {m_options.home, {scope, scope}, m_options.budget, nullptr, m_options.shows_progress});
}

const Remote* Store::usable_remote() const {
  return *m_is_remote_down ? nullptr : m_options.remote.get();
}

void Store::give_up_on(const Remote& remote, const std::exception& trouble) const {
  if (&remote != m_options.remote.get() || !m_is_remote_down->exchange(true)) {
    log::warning("going on without the store {}: {}", remote.address(), trouble.what());
  }
}

std::optional<Entry> Store::ask(const Remote& remote, const std::string& scope,
                                const std::string& key) const {
  try {
    const auto bytes = remote.get(entry_name(scope, key));
    auto entry = bytes ? std::optional(entry_from_json(*bytes)) : std::nullopt;
    if (entry && (entry->key != key || entry->scope != scope)) {
      throw Damaged("it is another key's or another scope's");
    }
    return entry;
  } catch (const Damaged& damage) {
    drop(remote, scope, key, damage);
  } catch (const Fault& fault) {
    give_up_on(remote, fault);
  }
  return std::nullopt;
}

std::vector<Entry> Store::find_here(const std::string& key) const {
  std::vector<Entry> found;
  for (const std::string& scope : m_options.scopes.readable()) {
    if (auto entry = read_or_drop(Slot(m_folder, scope, key), key)) {
      found.push_back(std::move(*entry));
    }
  }
  return found;
}

std::vector<Entry> Store::find_in_remote(const std::string& key) const {
  std::vector<Entry> found;
  for (const std::string& scope : m_options.scopes.readable()) {
    if (auto entry = usable_remote() ? ask(*m_options.remote, scope, key) : std::nullopt) {
      found.push_back(std::move(*entry));
    }
  }
  return found;
}

Claim Store::claim(const std::string& key, const std::function<void()>& on_wait) const {
  const Slot slot(m_folder, m_options.scopes.own, key);
  return {slot.use(), slot.claim(on_wait)};
}

std::optional<Loan> Store::restore(const std::string& key, const Destination& destination) const {
  for (const Entry& found : find_here(key)) {
    const Slot slot(m_folder, found.scope, key);
    Fd use = slot.use();
    try {
      if (const auto entry = slot.read()) {  // It may have been evicted before the lock was taken.
        slot.mark_used();
        return Loan(*entry, std::move(use),
                    lend(slot, *entry, blobs_in(slot), local_pace(*this), destination), k_here);
      }
    } catch (const Damaged& damage) {
      drop(slot, key, damage);
    }
  }
  return std::nullopt;
}

std::optional<Loan> Store::download(const std::string& key, const Destination& destination,
                                    const Remote* other) const {
  for (const std::string& scope : m_options.scopes.readable()) {
    const Remote* remote = other ? other : usable_remote();
    const auto entry = remote ? ask(*remote, scope, key) : std::nullopt;
    if (!entry) {
      continue;
    }
    const Slot slot(m_folder, scope, key);
    Fd use = slot.use();
    const Fd filling = slot.fill([&] { log::info("waiting for another download of {}", key); });
    if (auto loan = restore(key, destination)) {
      return loan;
    }
    // Blobs are kept as they come, so a download that broke off goes on where it stopped.
    const BlobSource keeping = [&, fetch = blobs_in(*remote, *entry)](const std::string& digest) {
      auto blob = slot.blob(digest);
      if (!blob) {
        blob = fetch(digest);
        slot.put_blob(digest, *blob);
      }
      return std::move(*blob);
    };
    try {
      slot.withdraw();
      Loan loan(*entry, std::move(use),
                lend(slot, *entry, keeping, remote_pace(*this), destination), remote->address());
      slot.commit(*entry);
      evict(*this);
      return loan;
    } catch (const Damaged& damage) {
      drop(*remote, scope, key, damage);
    } catch (const RemoteFault& fault) {
      give_up_on(*remote, fault);
    }
  }
  return std::nullopt;
}

bool Store::copy(const Entry& entry, const fs::path& destination) const {
  const Slot slot(m_folder, entry.scope, entry.key);
  if (const auto here = read_or_drop(slot, entry.key); here && here->blobs() == entry.blobs()) {
    try {
      const Fd use = slot.use();
      slot.mark_used();
      unpack_copy(entry, blobs_in(slot), local_pace(*this), destination);
      return true;
    } catch (const Damaged& damage) {
      drop(slot, entry.key, damage);
    }
  }
  const Remote* remote = usable_remote();
  try {
    if (remote) {
      unpack_copy(entry, blobs_in(*remote, entry), remote_pace(*this), destination);
      return true;
    }
  } catch (const Damaged& damage) {
    drop(*remote, entry.scope, entry.key, damage);
  } catch (const RemoteFault& fault) {
    give_up_on(*remote, fault);
  }
  return false;
}

Entry Store::save(const std::string& key, const fs::path& root, StringMap notes) const {
  const Slot slot(m_folder, m_options.scopes.own, key);
  const Fd use = slot.use();
  Entry entry = pack_into(*this, slot, key, root, scan(root), std::move(notes));
  evict(*this);
  return entry;
}

Loan Store::save_and_lend(const std::string& key, const fs::path& root, StringMap notes) const {
  const Slot slot(m_folder, m_options.scopes.own, key);
  Fd use = slot.use();
  const Index index = scan(root);
  Entry entry = pack_into(*this, slot, key, root, index, std::move(notes));
  auto pool = Staging(root).can_link_from(slot.folder()) ? Pool::take(slot.pools(), index, root)
                                                         : std::nullopt;
  if (pool) {
    pool->adopt(index, root);
    pool->watch();
  }
  evict(*this);
  return {std::move(entry), std::move(use),
          pool ? std::make_unique<Pool>(std::move(*pool)) : nullptr, k_here};
}

std::optional<Loan> Store::try_save_and_lend(std::string_view what, const std::string& key,
                                             const fs::path& root, StringMap notes) const {
  try {
    return save_and_lend(key, root, std::move(notes));
  } catch (const std::runtime_error& trouble) {
    log::warning("{} was not stored: {}", what, trouble.what());
    return std::nullopt;
  }
}

bool Store::upload(const Entry& entry, const Remote* other) const {
  const Remote* remote = other ? other : usable_remote();
  if (!remote || !remote->is_writable()) {
    return false;
  }
  const Slot slot(m_folder, entry.scope, entry.key);
  // An entry of the default branch's may be handed on, but only as the writer's own.
  Entry own = entry;
  own.scope = m_options.scopes.own;
  try {
    const Fd use = slot.use();
    const Strings blobs = entry.blobs();
    for_each_chunk(blobs.size(), remote_pace(*this), "sent", [&](std::size_t i) {
      remote->put(blob_name(own, blobs[i]), blobs_in(slot)(blobs[i]));
    });
    remote->put(entry_name(own.scope, own.key), to_json(own));
    return true;
  } catch (const Damaged& damage) {
    drop(slot, entry.key, damage);
  } catch (const Fault& fault) {
    log::warning("{} was not saved in {}: {}", entry.key, remote->address(), fault.what());
  }
  return false;
}

}  // namespace ci_driver::store
