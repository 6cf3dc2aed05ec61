#include "ci_driver/plan/fingerprint.hpp"

#include <algorithm>
#include <utility>

#include "ci_driver/core/differences.hpp"
#include "ci_driver/matrix/requirements.hpp"
#include "definition_hasher.hpp"

namespace ci_driver::plan {
namespace {

Hasher hash_definition(const DefinitionRequest& request, const matrix::EvalContext& eval_context) {
  return request.cell.job->is_cache() ? hash_cache_definition(request)
                                      : hash_job_definition(request, eval_context);
}

void add_group_digests(const GroupIds& groups, const Strings& digests, Hasher& hash) {
  for (const std::size_t group : groups) {
    if (!digests[group].empty()) {
      hash.add("reads", digests[group]);
    }
  }
}

}  // namespace

Strings fingerprints(const matrix::Matrix& matrix, const matrix::EvalContext& eval_context,
                     const InputSets& input_sets, const Strings& digests,
                     const StringMap& resolved_wheels, Strings* own) {
  Strings all;
  for (const matrix::Cell& cell : matrix.cells) {
    Hasher hash = hash_definition({matrix, cell, resolved_wheels}, eval_context);
    add_group_digests(input_sets.of_cell(all.size()), digests, hash);
    if (own) {
      own->push_back(hash.hex());
    }
    for (const std::size_t need : cell.needs()) {
      hash.add("needs", all[need]);
    }
    all.push_back(hash.hex());
  }
  return all;
}

std::string definition_without_select(const matrix::Matrix& matrix, const matrix::Cell& cell,
                                      const matrix::EvalContext& eval_context,
                                      const StringMap& resolved_wheels) {
  return hash_job_definition({.matrix = matrix,
                              .cell = cell,
                              .resolved_wheels = resolved_wheels,
                              .omits_select = true},
                             eval_context)
      .hex();
}

FingerprintLister::FingerprintLister(const matrix::Matrix& matrix, matrix::EvalContext eval_context,
                                     InputSets& input_sets, Strings digests,
                                     StringMap resolved_wheels, TreeListings tree)
    : m_matrix(matrix),
      m_eval_context(std::move(eval_context)),
      m_input_sets(input_sets),
      m_digests(std::move(digests)),
      m_resolved_wheels(std::move(resolved_wheels)),
      m_tree(std::move(tree)),
      m_saved_groups(m_digests.size()),
      m_fingerprints(matrix.cells.size()) {}

const Fingerprint& FingerprintLister::of(std::size_t cell) {
  if (const auto& known = m_fingerprints[cell]) {
    return *known;
  }
  DefinitionListings definition;
  Hasher hash = hash_definition({m_matrix, m_matrix.cells[cell], m_resolved_wheels, &definition},
                                m_eval_context);
  add_group_digests(m_input_sets.of_cell(cell), m_digests, hash);
  list_requirements(cell, definition.packages);
  Listing needs;
  for (const std::size_t need : m_matrix.cells[cell].needs()) {
    hash.add("needs", of(need).digest);
    needs.link(m_matrix.cells[need].id, save_fingerprint(of(need), m_blobs));
    definition.order.add("needs", m_matrix.cells[need].id);
  }

  Fingerprint fingerprint{hash.hex(), {{PartKind::reads, "", list_files(cell)}}};
  const auto add_part = [&](PartKind kind, std::string_view name, const Listing& listing) {
    if (!listing.empty()) {
      fingerprint.parts.push_back({kind, std::string(name), listing.save(m_blobs)});
    }
  };
  add_part(PartKind::definition, "", definition.keys);
  add_part(PartKind::definition, k_order_part, definition.order);
  add_part(PartKind::needs, "", needs);
  add_part(PartKind::packages, "", definition.packages);
  return m_fingerprints[cell].emplace(std::move(fingerprint));
}

std::string FingerprintLister::list_files(std::size_t cell) {
  Strings members;
  for (const std::size_t group : m_input_sets.of_cell(cell)) {
    if (m_digests[group].empty()) {
      continue;
    }
    if (m_saved_groups[group].empty()) {
      m_saved_groups[group] = std::exchange(m_tree.groups[group], {}).save(m_blobs);
    }
    members.push_back(m_saved_groups[group]);
  }
  return save_union(members, m_blobs);
}

/// A requirements file counts among the files too. This names the packages that changed in it.
void FingerprintLister::list_requirements(std::size_t cell, Listing& packages) {
  const auto is_named_by_cell = [&](std::size_t group) {
    const FileGroup::Kind kind = m_input_sets.groups()[group].kind;
    return (kind == FileGroup::Kind::named || kind == FileGroup::Kind::key) &&
           has(m_input_sets.of_cell(cell), group);
  };
  for (const auto& [path, bytes] : m_tree.requirements) {
    if (std::ranges::none_of(m_input_sets.locate(path, false), is_named_by_cell)) {
      continue;
    }
    for (const std::string& requirement : matrix::parse_requirements(bytes).packages) {
      if (const std::string name = package_name(requirement); !name.empty()) {
        packages.add(name, requirement);
      }
    }
  }
}

Strings explain_definition(const matrix::Matrix& matrix, const matrix::Cell& cell,
                           const matrix::EvalContext& eval_context,
                           const StringMap& resolved_wheels) {
  Strings lines;
  hash_definition({matrix, cell, resolved_wheels, nullptr, &lines}, eval_context);
  return lines;
}

}  // namespace ci_driver::plan
