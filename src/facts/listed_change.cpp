#include "listed_change.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/regex.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::facts {
namespace {

/// What `echo $FILES`, JSON, CSV, `git status` and `git diff --name-status` put around paths.
constexpr std::string_view k_separators = " \t,;:|\"'[]{}";

/// The paths that are known to be real: those in the work tree, and those that the change deletes.
class RealPaths {
public:
  RealPaths(const fs::path& workspace, const plan::Change& found)
      : m_workspace(workspace), m_found(found) {}

  [[nodiscard]] const plan::ChangedPath* find_changed(const std::string& path) const {
    if (!m_found.paths) {
      return nullptr;
    }
    const auto at = std::ranges::lower_bound(*m_found.paths, path, {}, &plan::ChangedPath::path);
    return at != m_found.paths->end() && at->path == path ? &*at : nullptr;
  }

  [[nodiscard]] bool is_in_work_tree(const std::string& path) const {
    std::error_code missing;
    return fs::exists(fs::symlink_status(m_workspace / path, missing));
  }

  /// Whether it stands for whatever may lie below it, as a submodule does.
  [[nodiscard]] bool is_like_a_folder(const std::string& path) const {
    std::error_code missing;
    const plan::ChangedPath* changed = find_changed(path);
    return changed ? changed->is_submodule
                   : is_in_work_tree(path) && !fs::is_regular_file(m_workspace / path, missing);
  }

  [[nodiscard]] bool has(const std::string& path) const {
    return find_changed(path) != nullptr || is_in_work_tree(path);
  }

private:
  const fs::path& m_workspace;
  const plan::Change& m_found;
};

/// Whether a line that names no real path seems to be more than the name of a deleted file. Taken
/// as one path, all that is in it might count as ignored.
bool is_doubtful(const std::string& line, const RealPaths& real) {
  static const Regex no_name(R"([\t\\*]|[-=]>|\.\w+[ ,;:|"']|/.*[ ,;].*/|^[ACDMRTU?]{1,2}\d* )");
  if ((line.find_first_of(k_separators) == std::string::npos &&
       line.find_first_of("\\*") == std::string::npos) ||
      real.has(line)) {
    return false;
  }
  const auto is_real = [&](const std::string& piece) { return real.has(piece); };
  if (const Strings pieces = words(line, " ,");
      pieces.size() > 1 && std::ranges::all_of(pieces, is_real)) {
    throw UserError(
        "the list of changed files has several paths on one line, '{}'; give each its own",
        printable(abbreviate(line, 100)));
  }
  return no_name.found_in(line) || std::ranges::any_of(words(line, k_separators), is_real);
}

/// `git diff --name-only` gives only the new name of a renamed file, and many actions leave out all
/// deletions.
void add_deleted(Strings& paths, const plan::Change& found, const RealPaths& real) {
  for (const plan::ChangedPath& changed : *found.paths) {
    if (!real.is_in_work_tree(changed.path)) {
      paths.push_back(changed.path);
    }
  }
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
}

}  // namespace

plan::Change listed_change(Strings paths, const fs::path& workspace, plan::Change found,
                           Strings& warnings) {
  if (paths.empty()) {  // Which is also what a failed `git diff` leaves.
    warnings.emplace_back("the list of changed files is empty, so the repository is asked");
    return found;
  }
  const RealPaths real(workspace, found);
  const auto doubtful =
      std::ranges::find_if(paths, [&](const std::string& line) { return is_doubtful(line, real); });
  if (doubtful != paths.end()) {
    warnings.push_back(
        fmt::format("'{}' in the list of changed files is no file; give each path its own line",
                    printable(abbreviate(*doubtful, 100))));
    return {std::nullopt, "the list of changed files is in doubt"};
  }
  const bool is_of_this_change = std::ranges::all_of(
      paths, [&](const std::string& path) { return real.find_changed(path) != nullptr; });
  if (is_of_this_change) {
    add_deleted(paths, found, real);
  }
  plan::Change change{std::vector<plan::ChangedPath>(), "from --changed-files"};
  for (std::string& path : paths) {
    const bool is_like_a_folder = real.is_like_a_folder(path);
    const auto kind =
        is_of_this_change ? real.find_changed(path)->kind : plan::ChangedPath::Kind::unknown;
    change.paths->push_back({std::move(path), is_like_a_folder, kind});
  }
  if (is_of_this_change) {
    change.added_or_removed_folders = std::move(found.added_or_removed_folders);
  }
  if (is_of_this_change && change.paths->size() == found.paths->size()) {
    change.lines = std::move(found.lines);
  }
  return change;
}

}  // namespace ci_driver::facts
