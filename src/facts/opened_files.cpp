#include "ci_driver/facts/opened_files.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "ci_driver/plan/learnt_inputs.hpp"
#include "inputs.hpp"
#include "tree.hpp"

namespace ci_driver::facts {
namespace {

void visit_snapshot(const Snapshot& snapshot, const git::FileVisitor& visit) {
  const Checkout& checkout = snapshot.checkout.value();
  if (snapshot.files) {
    for (std::size_t i = 0; i < snapshot.files->size(); ++i) {
      const plan::TreeFile file = (*snapshot.files)[i];
      visit(file.path, file.mode, file.id);
    }
  } else if (checkout.status) {
    checkout.status->for_each_file(checkout.edits, visit);
  } else {  // Other threads use the snapshot's handle.
    checkout.repository.reopen().for_each_file(checkout.head ? checkout.head->id : "", visit);
  }
}

std::shared_ptr<const plan::FileTable> table_of(const Snapshot& snapshot) {
  if (snapshot.files) {
    return snapshot.files;
  }
  auto table = std::make_shared<plan::FileTable>();
  visit_snapshot(snapshot, [&](std::string_view path, std::uint32_t mode, std::string_view id) {
    table->add(
        {path, mode, id, mode == git::k_submodule_mode, snapshot.layout.leftovers.contains(path)});
  });
  return table;
}

/// Lists a snapshot's files, and then those of its submodules and theirs.
class RepositoryLister {
public:
  explicit RepositoryLister(const Snapshot& snapshot) : m_snapshot(snapshot) {}

  observe::RepositoryFiles list() && {
    visit_snapshot(m_snapshot, adder("", m_snapshot.checkout.value().edits));
    while (!m_submodules.empty()) {
      const Submodule submodule = std::move(m_submodules.back());
      m_submodules.pop_back();
      add_submodule(submodule);
    }
    m_files.matrix_file = m_snapshot.input_sets.matrix_file().value_or("");
    return std::move(m_files);
  }

private:
  struct Submodule {
    std::string path;
    bool is_edited;
  };

  git::FileVisitor adder(std::string prefix, const git::Edits& edits) {
    return [this, prefix = std::move(prefix), &edits](std::string_view path, std::uint32_t mode,
                                                      std::string_view /*id*/) {
      std::string whole;
      whole.reserve(prefix.size() + path.size());
      whole.append(prefix).append(path);
      if (mode == git::k_submodule_mode && is_checked_out(whole)) {
        m_submodules.push_back({std::move(whole), edits.contains(path)});
        return;
      }
      if (edits.contains(path)) {
        m_files.edited.insert(whole);
      }
      if (mode == git::k_submodule_mode) {
        m_files.absent_submodules.push_back(whole);
      } else if (mode == git::k_link_mode) {
        add_link(whole);
      }
      m_files.paths.push_back(std::move(whole));
    };
  }

  [[nodiscard]] bool is_checked_out(const std::string& submodule) const {
    std::error_code missing;
    return fs::exists(m_snapshot.workspace / submodule / ".git", missing);
  }

  void add_link(const std::string& path) {
    std::error_code missing;
    const fs::path text = fs::read_symlink(m_snapshot.workspace / path, missing);
    const Tree tree(m_snapshot.checkout.value(), m_snapshot.workspace);
    if (const auto target = missing ? std::nullopt : tree.target_of(path, text)) {
      m_files.links.emplace(path, *target);
    }
  }

  /// One that the snapshot found no edit in has just its commit's files, and needs no scan.
  void add_submodule(const Submodule& submodule) {
    const fs::path folder = m_snapshot.workspace / submodule.path;
    const auto inner =
        open_checkout(folder, submodule.is_edited ? std::optional(Patterns()) : std::nullopt);
    if (!inner) {
      return;
    }
    Strings& paths = m_files.paths;
    const std::string prefix = submodule.path + "/";
    const auto place = std::ranges::lower_bound(paths, prefix) - paths.begin();
    const auto first_added = std::ssize(paths);
    Tree(*inner, folder).for_each_file(adder(prefix, inner->edits));
    std::rotate(paths.begin() + place, paths.begin() + first_added, paths.end());
  }

  const Snapshot& m_snapshot;
  observe::RepositoryFiles m_files;
  std::vector<Submodule> m_submodules;  ///< Those that are yet to be listed.
};

}  // namespace

observe::RepositoryFiles repository_files(const Snapshot& snapshot) {
  return RepositoryLister(snapshot).list();
}

std::vector<bool> declared_among(const observe::RepositoryFiles& files, const Snapshot& snapshot,
                                 const matrix::Matrix& matrix, std::size_t cell) {
  // Other threads use the snapshot's, though none changes its tier or its matrix file.
  plan::InputSets input_sets(matrix, snapshot.input_sets.tier(), snapshot.input_sets.matrix_file(),
                             cell);
  apply_layout(snapshot.layout, input_sets);
  const bool is_cache = matrix.cells[cell].job->is_cache();
  std::vector<bool> declared;
  declared.reserve(files.paths.size());
  for (const std::string& path : files.paths) {
    // What a cache's build left behind is its product, as its own path is.
    declared.push_back(input_sets.is_declared(cell, path, false) ||
                       (is_cache && snapshot.layout.leftovers.contains(path)));
  }
  return declared;
}

Snapshot rehash(const Snapshot& snapshot, const matrix::Matrix& matrix, Tier tier,
                const std::optional<std::string>& matrix_file) {
  Snapshot again{.workspace = snapshot.workspace,
                 .input_sets = plan::InputSets(matrix, tier, matrix_file),
                 .checkout = snapshot.checkout,
                 .digests = snapshot.digests,
                 .layout = snapshot.layout,
                 .files = snapshot.files};
  apply_layout(again.layout, again.input_sets);
  // The learnt groups come last, so the others keep their digests.
  const auto& learnt = again.input_sets.learnt_groups();
  again.digests.resize(again.input_sets.groups().size() - learnt.size());
  for (const plan::LearntGroup& group : learnt) {
    again.files = table_of(again);
    again.digests.push_back(
        digest_of_learnt(*group.paths, again.input_sets, group.cell, *again.files));
  }
  return again;
}

std::string digest_of_opened(const Snapshot& snapshot, const matrix::Matrix& matrix,
                             std::size_t cell, const OpenedPaths& opened, Tier tier,
                             const std::optional<std::string>& matrix_file) {
  if (opened.empty()) {
    return "";
  }
  plan::InputSets input_sets(matrix, tier, matrix_file, cell);
  std::shared_ptr<const plan::FileTable> files;
  if (snapshot.digests.empty()) {
    Checkout checkout = snapshot.checkout.value();
    checkout.repository = checkout.repository.reopen();
    std::ignore = read_inputs(matrix, Tree(checkout, snapshot.workspace), input_sets,
                              checkout.status ? std::optional(Patterns()) : std::nullopt, nullptr,
                              {}, &files);
  } else {
    apply_layout(snapshot.layout, input_sets);
    files = table_of(snapshot);
  }
  return digest_of_learnt(opened, input_sets, cell, *files);
}

}  // namespace ci_driver::facts
