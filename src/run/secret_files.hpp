#pragma once

#include "ci_driver/archive/archive.hpp"
#include "ci_driver/base/files.hpp"
#include "ci_driver/run/secrets.hpp"

// Secrets in files of any size.
namespace ci_driver::run {

/// Throws a UserError if one of `members` holds a secret, since masking would break an output or a
/// cache. `what` names the file there: "the output". It reads nothing if the stages had no secret.
void refuse_secrets(const Secrets& secrets, const std::vector<archive::Member>& members,
                    std::string_view what);

/// Whether the file at `path` in `root`, or its name, holds one of `telltales`, or cannot be read.
/// It also unpacks zstd data that follows a short header, as in ccache's files.
[[nodiscard]] bool may_hold_secret(const fs::path& root, const std::string& path,
                                   const StringMap& telltales);

/// Masks `forms` in a text file. In any other it overwrites the telltales, so that no byte moves.
/// The file is replaced, so its other hard links keep their content. Throws a UserError for a
/// compressed file that holds a secret.
void mask_file(const fs::path& file, const Strings& forms, const StringMap& telltales);

/// The keys of `Secrets::telltales`.
[[nodiscard]] Strings forms_of(const StringMap& telltales);

}  // namespace ci_driver::run
