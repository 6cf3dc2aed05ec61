#include "ci_driver/git/status.hpp"

#include <mutex>
#include <utility>

#include "findings.hpp"

namespace ci_driver::git {

struct Status::State {
  State(const Repository& repository, Patterns patterns, PathMatcher matcher)
      : left_out(std::move(patterns)),
        recorded(read_recorded(repository)),
        findings(recorded, matcher, "") {}

  Patterns left_out;
  Recorded recorded;
  Findings findings;
  mutable std::mutex mutex;  ///< Guards the repository's handle and its index.
};

Status::Status(const Repository& repository, const Patterns& left_out)
    : m_state(std::make_shared<const State>(repository, left_out, PathMatcher({left_out}))) {}

const std::optional<Commit>& Status::head() const {
  return m_state->recorded.head;
}

Edits Status::edits(const Patterns& left_out) const {
  PathMatcher matcher({left_out});
  return m_state->findings.edits(matcher);
}

void Status::for_each_file(const Edits& edits, const FileVisitor& visit) const {
  m_state->recorded.files.for_each(edits, visit);
}

Strings Status::new_files() const {
  PathMatcher matcher({m_state->left_out});
  Strings files;
  const std::scoped_lock lock(m_state->mutex);
  m_state->findings.add_new_files(m_state->recorded.repository, matcher, files);
  return files;
}

Strings Status::maybe_changed_since(double time) const {
  Strings files;
  const std::scoped_lock lock(m_state->mutex);
  m_state->findings.add_maybe_changed(m_state->recorded.repository, time, files);
  return files;
}

void Status::with_index(const std::function<void(git_index*)>& use) const {
  const std::scoped_lock lock(m_state->mutex);
  use(current_index(m_state->recorded.repository).get());
}

}  // namespace ci_driver::git
