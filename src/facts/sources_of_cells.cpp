#include "ci_driver/facts/sources_of_cells.hpp"

#include <algorithm>
#include <set>

#include "ci_driver/base/hash.hpp"
#include "inputs.hpp"
#include "tree.hpp"

namespace ci_driver::facts {
namespace {

std::optional<std::string> read_source(const Tree& tree, const std::string& path) {
  const Tree::Destination found = tree.follow(path);
  const auto version =
      found.kind == Tree::Destination::Kind::file ? tree.version_at(found.path) : std::nullopt;
  return version ? tree.read(found.path, *version) : std::nullopt;
}

}  // namespace

std::optional<cutoff::CellInputs> sources_of_cells(const matrix::Matrix& matrix,
                                                   const Snapshot& snapshot, Tier tier,
                                                   const std::optional<std::string>& matrix_file,
                                                   const std::vector<std::size_t>& cells) {
  if (!snapshot.checkout) {
    return std::nullopt;
  }
  plan::InputSets input_sets(matrix, tier, matrix_file);  // Other threads use the snapshot's.
  std::set<std::size_t> groups;
  for (const std::size_t cell : cells) {
    groups.insert(input_sets.of_cell(cell).begin(), input_sets.of_cell(cell).end());
  }
  cutoff::CellInputs inputs;
  const auto add = [&](std::size_t group, std::string_view path, const plan::TreeFile& file) {
    if (!groups.contains(group)) {
      return;
    }
    if (file.mode == 0 && input_sets.groups()[group].kind == plan::FileGroup::Kind::learnt) {
      inputs.learnt[std::string(path)] += to_hex(file.id);
    } else {
      // A link counts with its target, and a file comes once for each group that has it.
      const std::string version = fmt::format("{:o}:{} ", file.mode, to_hex(file.id));
      std::string& digest = inputs.files[std::string(path)].digest;
      digest += contains(digest, version) ? "" : version;
    }
  };
  const Tree tree(*snapshot.checkout, snapshot.workspace);
  const auto left_out = snapshot.checkout->status ? std::optional(Patterns()) : std::nullopt;
  const Strings digests = read_inputs(matrix, tree, input_sets, left_out, nullptr, add).digests;
  if (std::ranges::any_of(
          groups, [&](std::size_t group) { return digests[group] != snapshot.digests[group]; })) {
    return std::nullopt;
  }
  inputs.read_source = [tree](const std::string& path) { return read_source(tree, path); };
  return inputs;
}

}  // namespace ci_driver::facts
