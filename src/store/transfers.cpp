// The parts of Store that use a remote.

#include "ci_driver/base/log.hpp"
#include "ci_driver/store/eviction.hpp"
#include "ci_driver/store/store.hpp"
#include "local_entries.hpp"
#include "materialize.hpp"
#include "remote_entries.hpp"
#include "resources.hpp"

namespace ci_driver::store {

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

std::vector<Entry> Store::find_in_remote(const std::string& key) const {
  return find_in_remote(key, m_options.scopes.readable());
}

std::vector<Entry> Store::find_in_remote(const std::string& key, const Strings& scopes) const {
  std::vector<Entry> found;
  for (const std::string& scope : scopes) {
    if (auto entry = usable_remote() ? ask(*m_options.remote, scope, key) : std::nullopt) {
      found.push_back(std::move(*entry));
    }
  }
  return found;
}

std::vector<Entry> Store::find_in(const Remote& other, const std::string& key) const {
  std::vector<Entry> found;
  for (const std::string& scope : m_options.scopes.readable()) {
    if (auto entry = ask(other, scope, key)) {
      found.push_back(std::move(*entry));
    }
  }
  return found;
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
      // It may be the default branch's entry, but a writer writes only to its own scope.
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

void Store::forget(const std::string& key) const {
  const Slot slot(m_folder, m_options.scopes.own, key);
  try {
    if (slot.has_entry()) {
      slot.withdraw();
      std::ignore = slot.try_remove();
    }
  } catch (const std::runtime_error& error) {
    log::warning("cannot remove {} from {}: {}", key, k_here, error.what());
  }
  const Remote* remote = usable_remote();
  try {
    if (remote && remote->is_writable()) {
      check_presence(*remote);
      remote->remove(entry_name(m_options.scopes.own, key));
    }
  } catch (const std::exception& error) {
    log::warning("cannot remove {} from {}: {}", key, remote->address(), error.what());
  }
}

}  // namespace ci_driver::store
