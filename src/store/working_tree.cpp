#include "working_tree.hpp"

#include <mutex>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/parallel.hpp"

namespace ci_driver::store {
namespace {

std::int64_t nanoseconds_now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// No program can set a file's time of change, so any write alters this.
std::string stamp_of(const struct stat& status) {
  return fmt::format("{} {} {}", status.st_ino, status.st_size, nanoseconds(status.st_ctim));
}

/// Another job finds the folder at another place, so a link into it must be relative.
std::string portable_target(const fs::path& root, const std::string& path) {
  const fs::path target = fs::read_symlink(root / path);
  return (target.native() + "/").starts_with(root.native() + "/")
             ? target.lexically_relative((root / path).parent_path())
             : target;
}

/// A job may have made a folder unreadable, which would look like a removal of all that is in it.
void open_to_owner(const fs::path& folder, const struct stat& status) {
  if ((status.st_mode & S_IRWXU) != S_IRWXU) {
    ::chmod(folder.c_str(), (status.st_mode & ACCESSPERMS) | S_IRWXU);
  }
}

/// Returns whether it found anything. Other jobs may be removing files meanwhile.
bool scan_below(const fs::path& root, const std::string& prefix, Items& items) {
  throw_if_interrupted();
  bool has_any = false;
  std::error_code gone;
  for (const fs::directory_entry& child : fs::directory_iterator(root / prefix, gone)) {
    const std::string path = prefix + child.path().filename().native();
    const struct stat status = status_of(child.path());
    Item item{.changed = nanoseconds(status.st_ctim), .stamp = stamp_of(status)};
    has_any = true;
    if (S_ISDIR(status.st_mode)) {
      open_to_owner(child.path(), status);
      if (scan_below(root, path + "/", items)) {
        continue;
      }
      item.kind = Item::Kind::folder;
    } else if (S_ISLNK(status.st_mode)) {
      item.kind = Item::Kind::symlink;
      item.content = portable_target(root, path);
    } else if (S_ISREG(status.st_mode) && (status.st_mode & S_IRUSR) != 0) {
      item.mode = status.st_mode & ACCESSPERMS;
      item.size = static_cast<std::uint64_t>(status.st_size);
      item.modified = nanoseconds(status.st_mtim);
      item.used = nanoseconds(status.st_atim);
    } else {
      item.kind = Item::Kind::removed;  // A socket, a pipe or an unreadable file is not kept.
    }
    items.emplace(path, std::move(item));
  }
  return has_any;
}

const Item* item_at(const Items& items, const std::string& path) {
  const auto found = items.find(path);
  return found == items.end() || found->second.kind == Item::Kind::removed ? nullptr
                                                                           : &found->second;
}

/// A stretch of a file that lies in one blob.
struct Stretch {
  const std::string* path;
  std::uint64_t in_file;
  std::uint64_t in_blob;
  std::uint64_t size;
};

using Stretches = std::map<std::string, std::vector<Stretch>>;

void add_stretches(const std::string& path, const Item& item, Stretches& stretches) {
  std::uint64_t done = 0;
  for (const std::string& blob : item.blobs) {
    const std::uint64_t offset = done == 0 ? item.offset : 0;
    const std::uint64_t size = std::min(item.size - done, k_chunk_size - offset);
    stretches[blob].push_back({&path, done, offset, size});
    done += size;
  }
}

void write_stretch(const fs::path& file, std::uint64_t offset, std::string_view bytes) {
  const Fd fd(::open(file.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!fd || !write_at(fd.get(), offset, bytes)) {
    throw InfraError("cannot write {}: {}", file.string(), errno_text());
  }
}

/// Returns the damaged blobs.
Digests unpack_stretches(const fs::path& root, const Catalog& catalog, const Stretches& stretches,
                         const BlobSource& source, const Pace& pace) {
  Strings digests;
  std::ranges::transform(stretches, std::back_inserter(digests), &Stretches::value_type::first);
  std::mutex mutex;
  Digests damaged;
  for_each_chunk(digests.size(), pace, "unpacked", [&](std::size_t i) {
    try {
      const std::string_view plain =
          decompress_blob(source(digests[i]), catalog.blobs.at(digests[i]).plain);
      for (const auto& [path, in_file, in_blob, size] : stretches.at(digests[i])) {
        write_stretch(root / *path, in_file, plain.substr(in_blob, size));
      }
    } catch (const Damaged& damage) {
      log::debug("{}", damage.what());
      const std::scoped_lock lock(mutex);
      damaged.insert(digests[i]);
    }
  });
  return damaged;
}

/// Gives a file its mode and times, and its item the stamp. The time of access is then not after
/// the time of change, so even a `relatime` mount notes the next read.
void settle_file(const fs::path& file, Item& item) {
  struct stat status = status_of(file);
  if ((status.st_mode & ACCESSPERMS) != item.mode || nanoseconds(status.st_mtim) != item.modified ||
      nanoseconds(status.st_atim) != item.used || item.used > nanoseconds(status.st_ctim)) {
    const std::array times{modified_at(item.used)[1], modified_at(item.modified)[1]};
    if (::chmod(file.c_str(), item.mode) != 0 ||
        ::utimensat(AT_FDCWD, file.c_str(), times.data(), 0) != 0) {
      throw InfraError("cannot write {}: {}", file.string(), errno_text());
    }
    status = status_of(file);
  }
  item.stamp = stamp_of(status);
}

/// A file system's clock is coarse, and a write within the same tick would leave a stamp as it is.
void wait_for_next_tick(const fs::path& root) {
  const auto tick = [&] {
    ::utimensat(AT_FDCWD, root.c_str(), nullptr, 0);
    return nanoseconds(status_of(root).st_ctim);
  };
  constexpr int most_tries = 1000;
  const std::int64_t first = tick();
  for (int tries = 0; tries < most_tries && tick() == first; ++tries) {
    sleep_unless_interrupted(std::chrono::milliseconds(2));
  }
}

void hash_changed_files(const fs::path& root, const Items& state, Items& found, const Pace& pace) {
  std::vector<Items::value_type*> unknown;
  for (auto& entry : found) {
    if (entry.second.kind != Item::Kind::file) {
      continue;
    }
    if (const Item* before = item_at(state, entry.first);
        before && before->stamp == entry.second.stamp) {
      entry.second.content = before->content;
    } else {
      unknown.push_back(&entry);
    }
  }
  in_parallel(unknown.size(), pace.width, [&](std::size_t i) {
    unknown[i]->second.content = sha256_of_file(root / unknown[i]->first);
  });
}

/// Packs files end to end.
void pack_together(const fs::path& root, const Strings& paths, Catalog& catalog,
                   const BlobSink& sink, const Pace& pace) {
  Index index;
  for (const std::string& path : paths) {
    index.push_back({.path = path, .size = catalog.items.at(path).size});
  }
  std::mutex mutex;
  std::map<std::string, std::uint64_t> stored;
  const BlobSink measuring = [&](const std::string& digest, std::string_view bytes) {
    sink(digest, bytes);
    const std::scoped_lock lock(mutex);
    stored[digest] = bytes.size();
  };
  Entry packed;
  pack_chunks(root, index, packed, measuring, pace);
  std::uint64_t start = 0;
  const std::int64_t now = nanoseconds_now();
  for (const std::string& path : paths) {
    Item& item = catalog.items.at(path);
    item.packed = std::max(now, item.packed + 1);
    item.offset = start % k_chunk_size;
    item.blobs.clear();
    for (std::uint64_t i = start / k_chunk_size; i * k_chunk_size < start + item.size; ++i) {
      const std::string& digest = item.blobs.emplace_back(packed.chunks[i]);
      catalog.blobs[digest] = {std::min(packed.size - (i * k_chunk_size), k_chunk_size),
                               stored[digest]};
    }
    start += item.size;
  }
}

}  // namespace

Items scan_items(const fs::path& root) {
  Items items;
  if (const struct stat status = status_of(root); S_ISDIR(status.st_mode)) {
    open_to_owner(root, status);
    scan_below(root, "", items);
  }
  return items;
}

void remove_item(const fs::path& root, const std::string& path) {
  remove_tree(root / path);
  fs::path folder = fs::path(path).parent_path();
  while (!folder.empty() && ::rmdir((root / folder).c_str()) == 0) {
    folder = folder.parent_path();
  }
}

std::set<std::string> prune_tree(const fs::path& root, const Items& state, const Items& wanted) {
  std::set<std::string> kept;
  for (const auto& [path, found] : scan_items(root)) {
    const Item* known = item_at(state, path);
    const Item* item = item_at(wanted, path);
    // A file with a second name could change through it, even while another scope's job has it.
    if (found.kind == Item::Kind::file && known && item && known->stamp == found.stamp &&
        known->has_content_of(*item) && status_of(root / path).st_nlink == 1) {
      kept.insert(kept.end(), path);
    } else {
      remove_item(root, path);
    }
  }
  return kept;
}

Catalog lay_out_tree(const fs::path& root, const Items& state, Catalog wanted,
                     const BlobSource& source, const Pace& pace) {
  const std::set<std::string> kept = prune_tree(root, state, wanted.items);
  fs::create_directories(root);
  Stretches stretches;
  for (const auto& [path, item] : wanted.items) {
    if (item.kind == Item::Kind::removed || kept.contains(path)) {
      continue;
    }
    const fs::path file = root / path;
    fs::create_directories(item.kind == Item::Kind::folder ? file : file.parent_path());
    if (item.kind == Item::Kind::symlink) {
      fs::create_symlink(item.content, file);
    } else if (item.kind == Item::Kind::file && item.size == 0) {
      write_stretch(file, 0, "");
    }
    add_stretches(path, item, stretches);
  }
  if (const Digests damaged = unpack_stretches(root, wanted, stretches, source, pace);
      !damaged.empty()) {
    const Items all = wanted.items;
    wanted.drop_files_in(damaged);
    for (const auto& [path, item] : all) {
      if (!wanted.items.contains(path)) {
        remove_item(root, path);
      }
    }
  }
  for (auto& [path, item] : wanted.items) {
    if (item.kind == Item::Kind::file) {
      settle_file(root / path, item);
    }
  }
  wait_for_next_tick(root);
  return wanted;
}

TreeChanges find_changes(const fs::path& root, const Items& state, const Pace& pace) {
  const std::int64_t now = nanoseconds_now();
  // This also holds if another machine's clock was ahead.
  const auto time_of_new_version = [&](const std::string& path) {
    const auto before = state.find(path);
    return before == state.end() ? now : std::max(now, before->second.changed + 1);
  };
  TreeChanges changes{scan_items(root)};
  std::erase_if(changes.state,
                [](const auto& entry) { return entry.second.kind == Item::Kind::removed; });
  hash_changed_files(root, state, changes.state, pace);
  for (auto& [path, item] : changes.state) {
    const Item* before = item_at(state, path);
    const bool is_same = before && before->has_content_of(item);
    if (!is_same || (item.kind == Item::Kind::file && before->stamp != item.stamp)) {
      item.used = std::max(item.changed, std::min(item.used, now));
    }
    if (!is_same) {
      item.changed = time_of_new_version(path);
      changes.written.emplace(path, item).first->second.stamp.clear();
    } else if (item.used > before->used) {
      changes.used.push_back(path);
    }
  }
  for (const auto& [path, item] : state) {
    if (item.kind != Item::Kind::removed && !changes.state.contains(path) &&
        (item.kind != Item::Kind::folder || !S_ISDIR(status_of(root / path).st_mode))) {
      changes.written[path] = {.kind = Item::Kind::removed, .changed = time_of_new_version(path)};
    }
  }
  return changes;
}

/// A large file gets blobs of its own, so it is never packed again when a neighbour goes.
void pack_files(const fs::path& root, const Strings& paths, Catalog& catalog, const BlobSink& sink,
                const Pace& pace) {
  Strings small;
  for (const std::string& path : paths) {
    if (const std::uint64_t size = catalog.items.at(path).size; size >= k_chunk_size) {
      pack_together(root, {path}, catalog, sink, pace);
    } else if (size > 0) {
      small.push_back(path);
    }
  }
  if (!small.empty()) {
    pack_together(root, small, catalog, sink, pace);
  }
}

}  // namespace ci_driver::store
