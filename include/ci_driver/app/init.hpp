#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/importer/importer.hpp"

// What `init` and `import` read of a workspace, and write to it.
namespace ci_driver::app {

/// `matrix_file` is the path of the new matrix, as its workflows are to name it.
[[nodiscard]] importer::Repository describe_repository(const fs::path& workspace,
                                                       const std::string& matrix_file,
                                                       const std::string& server_url,
                                                       bool has_driver_file);

/// The file names of the workflows that `arguments` name, by their paths or their names alone.
/// Throws a UserError for any other argument.
[[nodiscard]] Strings find_workflows(const importer::Repository& repository,
                                     const fs::path& workspace, const Strings& arguments);

/// Writes `files` into the workspace, and a copy of the running program if the repository is to
/// have one. Returns their paths.
Strings write_companions(const importer::Repository& repository, const fs::path& workspace,
                         const StringMap& files);

}  // namespace ci_driver::app
