#pragma once

#include "ci_driver/base/files.hpp"

/// Rewrites the workspace's path in files that move to another workspace. Build tools write that
/// path into what they make, so a moved tree would otherwise run whatever now lies at the old path.
namespace ci_driver::inputs {

/// How a file names a workspace.
enum class Mention {
  none,
  movable,  ///< In text, or in where an ELF file looks for libraries.
  fixed,    ///< Elsewhere in a binary file, mostly as debug information.
};

[[nodiscard]] Mention mention_in(const fs::path& file, const std::string& workspace);

struct Move {
  std::string from;
  std::string to;
};

/// `text` with `to` wherever a path starts with the folder `from`.
[[nodiscard]] std::string relocated(std::string_view text, const Move& move);

/// Replaces `file` with a copy that names the new workspace, where it is to lie at `path`. Its mode
/// and time stay. Throws an InfraError.
void relocate(const fs::path& file, const fs::path& path, const Move& move);

/// Whether either path has a character, such as a space, that each kind of file quotes in its own
/// way.
[[nodiscard]] bool needs_quoting(const Move& move);

/// Warns that the text at `path` may be misquoted after such a move.
void warn_of_quoting(const std::string& path, const Move& move);

/// Warns that the binary file at `path` still names the old workspace, if this machine has that.
void warn_of_fixed_mention(const std::string& path, const Move& move);

}  // namespace ci_driver::inputs
