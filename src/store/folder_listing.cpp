#include "folder_listing.hpp"

#include <cerrno>
#include <utility>

#include <sys/stat.h>

#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/share.hpp"

namespace ci_driver::store {
namespace {

/// Whether AtomicFile is writing the file, or was killed while it did.
bool is_half_written(std::string_view file_name) {
  return file_name.starts_with('.') && file_name.ends_with(".tmp");
}

/// The sorted names in a folder. Folders end with `/`, so that they sort as the files in them do.
Strings read_sorted_names(const fs::path& folder) {
  Strings names;
  std::error_code error;
  for (fs::directory_iterator item(folder, error), end; item != end; item.increment(error)) {
    const std::string name = item->path().filename();
    std::error_code ignored;
    names.push_back(item->is_directory(ignored) ? name + '/' : name);
  }
  if (error && error != std::errc::no_such_file_or_directory &&
      error != std::errc::not_a_directory) {
    throw InfraError("cannot list {}: {}", folder.string(), error.message());
  }
  std::ranges::sort(names);
  return names;
}

/// Leaves out what is no plain file, or has gone since its folder was read.
std::vector<RemoteFile> look_at_files(const fs::path& root, const Strings& names) {
  std::vector<RemoteFile> files;
  for (const std::string& name : names) {
    struct stat status{};
    if (::stat((root / name).c_str(), &status) != 0 && errno != ENOENT) {
      throw InfraError("cannot read {}: {}", (root / name).string(), errno_text());
    }
    if (S_ISREG(status.st_mode)) {
      files.push_back({name, static_cast<std::uint64_t>(status.st_size),
                       static_cast<double>(nanoseconds(status.st_mtim)) / 1e9});
    }
  }
  return files;
}

/// One listing under way. Its functions return false once the visitor has had enough.
struct FolderWalk {
  const fs::path& root;
  const std::string& after;
  const Remote::Visitor& visit;

  /// `prefix` is empty, or ends with `/`.
  [[nodiscard]] bool visit_folder(const std::string& prefix) const {
    if (prefix < after && !after.starts_with(prefix)) {
      return true;
    }
    Strings batch;
    for (const std::string& last_part :
         ask_share([folder = root / prefix] { return read_sorted_names(folder); })) {
      const std::string name = prefix + last_part;
      const bool is_folder = name.ends_with('/');
      if (!is_folder && !is_half_written(last_part) && name > after) {
        batch.push_back(name);
      }
      if ((is_folder || batch.size() == k_files_per_call) &&
          !visit_files(std::exchange(batch, {}))) {
        return false;
      }
      if (is_folder && !visit_folder(name)) {
        return false;
      }
    }
    return visit_files(batch);
  }

  [[nodiscard]] bool visit_files(const Strings& names) const {
    throw_if_interrupted();
    return names.empty() ||
           std::ranges::all_of(ask_share([top = root, names] { return look_at_files(top, names); }),
                               std::cref(visit));
  }
};

}  // namespace

void visit_files_below(const fs::path& root, const std::string& folder, const std::string& after,
                       const Remote::Visitor& visit) {
  std::ignore = FolderWalk{root, after, visit}.visit_folder(folder.empty() ? "" : folder + '/');
}

Strings folders_in(const fs::path& folder) {
  Strings folders;
  for (const std::string& name : ask_share([folder] { return read_sorted_names(folder); })) {
    if (name.ends_with('/')) {
      folders.push_back(name.substr(0, name.size() - 1));
    }
  }
  std::ranges::sort(folders);
  return folders;
}

std::vector<RemoteFile> half_written_files_in(const fs::path& root, const std::string& folder) {
  return ask_share([root, folder] {
    Strings names;
    for (const std::string& name : read_sorted_names(root / folder)) {
      if (is_half_written(name)) {
        names.push_back(fmt::format("{}/{}", folder, name));
      }
    }
    return look_at_files(root, names);
  });
}

}  // namespace ci_driver::store
