#include "ci_driver/base/files.hpp"
#include "ci_driver/base/size.hpp"
#include "ci_driver/core/tree_limits.hpp"
#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

std::optional<LocatedString> read_folder_path(Reader& reader, const Node& node) {
  LocatedString path;
  if (!reader.read(node, path)) {
    return std::nullopt;
  }
  const bool is_elsewhere = path.value.find_first_of("~/$") == 0;
  std::optional<std::string> why = why_not_inside(path.value);
  if (!why && (has(path.value, '$') || has(path.value, '*'))) {
    why = "it takes no variable or wildcard";
  }
  if (why) {
    reader.diagnostics.error(
        path.span, fmt::format("'{}' cannot be a folder's path: {}", path.value, *why),
        is_elsewhere ? "leave 'path' out, and name the tool's variable in 'env', such as "
                       "CCACHE_DIR, HF_HUB_CACHE or XDG_CACHE_HOME"
                     : "give a plain path, such as .cache/models");
    return std::nullopt;
  }
  path.value = join(words(fs::path(path.value).lexically_normal().native(), "/"), "/");
  return path;
}

void read_folder_size(Reader& reader, const Node& node, std::uint64_t& size) {
  const auto parsed = parse_size(node.text);
  if (!parsed || *parsed == 0) {
    reader.wrong_type(node, "a size", "write it like 512M or 16G");
  } else if (*parsed > k_largest_tree) {
    reader.diagnostics.error(node.span,
                             fmt::format("a folder holds at most {}", format_size(k_largest_tree)),
                             "split it into several folders");
  } else {
    size = *parsed;
  }
}

}  // namespace

Folder read_folder(Reader& reader, const yaml::Entry& entry) {
  Folder folder;
  folder.name = entry.name;
  folder.span = entry.name_span;
  Fields fields(reader, entry.value, fmt::format("folder '{}'", entry.name), entry.name_span);
  fields.read("env", folder.env);
  for (const auto& [name, span] : folder.env) {
    reader.check_variable_name(name, span);
    if (name == "PATH" || name.starts_with("GITHUB_") || name.starts_with("CI_DRIVER_")) {
      reader.diagnostics.error(span, fmt::format("a folder cannot take the variable {}", name),
                               "name the variable that its tool reads, such as CCACHE_DIR");
    }
  }
  if (const Node* path = fields.take("path")) {
    folder.path = read_folder_path(reader, *path);
  }
  if (const Node* size = fields.take("size")) {
    read_folder_size(reader, *size, folder.size);
  }
  fields.finish();
  return folder;
}

}  // namespace ci_driver::matrix
