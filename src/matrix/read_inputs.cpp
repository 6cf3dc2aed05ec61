#include "ci_driver/matrix/git_url.hpp"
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

void read_file_asset(Reader& reader, Fields& fields, Asset& asset) {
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
  for (const char* key : {"ref", "lfs", "submodules"}) {
    fields.forbid(key, "is only for an asset with 'git'");
  }
}

void read_repositories(Reader& reader, const Node& node, LocatedStrings& urls) {
  if (reader.read(node, urls) && urls.empty()) {
    reader.wrong_type(node, "a repository");
  }
  for (auto& [url, span] : urls) {
    url = expand_github_name(url);
    if (!is_git_url(url)) {
      reader.diagnostics.error(span, "this is not the address of a git repository",
                               "give OWNER/NAME on GitHub, USER@HOST:PATH, a URL that starts with "
                               "https://, http://, ssh://, git:// or file://, or a path that "
                               "starts with /, ./ or ../");
    }
  }
}

std::string read_commit(Reader& reader, const Node& node, const LocatedStrings& urls) {
  const std::string& ref = node.text;
  if (std::string commit = lower_ascii(ref); is_hex(commit, 40) || is_hex(commit, 64)) {
    return commit;
  }
  std::string hint;
  if (ref.size() >= 4 && is_hex(lower_ascii(ref), ref.size())) {
    hint = fmt::format("in a clone, `git rev-parse {}` prints the full id", ref);
  } else {
    // A URL with a user's name may have a password too, which a message must not repeat.
    const bool can_show = !urls.empty() && is_word(urls.front().value, ":/._-");
    const std::string name = is_word(ref, "/._-+") ? ref : "NAME";
    hint = fmt::format(
        "a branch or a tag can move; the last line of `git ls-remote {} {} '{}^{{}}'` has its "
        "commit",
        can_show ? urls.front().value : "URL", name, name);
  }
  reader.wrong_type(node, "a full commit id", std::move(hint));
  return {};
}

Submodules read_submodules(Reader& reader, const Node& node) {
  const auto choice = reader.one_of(node, "choice", {"true", "false", "recursive"});
  if (choice == "recursive") {
    return Submodules::recursive;
  }
  return choice == "true" ? Submodules::direct : Submodules::none;
}

void read_checkout_asset(Reader& reader, Fields& fields, Asset& asset) {
  Revision& revision = asset.revision.emplace();
  if (const Node* git = fields.require("git")) {
    read_repositories(reader, *git, asset.urls);
  }
  if (const Node* ref = fields.require("ref")) {
    revision.commit = read_commit(reader, *ref, asset.urls);
  }
  fields.read("lfs", revision.lfs);
  if (const Node* submodules = fields.take("submodules")) {
    revision.submodules = read_submodules(reader, *submodules);
  }
  for (const char* key : {"url", "sha256", "made-by"}) {
    fields.forbid(key, "is not for an asset with 'git'");
  }
  fields.forbid(
      "path", fmt::format("cannot be chosen; the folder is ${{{{ needs.{}.path }}}}", asset.name));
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
  // Either key of a checkout shows which kind was meant, even if the other is misspelt.
  if (entry.value.find("git") || (entry.value.find("ref") && !entry.value.find("url"))) {
    read_checkout_asset(reader, fields, asset);
  } else {
    read_file_asset(reader, fields, asset);
  }
  fields.finish();
  return asset;
}

}  // namespace ci_driver::matrix
