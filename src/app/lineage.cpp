#include "lineage.hpp"

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/git/repository.hpp"

namespace ci_driver::app {
namespace {

/// Remembers its answers, since each walks the history.
class Ancestry {
public:
  Ancestry(git::Repository repository, std::string head)
      : m_repository(std::move(repository)), m_head(std::move(head)) {}

  bool contains(const std::string& commit) {
    const std::scoped_lock lock(m_mutex);
    if (!m_answers.contains(commit)) {
      m_answers[commit] = commit == m_head || is_ancestor(commit);
    }
    return m_answers[commit];
  }

private:
  [[nodiscard]] bool is_ancestor(const std::string& commit) const {
    try {
      return m_repository.commit(commit) && m_repository.merge_base(commit, m_head) == commit;
    } catch (const std::runtime_error& error) {
      log::debug("{}", error.what());
      return false;
    }
  }

  git::Repository m_repository;
  std::string m_head;
  std::mutex m_mutex;
  std::map<std::string, bool> m_answers;
};

}  // namespace

results::Lineage lineage_of(const fs::path& workspace) {
  try {
    const auto repository = git::Repository::open(workspace);
    if (const auto head = repository ? repository->commit("HEAD") : std::nullopt) {
      return {head->id, std::bind_front(&Ancestry::contains,
                                        std::make_shared<Ancestry>(*repository, head->id))};
    }
  } catch (const InfraError& error) {
    log::debug("{}", error.what());
  }
  return {};
}

}  // namespace ci_driver::app
