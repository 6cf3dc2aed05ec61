#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

Wheels::FromGitHub read_github_source(Reader& reader, const Node& node) {
  Wheels::FromGitHub source;
  Fields fields(reader, node, "'github'", node.span);
  fields.read("repo", source.repo);
  fields.require("workflow", source.workflow);
  fields.require("artifact", source.artifact);
  fields.read("ref", source.ref);
  fields.finish();
  if (const Node* repo = node.find("repo");
      repo && (!is_word(source.repo, "/._-") || words(source.repo, "/").size() != 2)) {
    reader.wrong_type(*repo, "OWNER/NAME");
  }
  return source;
}

}  // namespace

Wheels read_wheels(Reader& reader, const yaml::Entry& entry) {
  Wheels wheels;
  wheels.name = entry.name;
  wheels.span = entry.name_span;
  const std::string what = fmt::format("wheel set '{}'", entry.name);
  Fields fields(reader, entry.value, what, entry.name_span);
  fields.read("packages", wheels.packages);
  fields.read("python", wheels.python);
  fields.read("job", wheels.job);
  if (const Node* github = fields.take("github")) {
    wheels.github = read_github_source(reader, *github);
  }
  fields.read("requirements", wheels.requirements);
  fields.read("dir", wheels.dir);
  fields.finish();

  const Strings sources{"job", "github", "requirements", "dir"};
  const auto given = std::ranges::count_if(sources, [&](const std::string& key) {
    return entry.value.find(key) || fields.has_typo_of(key);
  });
  if (given != 1) {
    reader.diagnostics.error(
        entry.name_span, fmt::format("{} has {} source", what, given == 0 ? "no" : "more than one"),
        "give exactly one of: " + join(sources, ", "));
  }
  return wheels;
}

Asset read_asset(Reader& reader, const yaml::Entry& entry) {
  Asset asset;
  asset.name = entry.name;
  asset.span = entry.name_span;
  Fields fields(reader, entry.value, fmt::format("asset '{}'", entry.name), entry.name_span);
  if (const Node* urls = fields.require("url"); urls && reader.read(*urls, asset.urls)) {
    if (asset.urls.empty()) {
      reader.wrong_type(*urls, "a URL");
    }
    for (const auto& [url, span] : asset.urls) {
      if (!has(Strings{"https", "http", "file"}, url.substr(0, url.find("://")))) {
        reader.diagnostics.error(span, "a URL starts with https://, http:// or file://");
      }
    }
  }
  if (const Node* digest = fields.require("sha256")) {
    asset.sha256 = lower_ascii(digest->text);
    if (!is_hex(asset.sha256, 64)) {
      reader.wrong_type(*digest, "64 hex digits");
    }
  }
  fields.read("made-by", asset.made_by);
  fields.finish();
  return asset;
}

}  // namespace ci_driver::matrix
