#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/github/rest.hpp"

namespace ci_driver::github {

struct Artifact {
  std::uint64_t id = 0;
  std::string name;
  bool is_expired = false;
  std::string sha256;  ///< Empty if GitHub recorded none, as for old artifacts.
  double created = 0;  ///< Seconds since 1970.
  std::uint64_t run = 0;
  std::string branch;
  bool is_from_fork = false;
  std::uint64_t size = 0;
  std::uint64_t head_repository = 0;  ///< The id of the repository whose code its run tested.
};

[[nodiscard]] Artifact artifact(const Rest& rest, std::uint64_t id);
/// Lists a run's artifacts, newest first. With a `name`, lists only those of that name.
[[nodiscard]] std::vector<Artifact> artifacts_of_run(const Rest& rest, std::uint64_t run,
                                                     const std::string& name = "");
/// Finds the newest artifact with this name that `accept` approves, among the last thousand.
[[nodiscard]] std::optional<Artifact> newest_artifact(
    const Rest& rest, const std::string& name, const std::function<bool(const Artifact&)>& accept);

/// The artifacts with this name, expired or not, that `accept` takes and that were made after
/// `since`, newest first. It costs a request for each hundred, and stops once it has `most`.
[[nodiscard]] std::vector<Artifact> artifacts_named(
    const Rest& rest, const std::string& name, const std::function<bool(const Artifact&)>& accept,
    double since, std::size_t most);

/// Where to look for an artifact.
struct Search {
  enum class By { run, commit, branch };

  std::string workflow;
  std::string name;
  By by = By::branch;
  std::string value;  ///< For a branch, empty means the default one.
};

/// Finds the artifact that `search` describes. A fork's artifact is accepted only if the search
/// names its run by id. If none matches, throws an InfraError that says what was found.
[[nodiscard]] Artifact find_artifact(const Rest& rest, const Search& search);

/// Downloads an artifact to `file` and checks its digest. Returns the file's name if the artifact
/// is a single unzipped file, and nothing if it is a zip archive.
[[nodiscard]] std::optional<std::string> download(const Rest& rest, const Artifact& artifact,
                                                  const fs::path& file, bool shows_progress);

/// Puts the files of an artifact in `folder`, which it replaces. Throws an InfraError.
void fetch_artifact(const Rest& rest, const Artifact& artifact, const fs::path& folder,
                    bool shows_progress);

/// Reads one file of an artifact, or returns nothing if it has none called `name`. Of a large
/// artifact, little more than that file is downloaded. Throws an InfraError if the download fails,
/// and a UserError if the artifact is damaged or the file is longer than `limit`.
[[nodiscard]] std::optional<std::string> read_artifact_file(const Rest& rest,
                                                            const Artifact& artifact,
                                                            std::string_view name,
                                                            std::uint64_t limit);

}  // namespace ci_driver::github
