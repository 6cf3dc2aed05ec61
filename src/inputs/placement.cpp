#include "ci_driver/inputs/placement.hpp"

#include <ctime>

#include <unistd.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::inputs {
namespace {

/// The innermost link above `path`, or else the workspace: the disk that `path` is on.
fs::path disk_of(const fs::path& workspace, const fs::path& path) {
  for (fs::path folder = path.parent_path(); !folder.empty(); folder = folder.parent_path()) {
    if (fs::is_symlink(workspace / folder)) {
      return workspace / folder;
    }
  }
  return workspace;
}

fs::path unused_name(const fs::path& folder, const std::string& name) {
  fs::path path = folder / name;
  for (int number = 2; fs::exists(fs::symlink_status(path)); ++number) {
    path = folder / fmt::format("{}-{}", name, number);
  }
  return path;
}

bool are_alike(const fs::path& a, const fs::path& b) {
  const struct stat status = status_of(a);
  const struct stat other = status_of(b);
  if (status.st_mode != other.st_mode || status.st_size != other.st_size) {
    return false;
  }
  return S_ISLNK(status.st_mode) ? fs::read_symlink(a) == fs::read_symlink(b)
                                 : sha256_of_file(a) == sha256_of_file(b);
}

}  // namespace

Placement::Placement(Site site, std::vector<const Placement*> neighbours)
    : m_site(std::move(site)), m_neighbours(std::move(neighbours)) {}

Placement::~Placement() {
  try {
    claim();
  } catch (const std::exception& error) {
    log::warning("the files of {} were not noted, so the next run will set them aside: {}",
                 m_site.maker, error.what());
  }
}

std::string Placement::full(const std::string& path) const {
  return m_site.workspace.native() + "/" + path;
}

bool Placement::is_tracked(const std::string& path) const {
  return m_site.tracked && m_site.tracked->contains(path);
}

bool Placement::is_neighbours(const std::string& path) const {
  return std::ranges::any_of(m_neighbours, [&](const Placement* neighbour) {
    const Site& site = neighbour->m_site;
    const bool is_in_cache = site.is_cache && lies_in(path, site.places.front());
    return is_in_cache || neighbour->m_ledger.stamps.contains(path);
  });
}

bool Placement::is_made(const std::string& path, const struct stat& status) {
  const auto stamp = Ledger::Stamp::of(status);
  if (m_ledger.lists(path, stamp)) {
    return true;
  }
  if (!m_other_ledgers) {
    m_other_ledgers = Ledger::read_all_but(m_site.workspace, m_site.maker);
  }
  return std::ranges::any_of(*m_other_ledgers,
                             [&](const Ledger& other) { return other.lists(path, stamp); });
}

Strings Placement::children_of(const std::string& path) const {
  Strings children = names_in(full(path));
  if (m_linked_roots.contains(path)) {
    std::erase(children, k_state_folder);
  }
  for (std::string& child : children) {
    child.insert(0, path + "/");
  }
  return children;
}

bool Placement::sort_out(const std::string& path, bool joins_folders, Sorted& sorted) {
  const struct stat status = status_of(full(path));
  const bool is_listed = m_ledger.lists(path, Ledger::Stamp::of(status));
  if (is_listed) {
    sorted.untouched.insert(&m_ledger.stamps.at(path));
  }
  if (is_tracked(path)) {
    if (!S_ISDIR(status.st_mode) && is_listed) {
      sorted.made_and_tracked.push_back(path);
    }
    return false;
  }
  const Strings children = S_ISDIR(status.st_mode) ? children_of(path) : Strings();
  const std::size_t earlier = sorted.foreign.size();
  bool holds_only_foreign = joins_folders;
  for (const std::string& child : children) {
    holds_only_foreign &= sort_out(child, joins_folders, sorted);
  }
  if (is_neighbours(path)) {
    return false;
  }
  const bool is_closed = S_ISDIR(status.st_mode) && ::access(full(path).c_str(), R_OK | X_OK) != 0;
  const bool is_foreign =
      children.empty() ? is_closed || !(is_listed || is_made(path, status)) : holds_only_foreign;
  if (is_foreign) {
    sorted.foreign.resize(earlier);
  }
  (is_foreign ? sorted.foreign : sorted.made).push_back(path);
  return is_foreign;
}

void Placement::sort_out_root(const std::string& root, bool joins_folders, Sorted& sorted) {
  const struct stat status = status_of(full(root));
  if (m_site.is_cache || !S_ISLNK(status.st_mode) || is_tracked(root) || is_made(root, status) ||
      !fs::is_directory(full(root))) {
    sort_out(root, joins_folders, sorted);
    return;
  }
  // A link to a folder of the workspace's own is no other disk: it could lead to the sources.
  const fs::path target = fs::canonical(full(root));
  if (lies_in(target, m_site.workspace) || lies_in(m_site.workspace, target)) {
    sort_out(root, joins_folders, sorted);
    return;
  }
  m_linked_roots.insert(root);
  for (const std::string& child : children_of(root)) {
    sort_out(child, joins_folders, sorted);
  }
}

void Placement::sort_out_former_places(Sorted& sorted) {
  m_other_ledgers.emplace();  // What another job has put there since is that job's to remove.
  for (const std::string& root : expand_places(m_site.workspace, m_ledger.places)) {
    sort_out(root, false, sorted);
  }
}

void Placement::remove(const Strings& made) const {
  for (const std::string& path : made) {
    const std::string file = full(path);
    if (::remove(file.c_str()) == 0) {
      continue;
    }
    const WritableFolder parent(fs::path(file).parent_path());
    // A folder stays while it holds anything.
    if (::remove(file.c_str()) != 0 && errno != ENOENT && !S_ISDIR(status_of(file).st_mode)) {
      throw InfraError("cannot remove {}, left by an earlier run: {}", file, errno_text());
    }
  }
}

void Placement::set_aside(const Strings& paths) const {
  std::map<fs::path, Strings> by_disk;
  for (const std::string& path : paths) {
    if (::rmdir(full(path).c_str()) != 0) {  // An empty folder is not worth keeping.
      by_disk[disk_of(m_site.workspace, path)].push_back(path);
    }
  }
  for (const auto& [disk, moved] : by_disk) {
    const fs::path aside = unused_name(disk / k_state_folder / "replaced", m_site.maker);
    fs::path last;
    for (const std::string& path : moved) {
      const std::size_t start = m_site.is_cache ? m_site.places.front().size() : 0;
      last = aside.native() + (m_site.is_cache ? "" : "/") + path.substr(start);
      move_tree(full(path), last);
    }
    const fs::path& place = moved.size() == 1 ? last : aside;
    const fs::path from_workspace = place.lexically_relative(m_site.workspace);
    log::warning("moved the existing {} to {}, to make room for {}", printable(join_some(moved, 3)),
                 printable((has(from_workspace, "..") ? place : from_workspace).native()),
                 printable(m_site.title));
  }
}

Placement::Sorted Placement::sort_out_places(bool joins_folders) {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);  // The clock of files' times.
  m_cleared = nanoseconds(now);
  m_ledger = Ledger::read(m_site.workspace, m_site.maker);
  Sorted sorted;
  for (const std::string& root : expand_places(m_site.workspace, m_site.places)) {
    sort_out_root(root, joins_folders, sorted);
  }
  return sorted;
}

bool Placement::keep() {
  const Sorted sorted = sort_out_places(false);
  m_other_ledgers.reset();
  m_foreign = {sorted.foreign.begin(), sorted.foreign.end()};
  m_may_claim = !sorted.untouched.empty() && sorted.untouched.size() == m_ledger.stamps.size();
  return m_may_claim;
}

void Placement::withdraw() {
  m_other_ledgers.emplace();
  remove(sort_out_places(false).made);
}

void Placement::clear(const Clearing& clearing) {
  Sorted sorted = sort_out_places(clearing.sets_aside);
  if (clearing.sets_aside) {
    set_aside(sorted.foreign);
  } else {
    m_foreign = {sorted.foreign.begin(), sorted.foreign.end()};
  }
  if (clearing.removes_made && !sorted.made_and_tracked.empty()) {
    log::info("removing {}, which an earlier run made and git now tracks; have git ignore outputs",
              printable(join_some(sorted.made_and_tracked, 3)));
    remove(sorted.made_and_tracked);
  }
  // A cache's Site knows no tracked files, and its former path may have some by now.
  if (m_ledger.places != m_site.places && !m_site.is_cache) {
    sort_out_former_places(sorted);
  }
  if (clearing.removes_made) {
    remove(sorted.made);
  }
  m_other_ledgers.reset();
  m_may_claim = true;
}

void Placement::resume() {
  m_may_claim = true;
}

void Placement::merge(const fs::path& staged, const std::string& path, Strings& blocked) const {
  const fs::path from = staged / path;
  const fs::path to = full(path);
  if (!fs::exists(fs::symlink_status(to))) {
    move_tree(from, to);
  } else if (fs::is_directory(fs::symlink_status(from)) && fs::is_directory(to)) {
    for (const std::string& name : names_in(from)) {
      merge(staged, fs::path(path) / name, blocked);
    }
  } else if (!are_alike(from, to)) {
    blocked.push_back(path);
  }
}

void Placement::install(const fs::path& staged, bool sets_aside) {
  Strings blocked;
  for (const std::string& name : names_in(staged)) {
    merge(staged, name, blocked);
  }
  if (sets_aside) {
    Strings users;
    std::ranges::copy_if(blocked, std::back_inserter(users),
                         [&](const std::string& path) { return !is_neighbours(path); });
    set_aside(users);
  }
  for (const std::string& path : blocked) {
    const WritableFolder parent(fs::path(full(path)).parent_path());
    remove_tree(full(path));
    move_tree(staged / path, full(path));
    m_foreign.erase(path);
  }
}

void Placement::enter(const std::string& path, std::int64_t not_before, Ledger& ledger) const {
  if (is_tracked(path)) {
    return;
  }
  const struct stat status = status_of(full(path));
  const auto stamp = Ledger::Stamp::of(status);
  const bool is_linked_root = S_ISLNK(status.st_mode) && m_linked_roots.contains(path);
  if (!is_linked_root && !m_foreign.contains(path) &&
      (nanoseconds(status.st_ctim) >= not_before || m_ledger.lists(path, stamp))) {
    ledger.stamps.emplace(path, stamp);
  }
  if (is_linked_root || S_ISDIR(status.st_mode)) {
    for (const std::string& child : children_of(path)) {
      enter(child, not_before, ledger);
    }
  }
}

void Placement::claim() {
  if (!m_may_claim) {
    return;
  }
  Ledger ledger{m_site.places, {}};
  for (const std::string& root : expand_places(m_site.workspace, m_site.places)) {
    // A link that a stage has made above it may lead to files that `clear` never saw.
    const bool is_behind_link = disk_of(m_site.workspace, root) != m_site.workspace;
    enter(root, is_behind_link ? m_cleared : 0, ledger);
  }
  m_ledger = std::move(ledger);
  m_ledger.write(m_site.workspace, m_site.maker);
}

void Placement::hand_over() {
  claim();
  m_may_claim = false;
}

}  // namespace ci_driver::inputs
