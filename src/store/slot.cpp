#include "slot.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "chunks.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/process/signals.hpp"
#include "file_status.hpp"

namespace ci_driver::store {
namespace {

constexpr const char* k_entry = "entry.json";
constexpr const char* k_use = "use.lock";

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

std::optional<Entry> Slot::read() const {
  const auto bytes = try_read_file(m_folder / k_entry, k_largest_blob);
  return bytes ? std::optional(entry_from_json(*bytes)) : std::nullopt;
}

void Slot::commit(const Entry& entry) const {
  write_file(m_folder / k_entry, to_json(entry));
  remove_blobs_but(entry.blobs());
}

void Slot::remove_blobs_but(const Strings& kept) const {
  for (const fs::directory_entry& child : fs::directory_iterator(m_folder)) {
    const std::string name = child.path().filename();
    if (name.ends_with(".tmp") || (is_hex(name, 64) && !has(kept, name))) {
      fs::remove(child);
    }
  }
}

void Slot::withdraw() const {
  fs::remove(m_folder / k_entry);
  std::ignore = try_remove_tree(pools());
}

void Slot::mark_used() const {
  ::utimensat(AT_FDCWD, (m_folder / k_entry).c_str(), nullptr, 0);
}

double Slot::last_used() const {
  struct stat status{};
  ::stat((m_folder / k_entry).c_str(), &status);
  return static_cast<double>(nanoseconds(status.st_mtim)) / k_billion;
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
    if (!process::sleep_for(std::chrono::milliseconds(20))) {
      throw Fault("the run was cancelled");
    }
  }
}

Fd Slot::use() const {
  return wait_for(k_use, Lock::shared, {});
}

Fd Slot::fill(const std::function<void()>& on_wait) const {
  return wait_for("fill.lock", Lock::exclusive, on_wait);
}

Fd Slot::claim(const std::function<void()>& on_wait) const {
  return wait_for("claim.lock", Lock::exclusive, on_wait);
}

bool Slot::is_in_use() const {
  return !try_lock(m_folder / k_use);
}

bool Slot::try_remove() const {
  const auto lock = try_lock(m_folder / k_use);
  if (!lock) {
    return false;
  }
  fs::remove(m_folder / k_entry);
  // The lock goes last: once it has gone, another process may be filling the folder again.
  for (const fs::directory_entry& child : fs::directory_iterator(m_folder)) {
    if (child.path().filename() != k_use) {
      remove_tree(child.path());
    }
  }
  std::error_code refilled;
  fs::remove(m_folder / k_use);
  fs::remove(m_folder, refilled);
  return true;
}

}  // namespace ci_driver::store
