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

/// The names in what `git diff --name-only -z` writes.
Strings nul_separated_names(std::string_view text) {
  Strings names = words(trim_end(text), std::string_view("\0", 1));
  for (const char* no_file : {"\n", "\r", ".", "/"}) {
    if (has(names, no_file)) {
      throw UserError(
          "the list of changed files has NUL bytes, but '{}' between them is no file's name; if "
          "the list is UTF-16, save it as UTF-8",
          printable(no_file));
    }
  }
  return names;
}

Strings names_on_lines(std::string_view text) {
  Strings names;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty()) {
      names.push_back(unquote(trim(line)));
    }
  }
  return names;
}

}  // namespace

Strings parse_path_list(std::string_view bytes, const fs::path& workspace) {
  const std::string text = decode_text(std::string(bytes));
  Strings paths = has(text, '\0') ? nul_separated_names(text) : names_on_lines(text);
  for (std::string& path : paths) {
    path = from_workspace(std::move(path), workspace);
  }
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  return paths;
}

}  // namespace ci_driver::facts
