#include "ignored_files.hpp"

#include <set>

#include <fmt/core.h>
#include <sys/stat.h>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/log.hpp"
#include "ci_driver/base/remembered_digest.hpp"

namespace ci_driver::facts {
namespace {

/// A larger file, such as a model's weights, would make every plan slow if it were read.
constexpr std::size_t k_largest_hashed = 32 * k_mebibyte;

std::string content_id(const fs::path& workspace, const std::string& path,
                       const struct stat& status) {
  // A cancelled run still notes what its stages have made.
  const Deadline to_the_end(std::nullopt, "", Deadline::Signals::ignored);
  try {
    if (std::cmp_less_equal(status.st_size, k_largest_hashed)) {
      return remembered_sha256(workspace / path, workspace);
    }
  } catch (const InfraError& error) {
    log::debug("{}", error.what());
  }
  return fmt::format("{} {} {}", status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::string id_on_disk(const fs::path& workspace, const std::string& path) {
  struct stat status{};
  ::stat((workspace / path).c_str(), &status);
  return sha256(
      fmt::format("{} {}", status.st_mode & S_IXUSR, content_id(workspace, path, status)));
}

std::map<std::string, plan::GroupIds> candidates(const Tree& tree, plan::InputSets& input_sets) {
  std::map<std::string, plan::GroupIds> files = input_sets.single_files();
  for (const auto& [group, patterns] : input_sets.searches()) {
    for (const std::string& path : find_files(tree.workspace(), patterns)) {
      files[path].push_back(group);
    }
  }
  std::erase_if(files, [&](const auto& file) {
    std::error_code ignored;
    return !fs::is_regular_file(tree.workspace() / file.first, ignored) ||
           file.first.starts_with(".git/") ||
           tree.follow(file.first).kind != Tree::Destination::Kind::nothing;
  });
  return files;
}

}  // namespace

std::vector<const matrix::Cell*> with_needs(const matrix::Matrix& matrix, std::size_t cell) {
  std::vector<const matrix::Cell*> cells{&matrix.cells[cell]};
  std::set<std::size_t> seen;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    for (const std::size_t need : cells[i]->needs()) {
      if (seen.insert(need).second) {
        cells.push_back(&matrix.cells[need]);
      }
    }
  }
  return cells;
}

IgnoredInputs find_ignored_inputs(const matrix::Matrix& matrix, const Tree& tree,
                                  plan::InputSets& input_sets) {
  const auto files = candidates(tree, input_sets);
  IgnoredInputs inputs;
  for (std::size_t cell = 0; cell < matrix.cells.size() && !files.empty(); ++cell) {
    PathMatcher products({products_of(with_needs(matrix, cell))});
    for (const auto& [path, groups] : files) {
      if (std::ranges::find_first_of(groups, input_sets.of_cell(cell)) != groups.end() &&
          !products.any_holds(path) && !products.any_holds(tree.follow(path).path)) {
        inputs[path].readers.push_back(cell);
      }
    }
  }
  for (auto& [path, input] : inputs) {
    input.id = id_on_disk(tree.workspace(), path);
  }
  return inputs;
}

}  // namespace ci_driver::facts
