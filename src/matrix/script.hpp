#pragma once

#include <optional>
#include <string>

#include "ci_driver/matrix/step.hpp"

namespace ci_driver::matrix {

/// The items of a stage's `each` that the matrix's author did not spell out.
struct ForeignItems {
  Strings files;  ///< The names of matched files.
  Strings lists;  ///< The lists whose items come from an output or a ref.
};

/// Sets `invocation.script` from `run`, so that the script takes those items, outputs and refs as
/// plain text wherever an expression puts them. Anyone who can add a file or a branch chooses its
/// name, so a name must never run as code. Throws a UserError where that cannot be done.
void render_script(const LocatedTemplate& run, const expr::Context& context,
                   const ForeignItems& items, Invocation& invocation);

}  // namespace ci_driver::matrix
