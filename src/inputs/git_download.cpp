#include "git_download.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/http/client.hpp"

namespace ci_driver::inputs {
namespace {

/// Not `origin`, for which the user may have settings.
constexpr const char* k_remote = "ci-driver";

std::string without_password(const std::string& url) {
  return contains(url, "://") ? http::redact(url) : url;
}

/// Git hides a URL's password in most of its messages, but git-lfs and older versions do not.
std::string hide_login(const std::string& message, const std::string& url) {
  const std::size_t scheme = url.find("://");
  if (scheme == std::string::npos) {
    return message;
  }
  const std::size_t start = scheme + 3;
  const std::string authority = url.substr(start, url.find('/', start) - start);
  const std::string login = authority.substr(0, authority.rfind('@') + 1);
  return login.empty() ? message : replace_all(message, login, "");
}

void fetch_objects(const GitProgram& git, const std::string& commit, const fs::path& repository) {
  const auto fetch = [](const Strings& rest) {
    Strings arguments{"fetch", "--progress", "--no-tags", "--no-recurse-submodules"};
    arguments.insert(arguments.end(), rest.begin(), rest.end());
    return arguments;
  };
  if (git.try_download(repository, fetch({"--depth=1", k_remote, commit}))) {
    return;
  }
  // Servers word a refusal in many ways, and some just as they do a missing commit.
  log::debug("the server did not give {} by its id; asking for its branches and tags", commit);
  git.download(repository, fetch({"--update-shallow", k_remote, "+refs/heads/*:refs/all/heads/*",
                                  "+refs/tags/*:refs/all/tags/*"}));
}

void require_commit(const GitProgram& git, const std::string& id, const fs::path& repository) {
  const auto found = git.ask(repository, {"rev-parse", "--verify", "--quiet", id + "^{commit}"});
  if (!found) {
    throw UserError("there is no commit {}", id);
  }
  if (trim(*found) != id) {
    throw UserError("{} is a tag, whose commit is {}", id, trim(*found));
  }
}

void fetch_large_files(const GitProgram& git, const std::string& commit,
                       const fs::path& repository) {
  if (!git.ask(repository, {"lfs", "version"})) {
    throw InfraError("'lfs' needs git-lfs, which is not installed");
  }
  // As options, these would also apply to a repository on this machine that it fetches from.
  for (const auto& [name, value] : lfs_settings_for(repository)) {
    git.run(repository, {"config", name, value});
  }
  git.download(repository, {"lfs", "fetch", k_remote, commit});
}

void download_from(const GitProgram& git, const std::string& url, const matrix::Revision& revision,
                   const fs::path& repository) {
  remove_tree(repository);
  git.init(repository, revision.commit);
  git.run(repository, {"config", "--", fmt::format("remote.{}.url", k_remote), url});
  fetch_objects(git, revision.commit, repository);
  require_commit(git, revision.commit, repository);
  git.run(repository, {"update-ref", "--no-deref", "HEAD", revision.commit});
  if (revision.lfs) {
    fetch_large_files(git, revision.commit, repository);
  }
}

}  // namespace

StringMap lfs_settings_for(const fs::path& repository) {
  return {{"lfs.storage", repository / ".git/lfs"},
          {"lfs.fetchinclude", ""},
          {"lfs.fetchexclude", ""},
          {"lfs.fetchrecentalways", "false"},
          {"lfs.skipdownloaderrors", "false"}};
}

void download_commit(const GitProgram& git, const Strings& urls, const matrix::Revision& revision,
                     const fs::path& repository) {
  Strings problems;
  bool all_answered = true;
  for (const std::string& url : urls) {
    const auto note = [&](const std::exception& error) {
      problems.push_back(without_password(url) + ": " + hide_login(error.what(), url));
    };
    try {
      download_from(git, url, revision, repository);
      return;
    } catch (const UserError& error) {
      note(error);
    } catch (const InfraError& error) {
      note(error);
      all_answered = false;
    }
  }
  if (all_answered) {
    throw UserError("{}", join(problems, "; "));
  }
  throw InfraError("{}", join(problems, "; "));
}

}  // namespace ci_driver::inputs
