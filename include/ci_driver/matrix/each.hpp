#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ci_driver/base/pattern.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/expr/template.hpp"

namespace ci_driver::matrix {

/// A list that `each` goes over: values, and patterns that stand for files.
struct EachList {
  std::string name;
  Strings entries;
  /// The entries that an output or a ref gave. They are values, whatever they look like.
  std::set<std::string> given = {};

  /// Whether an entry has a wildcard or starts with `!`, and does not look like a flag or JSON.
  [[nodiscard]] static bool looks_like_pattern(std::string_view entry);
  [[nodiscard]] bool is_pattern(const std::string& entry) const {
    return looks_like_pattern(entry) && !given.contains(entry);
  }
  /// How a command in `folder` must name a matched file. Both are absolute.
  [[nodiscard]] static std::string name_of_file(const std::filesystem::path& file,
                                                const std::filesystem::path& folder);
  /// Throws a UserError.
  [[nodiscard]] Patterns patterns() const;
};

/// One value of `each`.
struct Item {
  std::string label;  ///< Empty where the step does not fan out.
  expr::Value value;

  [[nodiscard]] expr::Context in(expr::Context context) const { return context.set("each", value); }
};

/// Every combination of the lists' entries. With no lists, one empty item.
[[nodiscard]] std::vector<Item> combine(const std::vector<EachList>& lists);

}  // namespace ci_driver::matrix
