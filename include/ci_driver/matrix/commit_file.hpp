#pragma once

#include <string>
#include <string_view>

namespace ci_driver::matrix {

/// The one commit of 40 hex digits that a file's bytes have outside their comments, in lower case.
/// Throws a UserError about the file `name` if they have none, or several.
[[nodiscard]] std::string pinned_commit(std::string_view bytes, std::string_view name);

}  // namespace ci_driver::matrix
