#include "uploaded_results.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/http/transfer.hpp"
#include "ci_driver/matrix/workflow_names.hpp"

namespace ci_driver::app {
namespace {

constexpr std::uint64_t k_largest_uploaded_result = 256 * k_mebibyte;

/// One cell's artifacts, and what reading them gave.
struct CellUploads {
  std::string slug;
  std::map<std::uint64_t, github::Artifact, std::greater<>> by_attempt;
  std::optional<results::Result> result;
  std::string why_unreadable;
};

/// `artifacts` are newest first, so the first of each name is kept.
std::vector<CellUploads> group_uploads(const matrix::Matrix& matrix,
                                       const std::vector<github::Artifact>& artifacts) {
  std::map<std::string, CellUploads> by_slug;
  for (const github::Artifact& artifact : artifacts) {
    if (const auto name = parse_result_artifact(matrix, artifact.name);
        name && !name->is_of_refine_job()) {
      by_slug[name->slug].slug = name->slug;
      by_slug[name->slug].by_attempt.try_emplace(name->attempt, artifact);
    }
  }
  std::vector<CellUploads> cells;
  cells.reserve(by_slug.size());
  for (auto& [slug, uploads] : by_slug) {
    cells.push_back(std::move(uploads));
  }
  return cells;
}

/// Throws a UserError that says why the artifact gives no result of that cell.
results::Result read_upload(const github::Rest& rest, const github::Artifact& artifact,
                            const std::string& cell_slug) {
  if (artifact.is_expired) {
    throw UserError("it has expired");
  }
  const auto bytes =
      read_artifact_file(rest, artifact, results::k_result_file, k_largest_uploaded_result);
  if (!bytes) {
    throw UserError("it has no {}, as when ci-driver is killed", results::k_result_file);
  }
  results::Result result = results::result_from_json(*bytes, results::k_result_file);
  if (slug(result.cell) != cell_slug) {
    throw UserError("its result is of another cell");
  }
  return result;
}

void read_newest_upload(const github::Rest& rest, CellUploads& cell) {
  for (const auto& [attempt, artifact] : cell.by_attempt) {
    try {
      cell.result = read_upload(rest, artifact, cell.slug);
      return;
    } catch (const UserError& error) {
      if (cell.why_unreadable.empty()) {
        cell.why_unreadable =
            fmt::format("the artifact '{}' gives no result: {}", artifact.name, error.what());
      }
    }
  }
}

/// Adds the results of the cells that were cut off, unless they have run since.
void add_cut_off_results(const github::Rest& rest, const matrix::Matrix& matrix,
                         const std::vector<github::Artifact>& artifacts,
                         std::vector<results::Result>& results) {
  const TemporaryFolder downloads;
  for (const github::Artifact& artifact : artifacts) {
    if (const auto name = parse_result_artifact(matrix, artifact.name);
        name && name->is_of_refine_job() && !artifact.is_expired) {
      fetch_artifact(rest, artifact, downloads.path() / std::to_string(artifact.id), false);
    }
  }
  Strings damaged;  // Such a cell shows as one that left no result.
  for (results::ResultFolder& stored : results::load_results(downloads.path(), damaged)) {
    const auto ran = std::ranges::find(results, stored.result.cell, &results::Result::cell);
    if (ran == results.end()) {
      results.push_back(std::move(stored.result));
    } else if (ran->attempt < stored.result.attempt) {
      *ran = std::move(stored.result);
    }
  }
}

/// The folders to read, oldest attempt first.
std::vector<fs::path> folders_of_results(const matrix::Matrix& matrix, const fs::path& folder) {
  // Within an attempt, a cell is refined before it runs.
  std::multimap<std::pair<std::uint64_t, bool>, fs::path> by_attempt;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (const auto name = parse_result_artifact(matrix, entry.path().filename().native())) {
      by_attempt.emplace(std::pair(name->attempt, !name->is_of_refine_job()), entry.path());
    }
  }
  std::vector<fs::path> folders;
  std::ranges::transform(by_attempt, std::back_inserter(folders),
                         [](const auto& entry) { return entry.second; });
  return folders.empty() ? std::vector{folder} : folders;
}

}  // namespace

UploadedResults read_uploaded_results(const github::Rest& rest, const matrix::Matrix& matrix,
                                      const std::vector<github::Artifact>& artifacts) {
  // A job's conclusion cannot spare a download: with `allow-failure`, a green job has failed tests.
  std::vector<CellUploads> cells = group_uploads(matrix, artifacts);
  in_parallel(cells.size(), http::k_connections,
              [&](std::size_t i) { read_newest_upload(rest, cells[i]); });
  UploadedResults uploaded;
  for (CellUploads& cell : cells) {
    if (!cell.why_unreadable.empty()) {
      uploaded.unreadable[cell.slug] =
          cell.why_unreadable + (cell.result ? "; an earlier attempt's is used" : "");
    }
    if (cell.result) {
      uploaded.results.push_back(std::move(*cell.result));
    }
  }
  add_cut_off_results(rest, matrix, artifacts, uploaded.results);
  return uploaded;
}

UploadedResults read_unpacked_results(const matrix::Matrix& matrix, const fs::path& folder) {
  std::map<std::string, results::Result> newest;
  for (const fs::path& artifact : folders_of_results(matrix, folder)) {
    Strings damaged;
    for (results::ResultFolder& stored : results::load_results(artifact, damaged)) {
      const std::string cell = stored.result.cell;
      newest.insert_or_assign(cell, std::move(stored.result));
    }
    if (!damaged.empty()) {
      throw UserError("{}", printable(damaged.front()));
    }
  }
  UploadedResults uploaded;
  for (auto& [cell, result] : newest) {
    uploaded.results.push_back(std::move(result));
  }
  return uploaded;
}

}  // namespace ci_driver::app
