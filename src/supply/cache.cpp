#include "ci_driver/supply/cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/base/log.hpp"

namespace ci_driver::supply {
namespace {

constexpr int k_schema = 1;

/// A stamp says that ci-driver filled a path, and with which key.
Json read_stamp(const fs::path& file, const std::string& path) {
  const Json stamp = Json::parse(try_read_file(file, k_mebibyte).value_or(""), nullptr, false);
  return json_at(stamp, "schema") == k_schema && text_at(stamp, "path") == path ? stamp : Json();
}

/// Tells a folder from another that has since taken its place, and perhaps its inode.
std::string identity_of(const fs::path& path) {
  struct statx status{};
  ::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &status);
  return fmt::format("{} {}.{}", +status.stx_ino, +status.stx_btime.tv_sec,
                     +status.stx_btime.tv_nsec);
}

}  // namespace

Cache::Cache(const Services& services, const fs::path& workspace, const matrix::Job& job,
             std::string key)
    : m_store(services.store),
      m_in_actions(services.in_actions),
      m_name(job.name),
      m_key(std::move(key)),
      m_workspace(workspace),
      m_path(workspace / job.cache->path.value),
      m_stamp(workspace / k_state_folder / "caches" / (job.name + ".json")),
      m_handover(store::open_remote(workspace / job.handover_path())) {}

void Cache::stamp(bool is_whole) const {
  write_file(m_stamp,
             pretty({{"schema", k_schema},
                     {"path", m_path.lexically_relative(m_workspace).string()},
                     {"key", is_whole ? Json(m_key) : Json()},
                     {"identity", is_whole ? Json(identity_of(m_path)) : Json()}}),
             Durability::checked_by_digest);
}

bool Cache::is_ours() const {
  const Json stamp = read_stamp(m_stamp, m_path.lexically_relative(m_workspace));
  return !stamp.is_null() &&
         (json_at(stamp, "key").is_null() || text_at(stamp, "identity") == identity_of(m_path));
}

void Cache::move_foreign_aside() const {
  if (!fs::exists(fs::symlink_status(m_path)) || is_ours()) {
    return;
  }
  const fs::path folder = m_workspace / k_state_folder / "replaced";
  fs::path aside = folder / m_name;
  for (int number = 2; fs::exists(fs::symlink_status(aside)); ++number) {
    aside = folder / fmt::format("{}-{}", m_name, number);
  }
  fs::create_directories(folder);
  fs::rename(m_path, aside);
  log::warning("ci-driver did not make {}, so it is now {}", m_path.string(), aside.string());
}

bool Cache::is_stored() const {
  return !m_store.find_here(m_key).empty() || !m_store.find_in_remote(m_key).empty();
}

bool Cache::is_in_place() const {
  return is_ours() &&
         text_at(read_stamp(m_stamp, m_path.lexically_relative(m_workspace)), "key") == m_key;
}

std::optional<store::Loan> Cache::restore() const {
  const store::Destination destination{m_path, [&] {
                                         move_foreign_aside();
                                         stamp(false);
                                       }};
  auto loan = m_store.restore(m_key, destination);
  if (!loan) {
    loan = m_store.download(m_key, destination);
  }
  if (!loan && m_in_actions) {
    loan = m_store.download(m_key, destination, m_handover.get());
  }
  if (loan) {
    stamp(true);
  }
  return loan;
}

void Cache::begin_build() const {
  move_foreign_aside();
  stamp(false);
  remove_tree(m_path);
}

std::optional<store::Loan> Cache::save() const {
  const StringMap notes{{store::k_costly_note, "true"}};
  // In Actions, the cells that need it are on other runners.
  return m_in_actions ? m_store.save_and_lend(m_key, m_path, notes)
                      : m_store.try_save_and_lend(fmt::format("the build of cache '{}'", m_name),
                                                  m_key, m_path, notes);
}

bool Cache::hand_on(const store::Loan& loan) const {
  if (loan.origin() == m_handover->address() || !m_store.find_in_remote(m_key).empty() ||
      m_store.upload(loan.entry()) || !m_in_actions) {
    return false;
  }
  remove_tree(m_handover->address());
  fs::create_directories(m_handover->address());
  if (!m_store.upload(loan.entry(), m_handover.get())) {
    throw Fault("cache '{}' cannot be handed on to other runners", m_name);
  }
  return true;
}

}  // namespace ci_driver::supply
