#include "slot.hpp"

#include <cerrno>
#include <set>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "chunks.hpp"
#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "locked_folder.hpp"
#include "unpacked_copy.hpp"

namespace ci_driver::store {
namespace {

constexpr const char* k_entry = "entry.json";
constexpr const char* k_use = "use.lock";
constexpr const char* k_fill = "fill.lock";

}  // namespace

Slot::Slot(const fs::path& store, const std::string& scope, const std::string& key)
    : m_folder(store / Hasher().add("scope", scope).add("key", key).hex().substr(0, 32)) {}

std::vector<Slot> Slot::all_in(const fs::path& store) {
  std::vector<Slot> slots;
  std::error_code missing;
  for (const fs::directory_entry& child : fs::directory_iterator(store, missing)) {
    if (is_hex(child.path().filename().native(), 32)) {
      slots.push_back(Slot(child.path()));
    }
  }
  return slots;
}

std::vector<fs::path> Slot::copies() const {
  std::error_code missing;
  return {fs::directory_iterator(copies_folder(), missing), fs::directory_iterator()};
}

bool Slot::has_entry() const {
  return ::access((m_folder / k_entry).c_str(), F_OK) == 0;
}

std::optional<Entry> Slot::read() const {
  const auto bytes = try_read_file(m_folder / k_entry, k_largest_blob);
  if (!bytes && errno != ENOENT && errno != ENOTDIR) {
    const std::string why = errno_text();
    if (has_entry()) {
      throw Damaged("its description cannot be read: {}", why);
    }
  }
  return bytes ? std::optional(entry_from_json(*bytes)) : std::nullopt;
}

void Slot::commit(const Entry& entry) const {
  commit_and_keep_copies(entry);
  remove_idle_copies();
}

void Slot::commit_and_keep_copies(const Entry& entry) const {
  write_file(m_folder / k_entry, to_json(entry));
  if (voided_key(entry.key)) {
    sync();
  }
  remove_blobs_but(entry.blobs());
}

void Slot::sync() const {
  ::fsync(Fd(::open(m_folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
}

bool Slot::is_blob_or_draft(const std::string& name) {
  return is_hex(name, 64) || name.ends_with(".tmp");
}

void Slot::remove_blobs_but(const Strings& blobs) const {
  const std::set<std::string_view> kept(blobs.begin(), blobs.end());
  std::error_code gone;
  for (const fs::directory_entry& child : fs::directory_iterator(m_folder, gone)) {
    if (const std::string name = child.path().filename();
        is_blob_or_draft(name) && !kept.contains(name)) {
      fs::remove(child, gone);
    }
  }
}

void Slot::remove_stray_blobs() const {
  try {
    if (const auto no_writer = try_lock(m_folder / k_fill)) {
      const auto entry = read();
      remove_blobs_but(entry ? entry->blobs() : Strings());
    }
  } catch (const InfraError& error) {
    log::debug("the blobs in {} stay: {}", m_folder.string(), error.what());
  }
}

/// One that a job has stays, and no later entry trusts it.
void Slot::remove_idle_copies() const {
  std::ranges::for_each(copies(), UnpackedCopy::try_remove);
}

void Slot::withdraw() const {
  if (fs::remove(m_folder / k_entry)) {
    sync();
  }
  remove_idle_copies();
}

void Slot::withdraw_unless_replaced(const std::optional<Entry>& damaged) const {
  const auto no_writer = try_lock(m_folder / k_fill);
  if (!no_writer) {
    return;
  }
  try {
    if (const auto current = read(); current && current == damaged) {
      withdraw();
    }
  } catch (const Damaged&) {
    withdraw();
  }
}

void Slot::mark_used() const {
  ::utimensat(AT_FDCWD, (m_folder / k_entry).c_str(), nullptr, 0);
}

double Slot::last_used() const {
  return seconds_modified(has_entry() ? m_folder / k_entry : m_folder);
}

std::optional<std::string> Slot::blob(const std::string& digest) const {
  auto bytes = try_read_file(m_folder / digest, k_largest_blob);
  return bytes && sha256(*bytes) == digest ? std::move(bytes) : std::nullopt;
}

void Slot::put_blob(const std::string& digest, std::string_view bytes) const {
  write_file(m_folder / digest, bytes, Durability::checked_by_digest);
}

Fd Slot::wait_for(const char* lock, Lock kind, const std::function<void()>& on_wait) const {
  for (bool is_first = true;; is_first = false) {
    if (auto held = try_lock(m_folder / lock, kind)) {
      return std::move(*held);
    }
    if (is_first && on_wait) {
      on_wait();
    }
    sleep_unless_interrupted(std::chrono::milliseconds(20));
  }
}

Fd Slot::use() const {
  return wait_for(k_use, Lock::shared, {});
}

Fd Slot::fill(const std::function<void()>& on_wait) const {
  return wait_for(k_fill, Lock::exclusive, on_wait);
}

Fd Slot::claim(const std::function<void()>& on_wait) const {
  return wait_for("claim.lock", Lock::exclusive, on_wait);
}

bool Slot::is_in_use() const {
  return !try_lock(m_folder / k_use);
}

bool Slot::try_remove() const {
  return try_remove([&] { return !has_entry(); });
}

bool Slot::try_remove(const std::function<bool()>& may_go) const {
  const auto lock = try_lock(m_folder / k_use);
  if (!lock || !may_go()) {
    return false;
  }
  fs::remove(m_folder / k_entry);
  remove_locked_folder(m_folder / k_use);
  return true;
}

}  // namespace ci_driver::store
