#include "ci_driver/history/gc.hpp"

#include <algorithm>
#include <random>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/file_status.hpp"
#include "ci_driver/store/remote_gc.hpp"
#include "layout.hpp"
#include "retention.hpp"

namespace ci_driver::history {
namespace {

constexpr std::string_view k_retention_file = "keep";
constexpr std::string_view k_collected_stamp = "collected";
/// For a folder that has only copies of records from elsewhere.
constexpr Duration k_default_retention = std::chrono::days(90);

Duration noted_retention(const fs::path& folder) {
  const auto seconds = parse_decimal(try_read_file(folder / k_retention_file).value_or(""));
  return seconds ? Duration(*seconds) : k_default_retention;
}

/// Removes the files of `folder`, below the scope's `root`, that sort before `end`.
void remove_before(const store::Remote& remote, const std::string& root, std::string_view folder,
                   const std::string& end, Collected& collected) {
  constexpr std::size_t batch = 1000;  // What is removed stays removed if time runs out.
  for (bool has_more = true; has_more;) {
    throw_if_interrupted();
    Strings expired;
    remote.list(fmt::format("{}/{}", root, folder), "", [&](const store::RemoteFile& file) {
      const std::string_view name = std::string_view(file.name).substr(root.size() + 1);
      if (name < end && (is_record_name(name) || is_blob_name(name))) {
        expired.push_back(file.name);
        collected.attempts += is_record_name(name) ? 1 : 0;
        collected.bytes += file.size;
      }
      return name < end && expired.size() < batch;
    });
    remote.remove_all(expired);
    has_more = expired.size() == batch;
  }
}

/// Removes what killed writers left in the folders of the days that ended before `oldest`.
void remove_half_written(const store::Remote& remote, const std::string& folder, double oldest) {
  const std::string first_day(day_in_name(record_name_at(oldest)));
  for (const std::string& day : remote.list_folders(folder)) {
    if (!is_day_name(day) || day >= first_day) {
      continue;
    }
    auto files = remote.list_half_written(fmt::format("{}/{}", folder, day));
    // A reader that keeps its records longer may be downloading into that day just now.
    std::erase_if(files, [&](const store::RemoteFile& file) { return file.modified >= oldest; });
    remote.remove_all(names_of(files));
  }
}

void collect_scope(const store::Remote& remote, const std::string& root, double oldest,
                   Collected& collected) {
  const std::string end = record_name_at(oldest);
  remove_before(remote, root, k_attempts_folder, end, collected);
  remove_before(remote, root, k_blobs_folder, blob_name(end, ""), collected);
  for (const std::string_view folder : {k_attempts_folder, k_blobs_folder}) {
    remove_half_written(remote, fmt::format("{}/{}", root, folder), oldest);
  }
}

/// Whether nothing has been written to a scope's folder since `oldest`, as for a closed pull
/// request. Its index and notes can then go too.
bool is_abandoned(const fs::path& folder, double oldest) {
  const double two_days_ago = seconds_since_1970() - Duration(std::chrono::days(2)).count();
  const auto is_old = [&](const std::string& name) {
    return name == k_attempts_folder || name == k_blobs_folder ||
           seconds_modified(folder / name) < std::min(oldest, two_days_ago);
  };
  // A new folder is empty too, while another process writes its first file.
  return seconds_modified(folder) < two_days_ago && files_in(folder).empty() &&
         std::ranges::all_of(names_in(folder), is_old);
}

}  // namespace

void note_retention(const ScopeFolder& folder, Duration keep) {
  if (noted_retention(folder.path()) != keep) {
    write_file(folder.path() / k_retention_file, fmt::format("{}", keep.count()));
  }
}

void extend_retention(const ScopeFolder& folder, Duration keep) {
  if (noted_retention(folder.path()) < keep) {
    note_retention(folder, keep);
  }
}

Collected collect_here(const Sources& sources, Reach reach) {
  const fs::path own_scope = local_folder(sources, sources.scopes().own);
  const fs::path root = local_root(sources);
  const auto files = store::open_remote(root);
  Collected collected;
  for (const std::string& project : names_in(root)) {
    for (const std::string& scope : names_in(root / project)) {
      const fs::path folder = root / project / scope;
      const bool is_in_reach =
          reach == Reach::all_scopes ? project == sources.project : folder == own_scope;
      const Duration keep = is_in_reach ? sources.keep : noted_retention(folder);
      const double oldest = seconds_since_1970() - keep.count();
      collect_scope(*files, fmt::format("{}/{}", project, scope), oldest, collected);
      if (names_in(folder / k_attempts_folder).empty() && is_abandoned(folder, oldest)) {
        remove_tree(folder);
      }
    }
  }
  return collected;
}

void collect_here_if_due(const Sources& sources) {
  const fs::path stamp = local_root(sources) / k_collected_stamp;
  const Duration since(seconds_since_1970() - seconds_modified(stamp));
  if (since < Duration() || since >= store::gc_interval(sources.keep)) {
    write_file(stamp, "", Durability::checked_by_digest);
    collect_here(sources, Reach::own_scope);
  }
}

Collected collect_remote(const Sources& sources, const store::Remote& remote, Reach reach,
                         double now) {
  const std::string own_scope = remote_folder(sources, sources.scopes().own);
  const double oldest = now - sources.keep.count();
  Collected collected;
  if (reach == Reach::own_scope) {
    collect_scope(remote, own_scope, oldest, collected);
    return collected;
  }
  const std::string root = own_scope.substr(0, own_scope.rfind('/'));
  // The caller's time may run out, so the same scopes must not always come last.
  Strings scopes = remote.list_folders(root);
  std::ranges::shuffle(scopes, std::mt19937(std::random_device()()));
  for (const std::string& scope : scopes) {
    collect_scope(remote, fmt::format("{}/{}", root, scope), oldest, collected);
  }
  return collected;
}

}  // namespace ci_driver::history
