#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/github/rest.hpp"

namespace ci_driver::github {

struct Artifact {
  std::uint64_t id = 0;
  std::string name;
  bool is_expired = false;
  std::string sha256;  ///< Empty for an old one.
  double created = 0;  ///< Seconds since 1970.
  std::uint64_t run = 0;
  std::string branch;
  bool is_from_fork = false;
};

[[nodiscard]] Artifact artifact(const Rest& rest, std::uint64_t id);
/// The newest first; with a `name`, those of that name alone.
[[nodiscard]] std::vector<Artifact> artifacts_of_run(const Rest& rest, std::uint64_t run,
                                                     const std::string& name = "");
/// The newest with this name that `accept` takes, among the last thousand.
[[nodiscard]] std::optional<Artifact> newest_artifact(
    const Rest& rest, const std::string& name, const std::function<bool(const Artifact&)>& accept);

/// The live artifacts with this name that `accept` takes and that were made after `since`, newest
/// first. It costs a request for each hundred, and stops once it has `most`.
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

/// A fork's artifact is taken only from a run that is named by its id. Throws an InfraError that
/// says what there was instead.
[[nodiscard]] Artifact find_artifact(const Rest& rest, const Search& search);

/// Downloads it to `file` and checks its digest. Gives the name of the one file that it is, or
/// nothing if it is a zip archive of files.
[[nodiscard]] std::optional<std::string> download(const Rest& rest, const Artifact& artifact,
                                                  const fs::path& file, bool shows_progress);

/// Puts the files of an artifact in `folder`, which it replaces. Throws an InfraError.
void fetch_artifact(const Rest& rest, const Artifact& artifact, const fs::path& folder,
                    bool shows_progress);

}  // namespace ci_driver::github
