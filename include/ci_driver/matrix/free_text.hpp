#pragma once

#include "ci_driver/matrix/matrix.hpp"

namespace ci_driver::matrix {

/// Who chose the text that an expression gives, which decides where it may stand.
enum class TextOrigin {
  matrix,    ///< The matrix's author, or it is an id or a number. It may stand anywhere.
  run,       ///< A command or a committer: an output or a ref. A script takes it as one word.
  outsider,  ///< Anyone who can start a run. Only `env` passes it on.
};

/// The origin of a value whose name says it all, as for `steps`, `needs`, `github` and `pr`.
[[nodiscard]] TextOrigin origin_by_name(const expr::Reference& reference);
/// The same for any value, `params` and `values` too.
[[nodiscard]] TextOrigin origin_of(const Matrix& matrix, const expr::Reference& reference);

/// The origin of a value in `setup`, `after` or a container, where `steps` is GitHub's. Only the
/// step `ci-driver` and a need's named output are known there to give what a command wrote.
[[nodiscard]] TextOrigin origin_in_workflow(const expr::Reference& reference);

/// Whether the value of `expression` may hold text that the matrix's author did not choose.
[[nodiscard]] bool gives_foreign_text(const expr::Expression& expression);
[[nodiscard]] bool gives_foreign_text(const LocatedTemplate& text);

}  // namespace ci_driver::matrix
