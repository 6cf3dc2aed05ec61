#include "ci_driver/run/reservation.hpp"

#include <fmt/core.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/find_files.hpp"

namespace ci_driver::run {
namespace {

/// Whether two parts of paths could be the same name.
bool may_be_same_name(const std::string& a, const std::string& b) {
  if (!has_wildcard(a) && !has_wildcard(b)) {
    return a == b;
  }
  // One name can fit both only if their fixed starts agree, and their fixed ends.
  const auto start_of = [](const std::string& text) {
    return text.substr(0, text.find_first_of("*?[{\\"));
  };
  const auto end_of = [](const std::string& text) {
    return text.substr(text.find_last_of("*?]}\\") + 1);
  };
  return (start_of(a).starts_with(start_of(b)) || start_of(b).starts_with(start_of(a))) &&
         (end_of(a).ends_with(end_of(b)) || end_of(b).ends_with(end_of(a)));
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
  const Strings left = words(a, "/");
  const Strings right = words(b, "/");
  for (std::size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    if (contains(left[i], "**") || contains(right[i], "**")) {
      return true;
    }
    if (!may_be_same_name(left[i], right[i])) {
      return false;
    }
  }
  return true;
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
