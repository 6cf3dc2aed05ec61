#include "ci_driver/facts/made_files.hpp"

#include <mutex>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "ignored_files.hpp"
#include "made_record.hpp"

namespace ci_driver::facts {

class MadeFiles::Watch {
public:
  Watch(const matrix::Matrix& matrix, Snapshot& start)
      : m_matrix(matrix),
        m_input_sets(start.input_sets),
        m_repository(start.checkout.value().repository),
        m_tree(start.checkout.value(), start.workspace),
        m_record_at_start(MadeRecord::load(start.workspace)),
        m_at_start(find_ignored_inputs(matrix, m_tree, m_input_sets)) {}

  void note(const matrix::Cell& cell) {
    const std::scoped_lock lock(m_mutex);
    MadeRecord record = MadeRecord::load(m_tree.workspace());
    bool is_news = note_ignored(static_cast<std::size_t>(&cell - m_matrix.cells.data()), record);
    if (cell.job->is_cache()) {
      is_news |= note_leftovers(record);
    }
    if (is_news) {
      record.save(m_tree.workspace());
    }
  }

  std::optional<std::string> overwritten_input(const matrix::Cell& cell) {
    const std::scoped_lock lock(m_mutex);
    const auto found = m_overwritten.find(cell.id);
    return found == m_overwritten.end() ? std::nullopt : std::optional(found->second);
  }

private:
  [[nodiscard]] bool was_made(const std::string& path, const std::string& id) const {
    const auto found = m_record_at_start.ignored.find(path);
    return found != m_record_at_start.ignored.end() && found->second.id == id;
  }

  bool note_ignored(std::size_t cell, MadeRecord& record) {
    const matrix::Job& job = *m_matrix.cells[cell].job;
    // A `key` says that the file is an input, so an edit during the build is the user's.
    PathMatcher key({job.is_cache() ? job.cache().key.patterns : Patterns()});
    bool is_news = false;
    for (const auto& [path, file] : find_ignored_inputs(m_matrix, m_tree, m_input_sets)) {
      const auto start = m_at_start.find(path);
      const std::string old_id = start == m_at_start.end() ? "" : start->second.id;
      if (file.id != old_id && !key.any_holds(path)) {
        MadeRecord::Ignored& entry = m_written[path];
        entry.id = file.id;
        entry.before[job.name] = m_record_at_start.id_before(m_matrix, cell, path, old_id);
        record.ignored[path] = entry;
        if (!old_id.empty() && !was_made(path, old_id)) {
          m_overwritten[m_matrix.cells[cell].id] = path;
        }
        is_news = true;
      }
    }
    return is_news;
  }

  bool note_leftovers(MadeRecord& record) const {
    const git::Status now(m_repository, made_by_runs(m_matrix, m_tree.workspace()));
    StringMap leftovers;
    for (const auto& [path, version] : now.edits()) {
      const std::string id = version ? to_hex(version->id) : "";
      const bool is_written = version != m_tree.version_at(path);
      if (version && !m_tree.is_committed(path) &&
          (is_written || value_or(record.leftovers, path) == id)) {
        leftovers[path] = id;
      }
    }
    return std::exchange(record.leftovers, leftovers) != leftovers;
  }

  const matrix::Matrix& m_matrix;
  plan::InputSets& m_input_sets;
  git::Repository m_repository;
  Tree m_tree;  ///< As it was at the start.
  MadeRecord m_record_at_start;
  IgnoredInputs m_at_start;
  std::map<std::string, MadeRecord::Ignored> m_written;  ///< In this run.
  StringMap m_overwritten;                               ///< By cell.
  std::mutex m_mutex;
};

MadeFiles::MadeFiles(const matrix::Matrix& matrix, Snapshot& start) {
  try {
    if (start.checkout) {
      m_watch = std::make_shared<Watch>(matrix, start);
    }
  } catch (const InfraError& error) {
    log::debug("{}", error.what());
  }
}

void MadeFiles::note(const matrix::Cell& cell) const {
  try {
    if (m_watch) {
      m_watch->note(cell);
    }
  } catch (const InfraError& error) {
    log::debug("{}", error.what());
  }
}

std::optional<std::string> MadeFiles::overwritten_input(const matrix::Cell& cell) const {
  return m_watch ? m_watch->overwritten_input(cell) : std::nullopt;
}

}  // namespace ci_driver::facts
