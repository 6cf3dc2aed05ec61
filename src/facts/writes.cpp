#include "ci_driver/facts/writes.hpp"

#include <map>

#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/facts/gather.hpp"
#include "tree.hpp"

namespace ci_driver::facts {
namespace {

/// Both of a file's times must be later. A new hard link advances only the time of last change, and
/// a file from a machine with a fast clock has only its modification time ahead.
bool is_written_since(const std::string& file, double since, int folder = AT_FDCWD) {
  const struct stat status = status_of(file, folder);
  const std::int64_t written = std::min(nanoseconds(status.st_mtim), nanoseconds(status.st_ctim));
  return !S_ISDIR(status.st_mode) && static_cast<double>(written) / 1e9 > since;
}

}  // namespace

Writes::Writes(const matrix::Matrix& matrix, Tier tier, fs::path workspace,
               std::optional<std::string> matrix_file)
    : m_matrix(matrix),
      m_tier(tier),
      m_workspace(std::move(workspace)),
      m_matrix_file(std::move(matrix_file)) {}

template <typename Paths>
Strings Writes::written_among(const Paths& paths, double since) const {
  PathMatcher left_out({made_by_runs(m_matrix, m_workspace)});
  const Fd folder = open_folder(m_workspace);
  Strings written;
  std::ranges::copy_if(paths, std::back_inserter(written), [&](const std::string& path) {
    return !left_out.any_holds(path) && is_written_since(path, since, folder.get());
  });
  return written;
}

StringMap Writes::inputs_by_cell(const Strings& paths, const Strings& added_or_removed) const {
  if (paths.empty()) {
    return {};
  }
  plan::InputSets input_sets(m_matrix, m_tier, m_matrix_file);
  complete_input_sets(m_matrix, m_workspace, input_sets);
  std::map<std::size_t, std::string> by_group;
  for (const std::string& path : paths) {
    for (const std::size_t group : input_sets.locate(path, false)) {
      by_group.try_emplace(group, path);
    }
  }
  for (const std::string& path : added_or_removed) {
    for (std::size_t end = 0; end != std::string::npos; end = path.find('/', end + 1)) {
      for (const std::size_t group : input_sets.locate_listers(path.substr(0, end), path, false)) {
        by_group.try_emplace(group, path);
      }
    }
  }
  StringMap by_cell;
  for (std::size_t cell = 0; cell < m_matrix.cells.size(); ++cell) {
    for (const std::size_t group : input_sets.of_cell(cell)) {
      if (by_group.contains(group)) {
        by_cell.try_emplace(m_matrix.cells[cell].id, by_group.at(group));
      }
    }
  }
  return by_cell;
}

std::optional<std::string> Writes::rewritten_input(const matrix::Cell& cell, double since,
                                                   git::TrackedFiles& tracked) const {
  try {
    if (cell.job->is_cache() && !is_written_since(git::log_of_head(m_workspace), since)) {
      return std::nullopt;
    }
    const auto files = tracked.now();
    if (!files) {
      return std::nullopt;
    }
    const StringMap written = inputs_by_cell(written_among(*files, since));
    return written.contains(cell.id) ? std::optional(written.at(cell.id)) : std::nullopt;
  } catch (const InfraError& error) {
    log::debug("{}", error.what());
    return std::nullopt;
  }
}

StringMap Writes::edited_inputs(double since) const {
  return inputs_by_cell(written_among(list_files(m_workspace), since));
}

std::optional<std::string> Writes::find_input(const matrix::Cell& cell, Strings files,
                                              Strings added_or_removed) const {
  PathMatcher left_out({made_by_runs(m_matrix, m_workspace)});
  const auto is_left_out = [&](const std::string& path) { return left_out.any_holds(path); };
  std::erase_if(files, is_left_out);
  std::erase_if(added_or_removed, is_left_out);
  const StringMap found = inputs_by_cell(files, added_or_removed);
  return found.contains(cell.id) ? std::optional(found.at(cell.id)) : std::nullopt;
}

Strings Writes::cells_edited(double since) const {
  const StringMap written =
      inputs_by_cell(written_among(find_files(m_workspace, {Pattern::parse("**")}), since));
  Strings edited;
  for (const matrix::Cell& cell : m_matrix.cells) {  // Needs come first.
    const auto is_edited = [&](std::size_t need) { return has(edited, m_matrix.cells[need].id); };
    if (written.contains(cell.id) || std::ranges::any_of(cell.needs(), is_edited)) {
      edited.push_back(cell.id);
    }
  }
  return edited;
}

}  // namespace ci_driver::facts
