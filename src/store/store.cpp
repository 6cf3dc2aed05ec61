// The parts of Store that use only this machine's store. transfers.cpp has the others.

#include "ci_driver/store/store.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/store/eviction.hpp"
#include "local_entries.hpp"
#include "materialize.hpp"
#include "resources.hpp"

namespace ci_driver::store {
namespace {

/// Only a file's owner may link to it, so users who share a home each get a store.
fs::path folder_in(const fs::path& home) {
  const fs::path first = home / "store";
  ::mkdir(first.c_str(), ACCESSPERMS);  // This settles whose it is, if two users start together.
  struct stat status{};
  const bool is_anothers = ::stat(first.c_str(), &status) == 0 && status.st_uid != ::geteuid();
  return (is_anothers ? home / fmt::format("store-{}", ::geteuid()) : first) / k_version;
}

Entry pack_into(const Store& store, const Slot& slot, const std::string& key, const fs::path& root,
                const Index& index, StringMap notes) {
  Entry entry{.key = key,
              .scope = store.options().scopes.own,
              .saved = seconds_since_1970(),
              .notes = std::move(notes)};
  if (const Duration age = store.options().record_age;
      is_record(key) && age != k_default_record_age) {
    entry.notes[k_record_age_note] = fmt::format("{}", age.count());
  }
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
  Options options = m_options;
  options.scopes = {scope, scope};
  options.remote = nullptr;
  return Store(std::move(options));
}

std::vector<Entry> Store::find_here(const std::string& key) const {
  return find_here(key, m_options.scopes.readable());
}

std::vector<Entry> Store::find_here(const std::string& key, const Strings& scopes) const {
  std::vector<Entry> found;
  for (const std::string& scope : scopes) {
    if (auto entry = read_entry(Slot(m_folder, scope, key), scope, key)) {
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

}  // namespace ci_driver::store
