#pragma once

#include <optional>
#include <string>

#include "ci_driver/matrix/step.hpp"

namespace ci_driver::matrix {

enum class Language { shell, python, other };

/// What a stage with this `shell` is written in.
[[nodiscard]] Language language_of(const std::optional<std::string>& shell);

/// Sets `invocation.script` from `run`, so that the script takes each of `files` as plain text
/// wherever an expression puts it. Anyone who can add a file chooses its name, so a name must never
/// run as code. Throws a UserError where that cannot be done.
void render_script(const LocatedTemplate& run, const expr::Context& context, const Strings& files,
                   Invocation& invocation);

}  // namespace ci_driver::matrix
