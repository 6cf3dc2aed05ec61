#include "task.hpp"

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/matrix/commit_file.hpp"
#include "ci_driver/matrix/resolve.hpp"
#include "stage_files.hpp"

namespace ci_driver::run {
namespace {

/// The list's values, then its files as a command in `folder` must name them.
Strings expand(const matrix::EachList& list, const fs::path& workspace, const fs::path& folder) {
  Strings entries;
  matrix::EachList from_root;
  for (const std::string& entry : list.entries) {
    if (!list.is_pattern(entry)) {
      entries.push_back(entry);
    } else if (entry.starts_with('/')) {
      std::ranges::copy(expand_path(workspace, entry), std::back_inserter(entries));
    } else {
      from_root.entries.push_back(entry);
    }
  }
  for (const std::string& file : find_files(workspace, from_root.patterns())) {
    entries.push_back(matrix::EachList::name_of_file(workspace / file, folder));
  }
  if (entries.empty()) {
    const std::string patterns = join(list.entries, ", ");
    const bool is_shallow = !from_root.entries.empty() && !contains(patterns, "**");
    throw UserError(
        "'each' matches nothing: {}{}", list.entries.empty() ? "its list is empty" : patterns,
        is_shallow ? "; patterns start at the repository's root, and only **/ searches subfolders"
                   : "");
  }
  return entries;
}

/// A label names a test case, which must be the same in every checkout.
std::string portable_label(const std::string& label, const CellPaths& paths) {
  return valid_utf8(replace_all(replace_all(label, (paths.work / "").native(), ""),
                                (paths.workspace / "").native(), ""));
}

}  // namespace

std::vector<Task> resolve_tasks(const matrix::Step& step, const expr::Context& context,
                                const CellPaths& paths, const std::string& stem,
                                FilePatterns patterns) {
  const auto name_of = [&](std::size_t position, const std::string& label) {
    return step.fans_out() ? stem + "/" + file_stem(position + 1, portable_label(label, paths))
                           : stem;
  };
  matrix::RunTimeValues values;
  values.temp = [&](std::size_t position, const std::string& label) {
    return StageFiles(paths, name_of(position, label)).temp().string();
  };
  if (patterns == FilePatterns::expanded) {
    values.expand = [&](const matrix::EachList& list, const std::string& dir) {
      return expand(list, paths.workspace, (paths.workspace / dir).lexically_normal());
    };
  }
  std::vector<Task> tasks;
  for (matrix::ResolvedCommand& command : resolve_commands(step, context, values)) {
    tasks.push_back({std::move(command.invocation), step.limits(),
                     name_of(tasks.size(), command.label), portable_label(command.label, paths)});
  }
  return tasks;
}

matrix::Step with_plain_commit_files(const matrix::Step& step, const expr::Context& context,
                                     const CellPaths& paths) {
  return step.with_commit_files([&step, &context, &paths](const std::string& name) -> std::string {
    const fs::path file = paths.workspace / step.invocation(context).dir / name;
    if (!fs::is_regular_file(file)) {
      return name;  // This stage may be the one that writes it.
    }
    const std::string commit =
        matrix::pinned_commit(read_input(file, "the commit file", 16 * k_mebibyte), name);
    const fs::path copy = paths.work / "commits" / commit;
    write_file(copy, commit + "\n", Durability::checked_by_digest);
    return copy;
  });
}

std::string file_stem(std::size_t number, std::string_view name) {
  constexpr std::size_t longest = 48;
  std::string safe(name.substr(name.size() - std::min(name.size(), longest)));
  std::ranges::replace_if(safe, [](char c) { return !is_word({&c, 1}, "_."); }, ' ');
  return fmt::format("{:02}-{}", number, join(words(safe), "-"));
}

}  // namespace ci_driver::run
