#pragma once

#include <optional>
#include <string>
#include <vector>

#include "change.hpp"
#include "ci_driver/base/path_matcher.hpp"

namespace ci_driver::facts {

/// Patterns for the outputs and caches that cells leave in a work tree, which are no part of a
/// change.
[[nodiscard]] Patterns products_of(const std::vector<const matrix::Cell*>& cells);
[[nodiscard]] Patterns products_of(const matrix::Matrix& matrix);
/// Patterns for the cells' products and for ci-driver's own files.
[[nodiscard]] Patterns made_by_runs(const matrix::Matrix& matrix, const fs::path& workspace);

/// Opens HEAD or, if `edits_less` is given, the work tree without the untracked paths that those
/// patterns match. Returns nothing outside a repository.
[[nodiscard]] std::optional<Checkout> open_checkout(const fs::path& workspace,
                                                    const std::optional<Patterns>& edits_less);
/// Opens HEAD, or the work tree without what runs make. Throws an InfraError outside a repository.
[[nodiscard]] Checkout open_workspace(const matrix::Matrix& matrix, const fs::path& workspace,
                                      bool uses_work_tree);

/// The files of a checkout, by path. What cannot be read is an InfraError.
class Tree {
public:
  /// Where a path leads, once the tree's links on the way are followed.
  struct Destination {
    enum class Kind { file, nothing, in_submodule, outside };

    Kind kind;
    std::string path = {};
  };

  Tree(const Checkout& checkout, fs::path workspace);

  [[nodiscard]] const fs::path& workspace() const { return m_workspace; }
  void for_each_file(const git::FileVisitor& visit) const;
  /// The files at or below `places`.
  [[nodiscard]] git::Files files_at(const Strings& places) const;
  [[nodiscard]] Destination follow(const std::string& path) const;
  /// As `plan::link_target`, but an absolute path may lead back into the workspace.
  [[nodiscard]] std::optional<std::string> target_of(const std::string& link,
                                                     const std::string& text) const;
  /// A file's bytes, or a link's text. Nothing if a partial clone lacks them.
  [[nodiscard]] std::optional<std::string> read(const std::string& path,
                                                const git::Version& version) const;
  [[nodiscard]] std::optional<git::Version> version_at(const std::string& path) const;
  [[nodiscard]] bool is_committed(const std::string& path) const;

private:
  const Checkout& m_checkout;
  std::string m_head;
  fs::path m_workspace;
};

}  // namespace ci_driver::facts
