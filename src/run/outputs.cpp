#include "outputs.hpp"

#include <sys/stat.h>

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/store/archive.hpp"

namespace ci_driver::run {
namespace {

constexpr int k_schema = 1;

std::pair<std::int64_t, std::int64_t> change_time(const fs::path& path) {
  struct stat status{};
  ::lstat(path.c_str(), &status);
  return {status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

/// What survives packing and unpacking, but no edit. Null for all but a plain file.
Json stamp_of(const fs::path& path) {
  if (!fs::is_regular_file(fs::symlink_status(path))) {
    return nullptr;
  }
  return fmt::format("{} {}", fs::file_size(path),
                     fs::last_write_time(path).time_since_epoch().count());
}

}  // namespace

Outputs::Outputs(const CellSetup& setup)
    : m_setup(setup),
      m_record(fs::path(setup.work) += ".made.json"),
      m_start(change_time(setup.scratch)) {
  if (!setup.is_whole) {
    return;
  }
  const Json record = Json::parse(try_read_file(m_record).value_or(""), nullptr, false);
  for (const std::string& output :
       json_at(record, "schema") == k_schema ? setup.cell.outputs : Strings()) {
    for (const fs::path& path : expand_path(setup.settings.workspace, output)) {
      const Json stamp = stamp_of(path);
      if (!stamp.is_null() &&
          record.value("files", Json::object()).value(path.string(), Json()) == stamp) {
        fs::remove(path);
      }
    }
  }
}

bool Outputs::is_fresh(const fs::path& path) const {
  return change_time(path) >= m_start;
}

Strings Outputs::pack() const {
  const fs::path& workspace = m_setup.settings.workspace;
  const auto is_tracked = [&](const fs::path& path) {
    return m_setup.settings.tracked_outputs.contains(path.lexically_relative(workspace));
  };
  Strings paths;
  Strings untouched;
  Json made = Json::object();
  for (const std::string& output : m_setup.cell.outputs) {
    const auto found = expand_path(workspace, output);
    if (found.empty()) {
      throw Mistake("its stages passed, but its output {} is missing", output);
    }
    bool is_touched = false;
    for (const fs::path& path : found) {
      paths.push_back(path.lexically_relative(workspace));
      is_touched = is_touched || is_fresh(path) ||
                   std::ranges::any_of(expand_path(path, "**"),
                                       [&](const fs::path& file) { return is_fresh(file); });
      if (is_fresh(path) && !is_tracked(path)) {
        made[path.string()] = stamp_of(path);
      }
    }
    if (!is_touched) {
      untouched.push_back(output);
    }
  }
  if (!paths.empty()) {
    // A source file beside the products is in every checkout, and unpacking it could undo an edit.
    store::pack(workspace, paths, m_setup.folder / matrix::k_outputs_file,
                [&](const fs::path& path) { return is_tracked(path) && !is_fresh(path); });
    write_file(m_record, pretty({{"schema", k_schema}, {"files", made}}));
  }
  return untouched;
}

Deliveries::Use Deliveries::share(const fs::path& place, const std::function<Use()>& deliver) {
  std::unique_lock all(m_mutex);
  Place& own = m_places[place];
  all.unlock();
  const std::scoped_lock lock(own.mutex);
  Use use = own.use.lock();
  if (!use) {
    use = deliver();
    own.use = use;
  }
  return use;
}

}  // namespace ci_driver::run
