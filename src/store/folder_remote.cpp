#include <atomic>
#include <cerrno>

#include <sys/stat.h>

#include "chunks.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/share.hpp"
#include "remotes.hpp"

namespace ci_driver::store {
namespace {

/// Making it too would turn a share that is not mounted into a folder that no other machine sees.
void require_parent(const fs::path& root) {
  if (std::error_code error; !fs::exists((root / "").parent_path().parent_path(), error)) {
    throw InfraError("the folder that should hold it is not there");
  }
}

/// What is at a remote's path, or at its parent where the path is yet to be made.
struct Site {
  bool has_store = false;
  bool is_empty = false;
  std::string device;
};

Site look_at_site(const fs::path& root) {
  require_parent(root);
  std::error_code error;
  const fs::path folder = fs::exists(root, error) ? root : (root / "").parent_path().parent_path();
  struct stat status{};
  ::stat(folder.c_str(), &status);
  const bool has_store = fs::exists(root / k_version, error);
  return {has_store, !has_store && fs::is_empty(folder, error), std::to_string(status.st_dev)};
}

class Folder : public Remote {
public:
  explicit Folder(fs::path root) : m_root(std::move(root)) {}

  [[nodiscard]] std::string address() const override { return m_root; }

  [[nodiscard]] std::optional<std::string> get(const std::string& name) const override {
    return ask_share([file = m_root / name] {
      auto bytes = try_read_file(file, k_largest_blob);
      if (!bytes && errno != ENOENT) {
        throw InfraError("cannot read {}: {}", file.string(), errno_text());
      }
      return bytes;
    });
  }

  void put(const std::string& name, std::string_view bytes) const override {
    ask_share([root = m_root, name, owned = std::string(bytes)] {
      require_parent(root);
      write_file(root / name, owned, Durability::checked_by_digest);
      return true;
    });
  }

  void remove(const std::string& name) const override {
    const std::error_code error = ask_share([file = m_root / name] {
      std::error_code result;
      fs::remove(file, result);
      return result;
    });
    if (error) {
      throw InfraError("cannot remove {}: {}", (m_root / name).string(), error.message());
    }
  }

  /// A mount point without its share looks like a store that is not yet used. Only a machine that
  /// has seen the store on another device can be sure.
  void check_presence(const fs::path& note) const override {
    const Site site = ask_share([root = m_root] { return look_at_site(root); });
    const auto last_device = try_read_file(note, k_mebibyte);
    if (site.has_store) {
      if (last_device != site.device) {
        try_to_note(note, site.device);
      }
    } else if (last_device && last_device != site.device) {
      throw InfraError(
          "its share is not mounted; or if it was replaced by a new one, make the folder {}",
          (m_root / k_version).string());
    } else if (site.is_empty && !m_has_warned.exchange(true)) {
      log::warning("the store {} is empty: unless it is new, its share is not mounted",
                   m_root.string());
    }
  }

private:
  static void try_to_note(const fs::path& note, const std::string& device) {
    try {
      write_file(note, device);
    } catch (const InfraError& error) {
      log::debug("{}", error.what());
    }
  }

  fs::path m_root;
  mutable std::atomic<bool> m_has_warned = false;
};

}  // namespace

std::shared_ptr<const Remote> open_folder_remote(fs::path root) {
  return std::make_shared<Folder>(std::move(root));
}

}  // namespace ci_driver::store
