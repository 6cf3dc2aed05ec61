#include "ci_driver/store/store.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/http/transfer.hpp"
#include "ci_driver/store/eviction.hpp"
#include "layout.hpp"
#include "local_entries.hpp"
#include "remote_entries.hpp"
#include "unpacked_copy.hpp"

namespace ci_driver::store {
namespace {

/// With a chunk and its blob for each, this also bounds the memory.
constexpr std::size_t k_most_threads = http::k_connections;
/// What a file or a folder may take on disk beyond its bytes.
constexpr std::uint64_t k_disk_block = 4096;

/// Only a file's owner may link to it, so users who share a home each get a store.
fs::path folder_in(const fs::path& home) {
  const fs::path first = home / "store";
  ::mkdir(first.c_str(), ACCESSPERMS);  // This settles whose it is, if two users start together.
  struct stat status{};
  const bool is_anothers = ::stat(first.c_str(), &status) == 0 && status.st_uid != ::geteuid();
  return (is_anothers ? home / fmt::format("store-{}", ::geteuid()) : first) / k_version;
}

Pace local_pace(const Store& store) {
  return {std::min(usable_cpus(), k_most_threads), store.options().shows_progress};
}

Pace remote_pace(const Store& store) {
  return {k_most_threads, store.options().shows_progress};
}

/// Its blobs, its description and its folder.
std::uint64_t disk_for(const Entry& entry) {
  return entry.stored_size + ((entry.chunks.size() + 3) * k_disk_block);
}

std::uint64_t disk_for(const Index& index, const std::vector<std::size_t>& files) {
  std::uint64_t bytes = 0;
  for (const std::size_t file : files) {
    bytes += index[file].size + k_disk_block;
  }
  return bytes;
}

void unpack_copy(const Store& store, const Entry& entry, const BlobSource& source, const Pace& pace,
                 const fs::path& destination) {
  const Index index = read_index(entry, source);
  retry_when_full(store, destination.parent_path(), entry.size, [&] {
    Staging staging(destination);
    unpack_chunks(entry, index, files_of(index), staging.scratch(), source, pace);
    staging.install(index, staging.scratch());
  });
}

TimeFloor floor_of(const Destination& destination) {
  return destination.not_before ? TimeFloor(nanoseconds_at_least(*destination.not_before))
                                : std::nullopt;
}

/// Null where the tree had to be a copy of its own.
std::unique_ptr<UnpackedCopy> materialize_once(const Store& store, const Slot& slot,
                                               const Entry& entry, const BlobSource& source,
                                               const Pace& pace, const Destination& destination) {
  const Index index = read_index(entry, source);
  Staging staging(destination.path);
  auto unpacked = staging.can_link_from(slot.folder())
                      ? UnpackedCopy::take(slot.copies_folder(), entry, index, destination.path)
                      : std::nullopt;
  const fs::path files = unpacked ? unpacked->folder() : staging.scratch();
  const std::vector<std::size_t> missing = unpacked ? unpacked->drop_unfit() : files_of(index);
  log::debug("{}: unpacking {}, as the rest are unpacked already", entry.key,
             count_of(missing.size(), "file"));
  const std::uint64_t growth = unpacked ? disk_for(index, missing) : 0;
  expect_growth(store, growth);
  try {
    unpack_chunks(entry, index, missing, files, source, pace);
  } catch (...) {
    std::ignore = try_remove_tree(files);  // It may be what filled the disk.
    throw;
  }
  // The tree that is there may link to the pool's files, and must be seen with its own times.
  if (destination.before) {
    destination.before();
  }
  const TimeFloor floor = floor_of(destination);
  if (unpacked) {
    unpacked->lift_times(index, floor);
  } else {
    set_file_times(index, files, std::nullopt, floor);
  }
  staging.install(index, files, floor);
  if (destination.after) {
    destination.after(entry);
  }
  if (!unpacked) {
    return nullptr;
  }
  unpacked->watch();
  if (growth > 0) {
    account_for_growth(store, growth);
  }
  return std::make_unique<UnpackedCopy>(std::move(*unpacked));
}

std::unique_ptr<UnpackedCopy> materialize(const Store& store, const Slot& slot, const Entry& entry,
                                          const BlobSource& source, const Pace& pace,
                                          const Destination& destination) {
  std::unique_ptr<UnpackedCopy> unpacked;
  retry_when_full(store, destination.path.parent_path(), entry.size, [&] {
    unpacked = materialize_once(store, slot, entry, source, pace, destination);
  });
  return unpacked;
}

/// Like `Slot::use`, whose folder may be the first thing that a full disk refuses.
Fd use_slot(const Store& store, const Slot& slot) {
  Fd use;
  retry_when_full(store, store.folder(), 0, [&] { use = slot.use(); });
  return use;
}

Entry pack_into(const Store& store, const Slot& slot, const std::string& key, const fs::path& root,
                const Index& index, StringMap notes) {
  Entry entry{.key = key,
              .scope = store.options().scopes.own,
              .saved = seconds_since_1970(),
              .notes = std::move(notes)};
  const std::uint64_t at_most = disk_for(index, files_of(index));
  expect_growth(store, at_most);
  retry_when_full(store, store.folder(), at_most, [&] {
    try {
      const Fd filling = slot.fill();
      pack_chunks(root, index, entry, std::bind_front(&Slot::put_blob, &slot), local_pace(store));
      slot.commit(entry);
    } catch (...) {
      slot.remove_stray_blobs();
      throw;
    }
  });
  return entry;
}

/// Makes the files of a tree that was just saved its unpacked copy, where links allow that.
std::unique_ptr<UnpackedCopy> adopt_tree(const Slot& slot, const Entry& entry, const Index& index,
                                         const fs::path& root) {
  auto unpacked = Staging(root).can_link_from(slot.folder())
                      ? UnpackedCopy::take(slot.copies_folder(), entry, index, root)
                      : std::nullopt;
  if (!unpacked) {
    return nullptr;
  }
  unpacked->adopt(index, root);
  unpacked->watch();
  return std::make_unique<UnpackedCopy>(std::move(*unpacked));
}

bool forget_here(const Slot& slot, const std::string& key) {
  try {
    if (slot.has_entry()) {
      slot.withdraw();
      std::ignore = slot.try_remove();
    }
  } catch (const std::runtime_error& error) {
    log::warning("cannot remove {} from {}: {}", key, k_here, error.what());
  }
  return !slot.has_entry();
}

}  // namespace

RestoredTree::RestoredTree(Entry entry, Fd use, std::unique_ptr<UnpackedCopy> unpacked,
                           std::string origin)
    : m_entry(std::move(entry)),
      m_use(std::move(use)),
      m_unpacked(std::move(unpacked)),
      m_origin(std::move(origin)) {}
RestoredTree::RestoredTree(RestoredTree&&) noexcept = default;
RestoredTree& RestoredTree::operator=(RestoredTree&&) noexcept = default;

RestoredTree::~RestoredTree() {
  if (m_unpacked) {
    m_unpacked->settle();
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

void Store::give_up_on(const Remote& remote, const std::exception& error) const {
  if (&remote != m_options.remote.get() || !m_is_remote_down->exchange(true)) {
    log::warning("going on without the store {}: {}", remote.address(), error.what());
  }
}

void Store::check_presence(const Remote& remote) const {
  if (&remote == m_options.remote.get()) {
    remote.check_presence(fs::path(m_folder) += ".remote-" + path_word(remote.address()));
  }
}

std::optional<Entry> Store::ask(const Remote& remote, const std::string& scope,
                                const std::string& key) const {
  try {
    auto entry = read_entry(remote, scope, key);
    check_presence(remote);
    return entry;
  } catch (const InfraError& error) {
    give_up_on(remote, error);
    return std::nullopt;
  }
}

bool Store::with_remote(const std::function<void(const Remote&)>& work) const {
  const Remote* remote = usable_remote();
  if (!remote) {
    return false;
  }
  try {
    check_presence(*remote);
    work(*remote);
    return true;
  } catch (const InfraError& error) {
    give_up_on(*remote, error);
    return false;
  }
}

std::vector<Entry> Store::find_here(const std::string& key) const {
  std::vector<Entry> found;
  for (const std::string& scope : m_options.scopes.readable()) {
    if (auto entry = read_entry(Slot(m_folder, scope, key), scope, key)) {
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
  return {use_slot(*this, slot), slot.claim(on_wait)};
}

std::optional<RestoredTree> Store::restore(const std::string& key,
                                           const Destination& destination) const {
  std::optional<RestoredTree> restored;
  for (const std::string& scope : m_options.scopes.readable()) {
    const Slot slot(m_folder, scope, key);
    if (restored || !slot.has_entry()) {
      continue;
    }
    Fd use = use_slot(*this, slot);
    std::ignore = with_entry(slot, scope, key, [&](const Entry& entry) {
      slot.mark_used();
      auto unpacked =
          materialize(*this, slot, entry, blobs_in(slot), local_pace(*this), destination);
      restored.emplace(entry, std::move(use), std::move(unpacked), k_here);
    });
  }
  return restored;
}

std::optional<RestoredTree> Store::download(const std::string& key, const Destination& destination,
                                            const Remote* other) const {
  for (const std::string& scope : m_options.scopes.readable()) {
    const Remote* remote = other ? other : usable_remote();
    const auto entry = remote ? ask(*remote, scope, key) : std::nullopt;
    if (!entry || entry->is_unreadable) {
      continue;
    }
    const Slot slot(m_folder, scope, key);
    Fd use = use_slot(*this, slot);
    const Fd filling = slot.fill([&] { log::info("waiting for another download of {}", key); });
    if (auto restored = restore(key, destination)) {
      return restored;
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
      expect_growth(*this, disk_for(*entry));
      RestoredTree restored(
          *entry, std::move(use),
          materialize(*this, slot, *entry, keeping, remote_pace(*this), destination),
          remote->address());
      retry_when_full(*this, m_folder, 0, [&] { slot.commit(*entry); });
      account_for_growth(*this, disk_for(*entry));
      return restored;
    } catch (const Damaged& damage) {
      drop_if_current(*remote, *entry, damage);
    } catch (const RemoteError& error) {
      give_up_on(*remote, error);
    }
  }
  return std::nullopt;
}

bool Store::copy(const Entry& entry, const fs::path& destination) const {
  if (entry.is_unreadable) {
    return false;
  }
  const Slot slot(m_folder, entry.scope, entry.key);
  const auto copy_from_here = [&] {
    const Fd use = use_slot(*this, slot);
    return with_entry(slot, entry.scope, entry.key, [&](const Entry& current) {
      slot.mark_used();
      unpack_copy(*this, current, blobs_in(slot), local_pace(*this), destination);
    });
  };
  const auto here = read_entry(slot, entry.scope, entry.key);
  if (here && here->blobs() == entry.blobs() && copy_from_here()) {
    return true;
  }
  const Remote* remote = usable_remote();
  try {
    if (remote) {
      unpack_copy(*this, entry, blobs_in(*remote, entry), remote_pace(*this), destination);
      return true;
    }
  } catch (const Damaged& damage) {
    drop_if_current(*remote, entry, damage);
  } catch (const RemoteError& error) {
    give_up_on(*remote, error);
  }
  return here && here->saved > entry.saved && copy_from_here();
}

Entry Store::save(const std::string& key, const fs::path& root, StringMap notes) const {
  const Slot slot(m_folder, m_options.scopes.own, key);
  const Fd use = use_slot(*this, slot);
  Entry entry = pack_into(*this, slot, key, root, scan(root), std::move(notes));
  account_for_growth(*this, disk_for(entry));
  return entry;
}

RestoredTree Store::save_and_keep(const std::string& key, const fs::path& root,
                                  StringMap notes) const {
  const Slot slot(m_folder, m_options.scopes.own, key);
  Fd use = use_slot(*this, slot);
  const Index index = scan(root);
  Entry entry = pack_into(*this, slot, key, root, index, std::move(notes));
  std::unique_ptr<UnpackedCopy> unpacked;
  retry_when_full(*this, root.parent_path(), 0,
                  [&] { unpacked = adopt_tree(slot, entry, index, root); });
  account_for_growth(*this, disk_for(entry) + (unpacked ? disk_for(index, files_of(index)) : 0));
  if (entry.notes.contains(k_costly_note)) {
    keep_free(*this, root, entry.size);  // Its next build is a stage, which nothing tries again.
  }
  return {std::move(entry), std::move(use), std::move(unpacked), k_here};
}

std::optional<RestoredTree> Store::try_save_and_keep(std::string_view what, const std::string& key,
                                                     const fs::path& root, StringMap notes) const {
  try {
    return save_and_keep(key, root, std::move(notes));
  } catch (const std::runtime_error& error) {
    log::warning("{} was not stored: {}", what, error.what());
    return std::nullopt;
  }
}

bool Store::upload(const Entry& entry, const Remote* other) const {
  const Remote* remote = other ? other : m_options.remote.get();
  if (!remote || !remote->is_writable()) {
    return false;
  }
  if (!other && is_remote_down()) {
    if (entry.notes.contains(k_costly_note)) {
      log::warning("{} was not saved in {}, which is down", entry.key, remote->address());
    }
    return false;
  }
  const Slot slot(m_folder, entry.scope, entry.key);
  try {
    check_presence(*remote);
    const Fd use = use_slot(*this, slot);
    return with_entry(slot, entry.scope, entry.key, [&](Entry own) {
      // An entry of the default branch's may be handed on, but only as the writer's own.
      own.scope = m_options.scopes.own;
      const Strings blobs = own.blobs();
      for_each_chunk(blobs.size(), remote_pace(*this), "sent", [&](std::size_t i) {
        remote->put(blob_name(own, blobs[i]), blobs_in(slot)(blobs[i]));
      });
      remote->put(entry_name(own.scope, own.key), to_json(own));
    });
  } catch (const InfraError& error) {
    log::warning("{} was not saved in {}: {}", entry.key, remote->address(), error.what());
    return false;
  }
}

bool Store::forget(const std::string& key) const {
  const bool is_gone_here = forget_here(Slot(m_folder, m_options.scopes.own, key), key);
  const Remote* remote = usable_remote();
  if (!remote) {
    return is_gone_here && !m_options.remote;
  }
  const std::string name = entry_name(m_options.scopes.own, key);
  try {
    check_presence(*remote);
    if (remote->is_writable()) {
      remote->remove(name);
    }
    return is_gone_here && (remote->is_writable() || !remote->get(name));
  } catch (const std::exception& error) {
    log::warning("cannot remove {} from {}: {}", key, remote->address(), error.what());
    return false;
  }
}

}  // namespace ci_driver::store
