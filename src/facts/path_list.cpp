#include "ci_driver/base/error.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/facts/gather.hpp"

namespace ci_driver::facts {
namespace {

/// Undoes the C-style quoting that git gives an unusual name: `"caf\303\251.txt"`.
std::string unquote(std::string_view line) {
  if (line.size() < 2 || !line.starts_with('"') || !line.ends_with('"')) {
    return std::string(line);
  }
  constexpr std::string_view letters = "abtnvfr";
  std::string path;
  for (std::size_t at = 1; at + 1 < line.size(); ++at) {
    if (line[at] != '\\') {
      path += line[at];
    } else if (const auto byte = parse_unsigned(line.substr(++at, 3), 8)) {
      path += static_cast<char>(*byte);
      at += 2;
    } else {
      path += has(letters, line[at]) ? static_cast<char>('\a' + letters.find(line[at])) : line[at];
    }
  }
  return path;
}

std::string from_workspace(std::string path, const fs::path& workspace) {
  const bool is_normal = !path.starts_with('/') && !path.ends_with('/') && !contains(path, "./") &&
                         !contains(path, "//");
  if (is_normal) {
    return path;
  }
  const fs::path relative = (workspace / path).lexically_normal().lexically_relative(workspace);
  if (relative.empty() || relative == "." || *relative.begin() == "..") {
    throw UserError("the changed file '{}' is not inside {}", printable(path), workspace.string());
  }
  return join(words(relative.native(), "/"), "/");
}

}  // namespace

Strings parse_path_list(std::string_view bytes, const fs::path& workspace) {
  // `git diff -z` ends each name with a NUL. UTF-16 has NULs too, but also a byte order mark.
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  const bool is_raw = !is_utf16 && has(bytes, '\0');
  if (is_raw && bytes.size() > 3 && (bytes[0] == '\0' || (bytes[1] == '\0' && bytes[3] == '\0'))) {
    throw UserError(
        "the list of changed files looks like UTF-16 without a byte order mark; save it as UTF-8");
  }
  const std::string text = is_raw ? std::string(bytes) : decode_text(bytes);
  Strings paths;
  for (const std::string_view line : split(text, is_raw ? '\0' : '\n')) {
    if (!trim(line).empty()) {
      paths.push_back(from_workspace(is_raw ? std::string(line) : unquote(trim(line)), workspace));
    }
  }
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  return paths;
}

}  // namespace ci_driver::facts
