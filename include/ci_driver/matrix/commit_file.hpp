#pragma once

#include <string>
#include <string_view>

namespace ci_driver::matrix {

/// Returns the commit id of 40 hex digits that a file holds outside its comments, in lower case.
/// Throws a UserError that names the file if it holds none, or several.
[[nodiscard]] std::string pinned_commit(std::string_view bytes, std::string_view name);

}  // namespace ci_driver::matrix
