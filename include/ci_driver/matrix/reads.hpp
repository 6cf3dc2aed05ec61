#pragma once

#include <set>

#include "ci_driver/expr/template.hpp"

namespace ci_driver::matrix {

/// The names that some expressions read, such as `github.sha`. Case does not matter.
class Reads {
public:
  void add(const expr::Template& text);
  void add(const Reads& other) { m_paths.insert(other.m_paths.begin(), other.m_paths.end()); }
  /// Forgets every context but these.
  void keep_only(const Strings& contexts);

  /// Whether they read `path`, a member of it, or a whole object that has it.
  [[nodiscard]] bool has(const Strings& path) const;
  /// The members of `path` that they name. `*` stands for all.
  [[nodiscard]] Strings members_of(const Strings& path) const;
  /// Whether they read what an edit of a pull request can change.
  [[nodiscard]] bool has_editable() const;
  /// Whether they read the outputs or the result of a need.
  [[nodiscard]] bool has_late_values_of_needs() const;
  /// `value`, which is that of `context`, without the members that they do not read.
  [[nodiscard]] expr::Value prune(const std::string& context, const expr::Value& value) const;

private:
  std::set<Strings> m_paths;  ///< In lower case.
};

}  // namespace ci_driver::matrix
