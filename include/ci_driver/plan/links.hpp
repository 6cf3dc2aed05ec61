#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::plan {

/// The target of a link at `path` whose content is `text`. The root is an empty path. Returns
/// nothing if the target is outside the tree.
[[nodiscard]] std::optional<std::string> link_target(const std::string& path,
                                                     const std::string& text);

/// A tree's symbolic links. A link gives a file another path, and a cell that reads any of a file's
/// paths reads the file.
class Links {
public:
  void add(const std::string& path, const std::string& target);
  /// For a link or a requirements file that a partial clone lacks: it may lead to any file.
  void add_unreadable(const std::string& path);

  [[nodiscard]] bool empty() const { return m_by_target.empty() && m_unreadable.empty(); }
  /// The files and folders that links lead to. The root is an empty path.
  [[nodiscard]] Strings targets() const;

  /// Where the link at `path` leads. Null if there is none.
  [[nodiscard]] const std::string* target_of(std::string_view path) const;
  /// Whether a file may have other paths. It is much quicker than `aliases`.
  [[nodiscard]] bool may_lead_to(std::string_view path) const;

  /// The other paths of a file or, if `is_submodule`, of anything in it. Nothing if links that lead
  /// to one another's folders make too many.
  [[nodiscard]] std::optional<Strings> aliases(std::string_view path, bool is_submodule) const;

private:
  std::multimap<std::string, std::string, std::less<>> m_by_target;
  std::map<std::string, std::string, std::less<>> m_targets;
  Strings m_unreadable;
};

}  // namespace ci_driver::plan
