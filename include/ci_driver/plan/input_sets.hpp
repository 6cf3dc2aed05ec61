#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ci_driver/base/path_matcher.hpp"
#include "ci_driver/matrix/named_files.hpp"
#include "ci_driver/plan/facts.hpp"
#include "ci_driver/plan/learnt_table.hpp"
#include "ci_driver/plan/links.hpp"
#include "ci_driver/plan/name_table.hpp"

namespace ci_driver::plan {

/// A set of paths that cells read, or that the planner asks about.
struct FileGroup {
  enum class Kind {
    // `ignore` does not apply to these.
    own,       ///< The matrix file and the generated workflows.
    any_area,  ///< For `changed.AREA`.
    any_rule,  ///< For firing a rule.
    key,       ///< A cache's key files, or those of its wheels.
    named,     ///< Files that a definition names.
    learnt,    ///< What earlier runs saw a cell use, besides its declared inputs.
    // It applies to these.
    area,
    rule,
    unclaimed,  ///< In no job's areas.
    anything,
  };

  Kind kind;
  std::string name;
  /// For a group of files that a cache names: the groups whose files its digest leaves out, because
  /// the cache's key covers them already.
  GroupIds less = {};
};

/// A group of the kind `learnt`. Cells share one if they have learnt and declare the same.
struct LearntGroup {
  std::size_t group;
  std::size_t cell;  ///< The first that has it.
  std::shared_ptr<const OpenedPaths> paths;
};

/// What each cell reads, as groups of files. Selecting cells and fingerprinting them both go
/// through it, so the two cannot disagree.
class InputSets {
public:
  /// Returns a file's bytes: an empty string if there is no such file, and nothing if they cannot
  /// be known.
  using FileReader = std::function<std::optional<std::string>(const std::string& path)>;

  /// `matrix_file` is its path from the workspace's root, if it is inside. With `only_cell`, it
  /// knows just what that cell declares, which is quicker to find.
  InputSets(const matrix::Matrix& matrix, Tier tier, const std::optional<std::string>& matrix_file,
            std::optional<std::size_t> only_cell = {});

  [[nodiscard]] Tier tier() const { return m_tier; }
  [[nodiscard]] const std::optional<std::string>& matrix_file() const { return m_matrix_file; }

  [[nodiscard]] const std::vector<FileGroup>& groups() const { return m_groups; }
  /// The groups that a cell reads, the most specific first.
  [[nodiscard]] const GroupIds& of_cell(std::size_t cell) const { return m_cell_groups[cell]; }
  [[nodiscard]] bool is_cache(std::size_t cell) const { return m_declarations[cell].is_cache; }
  [[nodiscard]] std::size_t own_group() const { return m_own; }
  [[nodiscard]] std::size_t any_area_group(std::size_t area) const { return m_any_area[area]; }
  [[nodiscard]] std::size_t any_rule_group(std::size_t rule) const { return m_any_rule[rule]; }

  /// The group of the files that git ignores and that the cell reads.
  [[nodiscard]] std::size_t ignored_group(std::size_t cell) const { return m_ignored_groups[cell]; }

  /// These are the last of `groups`, in order.
  [[nodiscard]] const std::vector<LearntGroup>& learnt_groups() const { return m_learnt_groups; }
  [[nodiscard]] bool has_listed_folders() const { return m_learnt_table.has_folders(); }

  /// The groups that hold a path, also through links. Valid until the next look-up of a path.
  [[nodiscard]] const GroupIds& locate(std::string_view path, bool is_submodule);
  // These leave out the learnt groups.
  [[nodiscard]] const GroupIds& locate_declared(std::string_view path, bool is_submodule);
  [[nodiscard]] const GroupIds& locate_without_links(std::string_view path, bool is_submodule);
  /// The learnt groups that have listed `folder`, and for which the file at `path` below it gives
  /// it a name that counts. The root is an empty path.
  [[nodiscard]] GroupIds locate_listers(std::string_view folder, std::string_view path,
                                        bool is_submodule);

  /// Whether a group's digest covers a file that it holds. `holders` are all that hold the file.
  [[nodiscard]] bool covers(std::size_t group, const GroupIds& holders, bool is_submodule) const;
  /// Whether a cell has nothing to learn of a path: its own fingerprint covers it anyway, or it is
  /// under `not-inputs` or a cache's own path. The path may lie inside a submodule.
  [[nodiscard]] bool is_declared(std::size_t cell, std::string_view path, bool is_submodule);

  // The matrix alone does not say all that a cell reads. These add what a tree shows.
  void follow_requirements(const FileReader& read);
  void forget_links_and_submodules();
  [[nodiscard]] Links& links() { return m_links; }
  void add_submodule(std::string_view path);
  void add_ignored(std::size_t cell, const std::string& path) { m_ignored.emplace(cell, path); }

  [[nodiscard]] bool reads_submodule(std::size_t cell) const;
  /// The first file that git ignores and that the cell reads, or null.
  [[nodiscard]] const std::string* first_ignored(std::size_t cell) const;

  /// Where to look for such files: at the paths that are named one by one or that links lead to,
  /// and by the patterns that commands search the work tree with. A folder is not searched.
  [[nodiscard]] std::map<std::string, GroupIds> single_files();
  [[nodiscard]] const std::map<std::size_t, Patterns>& searches() const { return m_searches; }

private:
  /// What a cell is known to open without being watched.
  struct Declaration {
    GroupIds groups;     ///< Sorted.
    std::size_t exempt;  ///< The list in `m_exempt` that has its `not-inputs`.
    bool is_cache;
  };
  struct Submodule {
    GroupIds holders;
    PathMatcher::Lists exempt;  ///< The lists that match all of it.
  };

  void add_declarations(const matrix::Matrix& matrix);
  void add_learnt(const matrix::Matrix& matrix);
  /// The first cell that has a learnt group.
  [[nodiscard]] std::size_t learner_of(std::size_t group) const;
  [[nodiscard]] Submodule describe_submodule(std::string_view path);
  [[nodiscard]] const Submodule* submodule_at_or_above(std::string_view path) const;
  std::size_t add_group(FileGroup::Kind kind, std::string name, const Patterns& patterns = {});
  GroupIds add_cell(const matrix::Matrix& matrix, const matrix::Cell& cell,
                    const matrix::NamedFiles& named);
  GroupIds add_key(const matrix::Matrix& matrix, const matrix::Cell& cell);
  void add_named_by_cache(const matrix::Job& cache, const matrix::NamedFiles& named,
                          GroupIds& groups);
  void add_named_by_job(const matrix::NamedFiles& named, GroupIds& groups);
  void add_names(const matrix::NamedFiles& named, std::size_t group);
  std::size_t group_of_path(const std::string& path, NameTable::Reach reach);
  GroupIds groups_of_patterns(const matrix::NamedFiles& named, const GroupIds& less);
  [[nodiscard]] GroupIds groups_for(const PathMatcher::Lists& may_hold,
                                    const PathMatcher::Lists& surely_hold) const;

  Tier m_tier;
  std::optional<std::string> m_matrix_file;
  std::vector<FileGroup> m_groups;
  std::vector<Patterns> m_patterns;  ///< One list for each group, then `ignore`.
  std::size_t m_own;
  std::size_t m_unclaimed;
  std::size_t m_anything;
  GroupIds m_any_area;
  GroupIds m_any_rule;
  GroupIds m_area;
  GroupIds m_rule;
  GroupIds m_claimed;
  std::vector<GroupIds> m_cell_groups;
  GroupIds m_ignored_groups;
  /// Jobs that name the same thing share its group, so that a folder is hashed once for them all.
  std::unordered_map<std::string, std::size_t> m_shared_groups;
  NameTable m_names;
  Strings m_key_files;
  std::set<std::pair<std::string, std::size_t>> m_requirements;  ///< With a group that has each.
  std::map<std::size_t, Patterns> m_searches;
  Links m_links;
  std::map<std::string, Submodule, std::less<>> m_submodules;
  std::set<std::size_t> m_with_submodules;
  std::map<std::size_t, std::string> m_ignored;
  std::optional<PathMatcher> m_matcher;
  std::vector<std::optional<GroupIds>> m_by_class;
  GroupIds m_located;
  std::vector<Declaration> m_declarations;  ///< One for each cell.
  std::optional<PathMatcher> m_exempt;
  std::vector<LearntGroup> m_learnt_groups;
  LearntTable m_learnt_table;
};

}  // namespace ci_driver::plan
