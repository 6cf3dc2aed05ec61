#include "ci_driver/run/reservation.hpp"

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::run {
namespace {

/// The folder above a path's first wildcard.
std::string fixed_part(const std::string& path) {
  fs::path fixed;
  for (const fs::path& part : fs::path(path)) {
    if (has_wildcard(part.native())) {
      break;
    }
    fixed /= part;
  }
  return fixed;
}

/// One of `paths` that a live process has reserved in `folder`.
std::optional<std::string> find_reserved(const fs::path& folder, const Strings& paths) {
  for (const fs::path& file : expand_path(folder, "*.paths")) {
    if (try_lock(file)) {
      continue;
    }
    for (const std::string& theirs : words(try_read_file(file).value_or(""), "\n")) {
      if (std::ranges::any_of(paths, std::bind_front(may_overlap, theirs))) {
        return theirs;
      }
    }
  }
  return std::nullopt;
}

bool is_in_a_stage(const fs::path& workspace, const StringMap& env) {
  return env.contains("CI_DRIVER_ARTIFACTS") &&
         value_or(env, "GITHUB_WORKSPACE") == workspace.native();
}

}  // namespace

bool may_overlap(const std::string& a, const std::string& b) {
  const auto lies_within = [](const std::string& pattern, const std::string& folder) {
    return (fixed_part(pattern) + "/").starts_with(folder + "/") ||
           matches_wildcard(pattern, folder);
  };
  return matrix::paths_overlap(a, b) || lies_within(a, b) || lies_within(b, a);
}

Reservation::Reservation(const fs::path& workspace, const Strings& paths, const StringMap& env,
                         const std::function<void(const std::string&)>& on_wait) {
  if (paths.empty() || is_in_a_stage(workspace, env)) {
    return;
  }
  const fs::path folder = workspace / k_state_folder / "reserved";
  for (bool has_told = false;; sleep_unless_interrupted(std::chrono::milliseconds(100))) {
    const auto turn = try_lock(folder / "lock");
    const auto reserved = turn ? find_reserved(folder, paths) : std::nullopt;
    if (turn && !reserved) {
      fs::path file;
      for (std::size_t number = 0; !m_lock; ++number) {
        file = folder / fmt::format("{}.paths", number);
        m_lock = try_lock(file);
      }
      fs::resize_file(file, 0);
      append_file(file, join(paths, "\n"));
      return;
    }
    if (reserved && !std::exchange(has_told, true)) {
      on_wait(*reserved);
    }
  }
}

}  // namespace ci_driver::run
