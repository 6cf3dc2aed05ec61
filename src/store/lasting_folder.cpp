#include "ci_driver/store/lasting_folder.hpp"

#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/size.hpp"
#include "ci_driver/store/eviction.hpp"
#include "folder_place.hpp"
#include "resources.hpp"
#include "shelf.hpp"
#include "working_tree.hpp"

namespace ci_driver::store {
namespace {

/// All that GitHub's cache holds for a repository, unless its owner pays for more.
constexpr std::uint64_t k_largest_staged = std::uint64_t{10} * 1024 * k_mebibyte;
constexpr std::uint64_t k_bookkeeping = 64 * std::uint64_t{1024};

/// It is its own `path_word`, so that its twins can be found by the start of their names. A later
/// format gets other keys.
std::string folder_key(const std::string& name, const std::string& family) {
  return fmt::format("{}{:.64}-{:.16}", k_folder_prefix, replace_all(name, ".", "_"),
                     Hasher().add("format", "1").add("name", name).add("family", family).hex());
}

/// Unlike `Store::with_remote`, it does not give up on the remote, which the cell's needs and
/// records may still reach.
bool try_remote(const Store& store, const std::string& failure,
                const std::function<void(const Remote&)>& work) {
  bool is_done = false;
  store.with_remote([&](const Remote& remote) {
    try {
      work(remote);
      is_done = true;
    } catch (const InfraError& error) {
      log::warning("{} {}: {}", failure, remote.address(), error.what());
    }
  });
  return is_done;
}

Catalog view_of(const std::vector<Shelf>& shelves, std::uint64_t size) {
  Catalog view;
  for (const Shelf& shelf : shelves) {
    view.merge(shelf.catalog());
  }
  view.trim(size);
  return view;
}

BlobSource blobs_on(const std::vector<Shelf>& shelves) {
  return [&shelves](const std::string& digest) {
    return std::ranges::find_if(
               shelves, [&](const Shelf& shelf) { return shelf.catalog().blobs.contains(digest); })
        ->blob(digest);
  };
}

/// The catalog with the job's changes, whose files are yet to be packed.
Catalog with_changes(Catalog catalog, const TreeChanges& changes) {
  for (const std::string& path : changes.used) {
    const Item& now = changes.state.at(path);
    if (const auto item = catalog.items.find(path);
        item != catalog.items.end() && item->second.has_content_of(now)) {
      item->second.used = std::max(item->second.used, now.used);
      item->second.modified = now.modified;
    }
  }
  catalog.merge({changes.written});
  return catalog;
}

bool has_same_file(const Items& some, const Items& others, const std::string& path) {
  const auto one = some.find(path);
  const auto other = others.find(path);
  return one != some.end() && other != others.end() && one->second.has_content_of(other->second);
}

/// GitHub's cache takes only the whole folder, and a tool such as ccache updates a few counters
/// even when it adds nothing.
bool is_worth_staging(const LastingFolder::Closed& closed, std::uint64_t whole) {
  return closed.removed > 0 ||
         (closed.saved.files > 0 && closed.saved.bytes >= std::min(whole / 100, k_bookkeeping));
}

}  // namespace

fs::path folder_places(const Store& store) {
  return fs::absolute(store.folder().parent_path() / "folders");
}

void sweep_folder_places(const Store& store) {
  FolderPlace::sweep(folder_places(store));
}

LastingFolder::LastingFolder(const Store& store, Options options)
    : m_store(store),
      m_options(std::move(options)),
      m_remote_key(folder_key(m_options.name, m_options.family)),
      m_local_key(folder_key(m_options.name, m_options.family + " " + m_options.project)),
      m_place(std::make_unique<FolderPlace>(m_options.place)) {}

LastingFolder::~LastingFolder() = default;

/// Pull requests come and go, so they borrow the default branch's copies. A copy passes nothing on:
/// the next job keeps only those files that its own catalogs list, with the same content.
const std::string& LastingFolder::scope_of_copies() const {
  const Scopes& scopes = m_store.options().scopes;
  return scopes.own == k_local_scope ? scopes.own : scopes.default_branch;
}

/// Its own scope comes first, and the default branch's jobs take no other, so none can deadlock.
LastingFolder::Shelves LastingFolder::take_shelves() const {
  Shelves shelves;
  for (const std::string& scope : m_store.options().scopes.readable()) {
    shelves.emplace_back(m_store, scope, m_local_key);
  }
  return shelves;
}

LastingFolder::Amount LastingFolder::open() {
  sweep_folder_places(m_store);
  for (const std::string& scope : m_store.options().scopes.readable()) {
    m_uses.push_back(use_slot(m_store, Slot(m_store.folder(), scope, m_local_key)));
  }
  const Fd gate = m_place->enter_gate();
  const bool is_first = m_place->join();
  m_has_joined = true;
  if (!is_first) {
    const Catalog shared{scan_items(m_place->tree())};
    return {shared.count(), shared.bytes()};
  }
  try {
    return fill_place();
  } catch (...) {
    remove_tree(m_place->tree());  // Some of its files may be half written.
    fs::create_directories(m_place->tree());
    m_place->set_state({});
    throw;
  }
}

void LastingFolder::gather(Shelves& shelves) {
  const auto staging = !m_options.staging.empty() && fs::exists(m_options.staging)
                           ? open_remote(m_options.staging)
                           : nullptr;
  for (Shelf& shelf : shelves) {
    std::vector<RemoteCatalog> remotes;
    if (staging) {
      m_was_staged |=
          !remotes.emplace_back(*staging, shelf.scope(), m_remote_key).catalog().items.empty();
    }
    try_remote(
        m_store, fmt::format("folder '{}' was not read from", m_options.name),
        [&](const Remote& remote) { remotes.emplace_back(remote, shelf.scope(), m_remote_key); });
    Digests lost = shelf.gather(remotes, m_options.size);
    if (&shelf == &shelves.front()) {
      m_lost.merge(lost);
    }
  }
}

LastingFolder::Amount LastingFolder::fill_place() {
  Shelves shelves = take_shelves();
  m_place->take_copy(Slot(m_store.folder(), scope_of_copies(), m_local_key));
  Catalog state = m_place->state();
  const bool has_copy = !state.items.empty();
  // A blob of this machine's that turns out to be damaged is downloaded in the second round.
  for (int round = 0; round < 2; ++round) {
    gather(shelves);
    const Catalog view = view_of(shelves, m_options.size);
    keep_free(m_store, m_place->tree(), has_copy ? 0 : view.bytes());
    state =
        lay_out_tree(m_place->tree(), state.items, view, blobs_on(shelves), local_pace(m_store));
    if (state.items.size() == view.items.size()) {
      break;
    }
  }
  m_place->set_state(state);
  if (!m_options.staging.empty()) {
    remove_tree(m_options.staging);  // A hosted runner's disk is small.
  }
  account_for_growth(m_store, has_copy ? 0 : state.bytes());
  return {state.count(), state.bytes()};
}

LastingFolder::Closed LastingFolder::close(const Closing& closing) {
  Closed closed;
  if (!std::exchange(m_has_joined, false)) {
    return closed;
  }
  const Fd gate = m_place->enter_gate();
  const bool is_last = m_place->leave();
  if (is_last && closing.on_last) {
    closing.on_last();
  }
  withhold(closing, closed);
  m_place->vouch();
  if (!is_last) {
    return closed;
  }
  if (!m_place->is_vouched_for()) {
    m_place->remove();
    closed.is_discarded = true;
    return closed;
  }
  Shelves shelves;
  save(shelves.emplace_back(m_store, m_store.options().scopes.own, m_local_key), closed);
  m_place->return_copy(Slot(m_store.folder(), scope_of_copies(), m_local_key));
  m_place->remove();
  if (closing.uploads && !upload(shelves.front()) && !m_options.staging.empty()) {
    shelves.clear();
    closed.is_staged = stage(take_shelves(), closed);
  }
  return closed;
}

void LastingFolder::withhold(const Closing& closing, Closed& closed) const {
  if (!closing.is_withheld) {
    return;
  }
  const Items state = m_place->state().items;
  for (const auto& [path, item] : scan_items(m_place->tree())) {
    const auto before = state.find(path);
    if ((before == state.end() || before->second.stamp != item.stamp) &&
        closing.is_withheld(path)) {
      remove_item(m_place->tree(), path);
      closed.withheld.push_back(path);
    }
  }
}

void LastingFolder::save(Shelf& own, Closed& closed) const {
  const fs::path& tree = m_place->tree();
  const Pace pace = local_pace(m_store);
  const TreeChanges changes = find_changes(tree, m_place->state().items, pace);
  Catalog catalog = with_changes(own.catalog(), changes);
  catalog.trim(m_options.size);

  Strings to_pack;
  for (const auto& [path, item] : changes.written) {
    const auto kept = catalog.items.find(path);
    if (kept == catalog.items.end()) {
      closed.unfit += item.kind == Item::Kind::file ? 1 : 0;
      if (own.catalog().items.contains(path)) {  // Or a remote would bring the old version back.
        catalog.items[path] = {.kind = Item::Kind::removed, .changed = item.changed};
      }
    } else if (item.kind == Item::Kind::removed) {
      ++closed.removed;
    } else if (kept->second.changed == item.changed && kept->second.blobs.empty()) {
      to_pack.push_back(path);
      closed.saved.files += item.kind == Item::Kind::folder ? 0 : 1;
      closed.saved.bytes += item.size;
    }
  }
  if (!changes.written.empty()) {
    std::ranges::copy_if(
        catalog.files_to_repack(), std::back_inserter(to_pack),
        [&](const std::string& path) { return has_same_file(catalog.items, changes.state, path); });
  }
  expect_growth(m_store, closed.saved.bytes);
  retry_when_full(m_store, m_store.folder(), closed.saved.bytes, [&] {
    pack_files(tree, to_pack, catalog, std::bind_front(&Slot::put_blob, &own.slot()), pace);
  });
  catalog.drop_files_in({});  // This forgets the blobs that were repacked.
  own.commit(std::move(catalog));

  Catalog state{changes.state};
  state.trim(m_options.size);
  if (state.items.size() < changes.state.size()) {
    prune_tree(tree, changes.state, state.items);
  }
  m_place->set_state(state);
}

bool LastingFolder::upload(const Shelf& own) const {
  const auto& remote = m_store.options().remote;
  const auto send = [&](const Remote& writable) {
    const RemoteCatalog stored(writable, own.scope(), m_remote_key);
    Catalog merged = stored.catalog();
    merged.drop_files_in(m_lost);
    merged.merge(own.catalog());
    merged.trim(m_options.size);
    if (merged.is_news_to(stored.catalog()) || !m_lost.empty()) {
      const std::uint64_t sent =
          stored.replace(merged, m_lost, std::bind_front(&Shelf::blob, &own), remote_pace(m_store));
      log::debug("folder '{}': sent {} to {}", m_options.name, format_size(sent),
                 writable.address());
    }
  };
  return remote && remote->is_writable() &&
         try_remote(m_store, fmt::format("folder '{}' was not saved in", m_options.name), send);
}

bool LastingFolder::stage(const Shelves& shelves, const Closed& closed) const {
  const Catalog view = view_of(shelves, m_options.size);
  const bool is_first = !m_was_staged && !shelves.front().catalog().items.empty();
  if (!is_first && !is_worth_staging(closed, view.bytes())) {
    return false;
  }
  std::uint64_t stored = 0;
  for (const auto& [digest, size] : view.blobs) {
    stored += size.stored;
  }
  if (stored > k_largest_staged) {
    log::info("folder '{}' stays on this machine: {} is too much for GitHub's cache",
              m_options.name, format_size(stored));
    return false;
  }
  remove_tree(m_options.staging);
  fs::create_directories(m_options.staging);
  const auto staging = open_remote(m_options.staging);
  for (const Shelf& shelf : shelves) {
    Catalog part = shelf.catalog();
    part.drop_if([&](const std::string& path, const Item& /*item*/) {
      return !has_same_file(part.items, view.items, path);
    });
    RemoteCatalog(*staging, shelf.scope(), m_remote_key)
        .replace(part, {}, std::bind_front(&Shelf::blob, &shelf), local_pace(m_store));
  }
  return true;
}

}  // namespace ci_driver::store
