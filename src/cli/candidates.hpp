#pragma once

#include "ci_driver/base/strings.hpp"
#include "session.hpp"
#include "typed_line.hpp"

namespace ci_driver::cli {

/// The words that could stand at the cursor of `line`, unquoted. Each starts with `line.partial`.
/// If there are very many, those of one module or folder are given as their common start. If there
/// are none, the shell offers files.
[[nodiscard]] Strings candidates_for(const Session& session, const TypedLine& line);

}  // namespace ci_driver::cli
