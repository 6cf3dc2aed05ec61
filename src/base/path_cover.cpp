#include "ci_driver/base/path_cover.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <vector>

#include "ci_driver/base/backslashes.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver {
namespace {

using SortedFiles = std::span<const std::string_view>;

/// How many files of one folder are named one by one. The root holds the files that all jobs read,
/// so a wildcard there comes late.
constexpr std::size_t k_most_by_name = 2;
constexpr std::size_t k_most_by_name_in_root = 8;
/// How many patterns may lie below a folder before it stands for them all.
constexpr std::size_t k_most_below = 4;
/// No folder with a longer path is looked into. That bounds the recursion.
constexpr std::size_t k_longest_folder = 400;

/// ".py" if all the files end so, or else nothing.
std::string_view shared_extension(SortedFiles files) {
  const std::size_t dot = files.front().rfind('.');
  const std::string_view extension = dot == std::string_view::npos ? "" : files.front().substr(dot);
  const bool is_shared =
      is_word(extension, "._") &&
      std::ranges::all_of(files, [&](std::string_view file) { return file.ends_with(extension); });
  return is_shared ? extension : "";
}

/// The files all lie below `prefix`, which is empty or ends in a slash.
Strings cover_below(std::string_view prefix, SortedFiles files,
                    const MayTakeWhole& may_take_whole) {
  const bool is_root = prefix.empty();
  const auto wildcard = [&](SortedFiles matched, bool is_deep) {
    const bool is_whole = !is_root && may_take_whole(prefix.substr(0, prefix.size() - 1));
    const std::string extension(is_whole ? "" : shared_extension(matched));
    if (!is_deep) {
      return pattern_for(prefix) + "*" + extension;
    }
    return pattern_for(prefix) + (extension.empty() ? "**" : "**/*" + extension);
  };
  if (prefix.size() > k_longest_folder) {
    return {wildcard(files, true)};
  }

  std::vector<std::string_view> direct;
  Strings deeper;
  for (auto file = files.begin(); file != files.end();) {
    const std::size_t slash = file->find('/', prefix.size());
    if (slash == std::string_view::npos) {
      direct.push_back(*file++);
      continue;
    }
    const std::string_view folder = file->substr(0, slash + 1);
    const auto end = std::partition_point(
        file, files.end(), [&](std::string_view other) { return other.starts_with(folder); });
    std::ranges::move(cover_below(folder, {file, end}, may_take_whole), std::back_inserter(deeper));
    file = end;
  }

  const bool has_many = direct.size() > (is_root ? k_most_by_name_in_root : k_most_by_name);
  if (!is_root && !deeper.empty() && (has_many || direct.size() + deeper.size() > k_most_below)) {
    return {wildcard(files, true)};
  }
  Strings patterns;
  if (has_many) {
    patterns.push_back(wildcard(direct, false));
  } else {
    std::ranges::transform(direct, std::back_inserter(patterns), pattern_for);
  }
  std::ranges::move(deeper, std::back_inserter(patterns));
  return patterns;
}

}  // namespace

Strings cover_paths(std::span<const std::string_view> files, const MayTakeWhole& may_take_whole) {
  return cover_below("", files, may_take_whole);
}

std::string pattern_for(std::string_view path) {
  const std::string spelled = printable(path);
  std::string pattern = spelled.starts_with('!') ? "\\" : "";
  bool is_after_star = false;
  for (std::string_view rest = spelled; !rest.empty();) {
    const bool is_spelled_byte = rest.starts_with("\\x") && is_hex(rest.substr(2, 2), 2);
    if (!is_spelled_byte) {
      pattern += with_backslashes(rest.substr(0, 1), "\\*?[{}");
    } else if (!is_after_star) {
      pattern += '*';
    }
    is_after_star = is_spelled_byte;
    rest.remove_prefix(is_spelled_byte ? 4 : 1);
  }
  return pattern;
}

}  // namespace ci_driver
