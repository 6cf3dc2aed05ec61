#pragma once

#include <string>

#include "ci_driver/matrix/matrix.hpp"

// Variables of a job's or a stage's `env` that read `secrets`. No context of a cell holds a
// secret's value. Everything that is hashed, stored or shown has a stand-in, and the value is
// worked out only for a command that is about to start.
namespace ci_driver::matrix {

[[nodiscard]] bool reads_secrets(const LocatedTemplate& text);

/// Like `render`, but an expression that reads a secret gives its own source and the other values
/// that it reads.
[[nodiscard]] std::string render_without_secrets(const LocatedTemplate& text,
                                                 const expr::Context& context);

/// Like `render`, with `secrets` as that context. Its error quotes no value.
[[nodiscard]] std::string render_with_secrets(const LocatedTemplate& text, expr::Context context,
                                              const expr::Value& secrets);

/// Those of the job's `secrets` that an `env` reads, and that so reach no other variable.
[[nodiscard]] Strings secrets_read_by_env(const Cell& cell);

}  // namespace ci_driver::matrix
