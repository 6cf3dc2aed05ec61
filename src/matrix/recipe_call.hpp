#pragma once

#include "ci_driver/matrix/step.hpp"

namespace ci_driver::matrix {

/// The context of the stages of `recipe` when `call` calls it: `outer`, with that call's `inputs`.
/// An input is unknown if its argument is. Throws a UserError for an argument that cannot be used.
[[nodiscard]] expr::Context context_inside(const Recipe& recipe, const Stage& call,
                                           const expr::Context& outer,
                                           const Step::Substitute& commit_file);

}  // namespace ci_driver::matrix
