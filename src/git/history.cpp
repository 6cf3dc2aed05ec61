#include <set>

#include "ci_driver/base/error.hpp"
#include "ci_driver/git/repository.hpp"
#include "library.hpp"

namespace ci_driver::git {
namespace {

using Ids = std::set<std::string>;

/// Walks commits where some may be missing, as in a shallow clone: libgit2 1.5 cannot.
class Graph {
public:
  explicit Graph(const Repository& repository) : m_repository(repository) {}

  /// The commits reached from `starts`, themselves included, without entering `walls`. Those that
  /// the clone lacks are in it too, as dead ends.
  Ids reach(Strings starts, const Ids& walls = {}) {
    Ids reached;
    while (!starts.empty()) {
      const std::string id = std::move(starts.back());
      starts.pop_back();
      if (!walls.contains(id) && reached.insert(id).second && parents(id)) {
        starts.insert(starts.end(), parents(id)->begin(), parents(id)->end());
      }
    }
    return reached;
  }

  const std::optional<Strings>& parents(const std::string& id) {
    const auto [entry, is_new] = m_parents.try_emplace(id);
    if (const auto commit = is_new ? m_repository.commit(id) : std::nullopt) {
      entry->second = commit->parents;
    }
    return entry->second;
  }

private:
  const Repository& m_repository;
  std::map<std::string, std::optional<Strings>> m_parents;
};

Strings shallow_merge_bases(const Repository& repository, const std::string& first,
                            const std::string& second) {
  Graph graph(repository);
  Strings common;
  std::ranges::set_intersection(graph.reach({first}), graph.reach({second}),
                                std::back_inserter(common));
  const Ids shared(common.begin(), common.end());
  // A gap in history that only one side has could hide a better ancestor than those seen.
  for (const std::string& id : graph.reach({first, second}, shared)) {
    if (!graph.parents(id)) {
      throw InfraError("the clone is too shallow to find the merge base of {:.10} and {:.10}",
                       first, second);
    }
  }
  Ids older;
  for (const std::string& id : common) {
    const Strings parents = graph.parents(id).value_or(Strings());
    older.insert(parents.begin(), parents.end());
  }
  std::erase_if(common, [&](const std::string& id) { return older.contains(id); });
  return common;
}

Strings merge_bases(git_repository* handle, const std::string& first, const std::string& second) {
  const git_oid one = parse_id(first);
  const git_oid two = parse_id(second);
  git_oidarray found{};
  const Handle<git_oidarray, git_oidarray_dispose> owner(&found);
  if (const int code = git_merge_bases(&found, handle, &one, &two); code != GIT_ENOTFOUND) {
    check(code, "find the merge base");
  }
  Strings bases;
  std::transform(found.ids, found.ids + found.count, std::back_inserter(bases), hex_of);
  return bases;
}

}  // namespace

std::string Repository::merge_base(const std::string& first, const std::string& second) const {
  // libgit2 looks for this file in the wrong folder of a linked work tree.
  const bool is_shallow =
      fs::exists(fs::path(git_repository_commondir(m_handle.get())) / "shallow");
  const Strings bases = is_shallow ? shallow_merge_bases(*this, first, second)
                                   : merge_bases(m_handle.get(), first, second);
  if (bases.size() != 1) {
    throw InfraError("{:.10} and {:.10} have {}", first, second,
                     bases.empty() ? "no common ancestor" : "more than one merge base");
  }
  return bases.front();
}

Ids Repository::ancestry(const std::string& id) const {
  return Graph(*this).reach({id});
}

std::vector<Commit> Repository::history(const std::string& range) const {
  if (contains(range, "...")) {
    throw UserError("'{}' is not a range: write A..B", range);
  }
  const auto resolve = [&](const std::string& revision) {
    if (auto found = commit(revision.empty() ? "HEAD" : revision)) {
      return *found;
    }
    if (const std::string tip = revision.substr(0, revision.find('~'));
        tip != revision && commit(tip)) {
      throw UserError("there is no commit '{}' in this repository; for all {}, write just {}",
                      revision, count_of(history(tip).size(), "commit"), tip);
    }
    throw UserError("there is no commit '{}' in this repository",
                    revision.empty() ? "HEAD" : revision);
  };
  const std::size_t dots = range.find("..");
  std::optional<Commit> next = resolve(dots == std::string::npos ? range : range.substr(dots + 2));
  const Ids hidden =
      dots == std::string::npos ? Ids() : ancestry(resolve(range.substr(0, dots)).id);
  std::vector<Commit> commits;
  while (next && !hidden.contains(next->id)) {
    commits.push_back(*next);
    next = next->parents.empty() ? std::nullopt : commit(next->parents.front());
  }
  std::ranges::reverse(commits);
  return commits;
}

}  // namespace ci_driver::git
