#include "submodules.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/matrix/git_url.hpp"

namespace ci_driver::inputs {
namespace {

Strings records_in(std::string_view output) {
  return words(output, std::string_view("\0", 1));
}

/// Each submodule's commit, by its path.
StringMap gitlinks_in(const GitProgram& git, const fs::path& checkout) {
  StringMap commits;
  for (const std::string& record : records_in(git.run(checkout, {"ls-files", "--stage", "-z"}))) {
    if (record.starts_with("160000 ")) {  // MODE ID STAGE<tab>PATH
      commits[record.substr(record.find('\t') + 1)] = words(record).at(1);
    }
  }
  return commits;
}

StringMap read_gitmodules(const GitProgram& git, const fs::path& checkout) {
  const auto listed =
      git.ask(checkout, {"config", "--no-includes", "--blob=HEAD:.gitmodules", "--list", "-z"});
  StringMap settings;
  for (const std::string& record : records_in(listed.value_or(""))) {
    if (const std::size_t end = record.find('\n'); end != std::string::npos) {
      settings[record.substr(0, end)] = record.substr(end + 1);
    }
  }
  return settings;
}

/// The `submodule.NAME` that has `path`.
std::string section_for(const StringMap& settings, const std::string& path) {
  for (const auto& [key, value] : settings) {
    if (key.starts_with("submodule.") && key.ends_with(".path") && value == path) {
      return key.substr(0, key.rfind('.'));
    }
  }
  throw UserError(".gitmodules does not list the submodule {}", printable(path));
}

/// As in git, a repository on a server cannot name one on this machine.
Strings usable_urls(const std::string& url, const Strings& superproject) {
  Strings urls;
  for (const std::string& base : superproject) {
    const std::string full =
        matrix::is_relative_git_url(url) ? matrix::resolve_git_url(base, url) : url;
    if (matrix::is_git_url(full) &&
        (!matrix::is_local_git_url(full) || matrix::is_local_git_url(base))) {
      add_unique(urls, full);
    }
  }
  return urls;
}

}  // namespace

std::vector<Submodule> submodules_of(const GitProgram& git, const fs::path& checkout,
                                     const Strings& urls) {
  const StringMap settings = read_gitmodules(git, checkout);
  std::vector<Submodule> submodules;
  for (const auto& [path, commit] : gitlinks_in(git, checkout)) {
    const std::string section = section_for(settings, path);
    if (value_or(settings, section + ".update") == "none") {
      continue;
    }
    const std::string url = value_or(settings, section + ".url");
    Strings usable = usable_urls(url, urls);
    if (usable.empty()) {
      throw UserError("the submodule {} has the URL '{}', which is not allowed", printable(path),
                      printable(url));
    }
    submodules.push_back({section.substr(section.find('.') + 1), path, commit, std::move(usable)});
  }
  return submodules;
}

}  // namespace ci_driver::inputs
