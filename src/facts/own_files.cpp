#include "ci_driver/facts/own_files.hpp"

#include <set>

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/state_folder.hpp"
#include "ci_driver/inputs/trees.hpp"

namespace ci_driver::facts {
namespace {

constexpr int k_own_files_schema = 1;

fs::path own_files_list(const fs::path& workspace) {
  return workspace / k_state_folder / "own-files.json";
}

std::set<std::string> read_own_files(const fs::path& workspace) {
  try {
    if (const auto bytes = try_read_file(own_files_list(workspace))) {
      return read_versioned(
          *bytes, k_own_files_schema, "the list of ci-driver's own files",
          [](const Json& json) { return json.at("files").get<std::set<std::string>>(); });
    }
  } catch (const UserError& error) {
    log::debug("{}", error.what());
  }
  return {};
}

void write_own_files(const fs::path& workspace, const std::set<std::string>& paths) {
  try {
    prepare_state_folder(workspace);
    write_file(own_files_list(workspace),
               compact({{"schema", k_own_files_schema}, {"files", paths}}),
               Durability::checked_by_digest);
  } catch (const std::runtime_error& error) {
    log::debug("what ci-driver writes will count as edits: {}", error.what());
  }
}

/// The files that a `tee` is filling from `pipe`.
std::vector<fs::path> files_of_tee(const fs::path& pipe) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const std::string& name : inputs::names_in("/proc")) {
    const fs::path process = "/proc/" + name;
    if (fs::read_symlink(process / "fd/0", ignored) != pipe ||
        try_read_file(process / "comm") != "tee\n") {
      continue;
    }
    for (const std::string& fd : inputs::names_in(process / "fd")) {
      if (fs::is_regular_file(process / "fd" / fd, ignored)) {
        files.push_back(fs::read_symlink(process / "fd" / fd, ignored));
      }
    }
  }
  return files;
}

/// Where this process's output ends up.
std::vector<fs::path> files_of_output() {
  std::vector<fs::path> files;
  std::error_code ignored;
  fs::path previous;
  for (const char* stream : {"/proc/self/fd/1", "/proc/self/fd/2"}) {
    const fs::path target = fs::read_symlink(stream, ignored);
    if (target == std::exchange(previous, target)) {  // As after `2>&1`.
      continue;
    }
    if (fs::is_regular_file(stream, ignored)) {
      files.push_back(target);
    } else if (fs::is_fifo(stream, ignored)) {
      std::ranges::move(files_of_tee(target), std::back_inserter(files));
    }
  }
  return files;
}

}  // namespace

void note_own_files(const fs::path& workspace, std::vector<fs::path> files) {
  std::error_code ignored;
  std::ranges::move(files_of_output(), std::back_inserter(files));
  const std::set<std::string> earlier = read_own_files(workspace);
  std::set<std::string> paths = earlier;
  std::erase_if(paths,
                [&](const std::string& path) { return !fs::exists(workspace / path, ignored); });
  std::erase(files, fs::path());
  for (const fs::path& file : files) {
    const fs::path path =
        fs::weakly_canonical(fs::absolute(file, ignored), ignored).lexically_relative(workspace);
    if (!path.empty() && !has(path, "..") && path != "." && !has(path, k_state_folder)) {
      paths.insert(path);
    }
  }
  if (paths != earlier) {
    write_own_files(workspace, paths);
  }
}

Patterns own_files(const fs::path& workspace) {
  Patterns patterns;
  for (const std::string& path : read_own_files(workspace)) {
    patterns.push_back(Pattern::exact(path, true));
  }
  return patterns;
}

}  // namespace ci_driver::facts
