#include "change.hpp"

#include <set>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/matrix/step.hpp"

namespace ci_driver::facts {
namespace {

constexpr std::size_t k_most_files_compared = 10'000;

bool has_coverage(const matrix::Matrix& matrix) {
  return std::ranges::any_of(matrix.cells, [&](const matrix::Cell& cell) {
    return std::ranges::any_of(steps_of(matrix, cell), &matrix::Step::has_coverage);
  });
}

bool has_learnt_folders(const matrix::Matrix& matrix) {
  return std::ranges::any_of(matrix.learnt,
                             [](const auto& entry) { return !entry.second.folders.empty(); });
}

plan::ChangedPath::Kind kind_of_difference(const git::Difference& difference) {
  using enum plan::ChangedPath::Kind;
  if (difference.was_there) {
    return difference.is_there ? edited : removed;
  }
  return added;
}

class ChangeFinder {
public:
  ChangeFinder(const matrix::Matrix& matrix, const Sources& sources, const Checkout& checkout)
      : m_matrix(matrix),
        m_sources(sources),
        m_event(sources.event),
        m_checkout(checkout),
        m_git(checkout.repository) {}

  [[nodiscard]] plan::Change find() const {
    if (!m_checkout.head) {
      throw InfraError("the repository has no commit yet");
    }
    if (m_sources.base) {
      if (!m_git.commit(*m_sources.base)) {
        throw InfraError("there is no commit '{}' in this clone", *m_sources.base);
      }
      return since_branching(*m_sources.base, m_checkout.edits);
    }
    if (m_event.name.empty()) {
      return since_branching(default_branch(), m_checkout.edits);
    }
    if (m_event.name.starts_with("pull_request")) {
      return of_pull_request(m_event.pull_request.value_or(github::PullRequest()));
    }
    if (m_event.name == "merge_group") {
      return between(m_event.before, m_event.after, "the merge queue's base");
    }
    if (m_event.name == "push") {
      return of_push();
    }
    throw InfraError("a {} event has nothing to compare with", m_event.name);
  }

private:
  [[nodiscard]] const git::Commit& head() const { return *m_checkout.head; }

  [[nodiscard]] std::optional<std::string> first_present(const Strings& revisions) const {
    const auto found = std::ranges::find_if(
        revisions, [&](const std::string& revision) { return m_git.commit(revision).has_value(); });
    return found == revisions.end() ? std::nullopt : std::optional(*found);
  }

  /// A remote's copy comes first, so that commits not yet pushed to the branch count as changed.
  [[nodiscard]] std::string default_branch() const {
    const std::string name =
        m_event.default_branch.empty() ? m_matrix.branches.front() : m_event.default_branch;
    if (auto found = first_present({"upstream/" + name, "origin/" + name, "origin/HEAD", name,
                                    "origin/master", "master"})) {
      return *found;
    }
    throw InfraError("there is no branch '{}' to compare with; name another with --base", name);
  }

  [[nodiscard]] plan::Change compare(const std::string& base, const std::string& tip,
                                     const git::Edits& edits, std::string origin) const {
    plan::Change change = change_of(m_git.diff(base, tip, edits), std::move(origin));
    if (has_learnt_folders(m_matrix)) {
      find_folders(change, m_git, base, tip, edits);
    }
    // Changed lines need the files' contents, which are slow to read and which a blobless clone may
    // lack.
    if (change.paths->size() <= k_most_files_compared && has_coverage(m_matrix)) {
      try {
        Strings paths;
        std::ranges::transform(*change.paths, std::back_inserter(paths), &plan::ChangedPath::path);
        change.lines = m_git.added_lines(base, tip, edits, paths);
      } catch (const InfraError& error) {
        log::warning("the changed lines are unknown: {}", error.what());
      }
    }
    return change;
  }

  [[nodiscard]] plan::Change since_branching(const std::string& other,
                                             const git::Edits& edits = {}) const {
    const std::string base = m_git.merge_base(m_git.commit(other)->id, head().id);
    return compare(base, head().id, edits,
                   fmt::format("since {:.10}, the merge base with {}", base,
                               is_hex(other, 40) ? "the base branch" : other));
  }

  [[nodiscard]] plan::Change between(const std::string& before, const std::string& after,
                                     std::string_view what) const {
    const auto from = m_git.commit(before);
    const auto to = after.empty() ? m_checkout.head : m_git.commit(after);
    if (before.empty()) {
      throw InfraError("the event does not name {}", what);
    }
    if (!from || !to) {
      throw InfraError("the clone lacks {}, {:.10}", from ? "the event's commit" : what,
                       from ? after : before);
    }
    return compare(from->id, to->id, {}, fmt::format("since {:.10}, {}", from->id, what));
  }

  /// A branch's own tip may be a merge too, and its first parent would then hide the branch's work.
  [[nodiscard]] bool head_is_test_merge(const github::PullRequest& request) const {
    if (head().parents.size() != 2 || head().id == request.head_commit) {
      return false;
    }
    return head().parents[1] == request.head_commit || head().id == m_sources.commit;
  }

  /// After a change of base, GitHub goes on handing out the merge into the old one for a while.
  [[nodiscard]] bool may_merge_into_old_base(const github::PullRequest& request) const {
    const std::string& parent = head().parents[0];
    if (!m_event.is_edit() || (parent == request.base_commit && !m_event.has_new_base)) {
      return false;
    }
    return m_sources.rest ? !m_sources.rest->is_on_branch(parent, request.base_branch)
                          : m_event.has_new_base;
  }

  [[nodiscard]] plan::Change of_pull_request(const github::PullRequest& request) const {
    // On this event the checkout is the base branch, unless the workflow asks for another.
    if (m_event.name == "pull_request_target" && head().id != request.head_commit &&
        !has(head().parents, request.head_commit)) {
      throw InfraError("HEAD is not the pull request's code");
    }
    // The payload's base may be older than the commit that GitHub really merged into.
    if (head_is_test_merge(request)) {
      if (may_merge_into_old_base(request)) {
        return {.origin = "GitHub's merge commit may be from before the base became " +
                          request.base_branch,
                .merges_into_old_base = m_sources.rest.has_value()};
      }
      return between(head().parents[0], "", "the merge commit's first parent");
    }
    const std::string branch =
        request.base_branch.empty() ? m_sources.base_branch : request.base_branch;
    const auto base = branch.empty() && request.base_commit.empty()
                          ? default_branch()
                          : first_present({request.base_commit, "origin/" + branch, branch});
    if (!base) {
      throw InfraError(
          "the clone lacks the pull request's base; check out its merge commit with 'fetch-depth: "
          "2'");
    }
    plan::Change change = since_branching(*base);
    if (change.paths->empty() && head().id != request.head_commit) {
      throw InfraError("HEAD is neither the pull request's head nor its merge commit");
    }
    return change;
  }

  [[nodiscard]] plan::Change of_push() const {
    if (m_event.forced) {
      throw InfraError("the push was forced");
    }
    if (!m_event.before.empty()) {
      return between(m_event.before, m_event.after, "the branch before the push");
    }
    const std::string branch = default_branch();
    if (m_git.commit(branch)->id == head().id) {
      throw InfraError("the push has no earlier commit to compare with");
    }
    return since_branching(branch);
  }

  const matrix::Matrix& m_matrix;
  const Sources& m_sources;
  const github::Event& m_event;
  const Checkout& m_checkout;
  const git::Repository& m_git;
};

}  // namespace

plan::Change find_change(const matrix::Matrix& matrix, const Sources& sources,
                         const Checkout& checkout) {
  return ChangeFinder(matrix, sources, checkout).find();
}

plan::Change change_of(const git::Differences& differences, std::string origin) {
  std::vector<plan::ChangedPath> paths;
  paths.reserve(differences.size());
  for (const auto& [path, difference] : differences) {
    paths.push_back({path, difference.is_submodule, kind_of_difference(difference)});
  }
  return {std::move(paths), std::move(origin)};
}

void find_folders(plan::Change& change, const git::Repository& repository, const std::string& base,
                  const std::string& head, const git::Edits& edits) {
  using enum plan::ChangedPath::Kind;
  std::set<std::string, std::less<>> found;
  std::set<std::string_view> seen;
  for (const plan::ChangedPath& changed : change.paths.value()) {
    std::string_view folder = changed.path;
    while (changed.kind != edited && has(folder, '/')) {
      folder = folder.substr(0, folder.rfind('/'));
      if (!seen.insert(folder).second ||
          (changed.kind == added ? repository.has_folder(base, {}, std::string(folder))
                                 : repository.has_folder(head, edits, std::string(folder)))) {
        break;
      }
      found.emplace(folder);
    }
  }
  change.added_or_removed_folders = std::move(found);
}

}  // namespace ci_driver::facts
