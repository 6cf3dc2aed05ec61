#include "ci_driver/github/artifacts.hpp"

#include <fstream>

#include "calls.hpp"
#include "ci_driver/archive/archive.hpp"
#include "ci_driver/archive/zip_member.hpp"
#include "ci_driver/http/transfer.hpp"
#include "payloads.hpp"

namespace ci_driver::github {
namespace {

constexpr std::uint64_t k_largest_artifact = std::uint64_t{64} << 30U;
/// Up to this size, one request for the whole artifact is quicker than several for its parts.
constexpr std::uint64_t k_small_artifact = k_mebibyte;

constexpr std::size_t k_most_runs = 50;
constexpr std::size_t k_most_artifacts = 1000;

Artifact read_artifact(const Json& json) {
  return {.id = number_at(json, "id"),
          .name = text_at(json, "name"),
          .is_expired = json_at(json, "expired") == true,
          .sha256 = replace_all(text_at(json, "digest"), "sha256:", ""),
          .created = time_at(json, "created_at"),
          .run = number_at(json, "workflow_run/id"),
          .branch = text_at(json, "workflow_run/head_branch"),
          .is_from_fork = number_at(json, "workflow_run/head_repository_id") !=
                          number_at(json, "workflow_run/repository_id"),
          .size = number_at(json, "size_in_bytes"),
          .head_repository = number_at(json, "workflow_run/head_repository_id")};
}

/// Ids are not handed out in the order of uploading, so they only settle a tie.
bool is_newer_artifact(const Artifact& a, const Artifact& b) {
  return std::tie(a.created, a.run, a.id) > std::tie(b.created, b.run, b.id);
}

Artifact find_in_run(const Rest& rest, std::uint64_t run, const std::string& name) {
  const std::vector<Artifact> all = artifacts_of_run(rest, run);
  const Artifact* found = find_named(all, name);
  if (!found) {
    throw InfraError("run {} of {} has no artifact '{}'; it has {}", run, rest.repository, name,
                     all.empty() ? "none" : join_some(names_of(all), 12));
  }
  if (found->is_expired) {
    throw InfraError("the artifact '{}' of run {} of {} has expired", name, run, rest.repository);
  }
  return *found;
}

std::string file_name_in(const std::string& disposition) {
  for (const std::string& part : words(disposition, ";")) {
    if (trim(part).starts_with("filename=")) {
      return fs::path(replace_all(part.substr(part.find('=') + 1), "\"", "")).filename();
    }
  }
  return "";
}

std::string signed_url(const Rest& rest, const Artifact& artifact) {
  const std::string url = url_of(rest, fmt::format("/actions/artifacts/{}/zip", artifact.id));
  std::string location = value_or(send(rest, "GET", url).headers, "location");
  if (!location.starts_with("http")) {
    throw InfraError("{} did not say where the artifact is", url);
  }
  return location;
}

ByteSource open_download(const fs::path& file) {
  return {fs::file_size(file), [file](std::uint64_t offset, std::uint64_t count) {
            std::string bytes(count, '\0');
            std::ifstream in(file, std::ios::binary);
            in.seekg(static_cast<std::streamoff>(offset));
            if (!in.read(bytes.data(), static_cast<std::streamsize>(count))) {
              throw InfraError("cannot read {}", file.string());
            }
            return bytes;
          }};
}

}  // namespace

Artifact artifact(const Rest& rest, std::uint64_t id) {
  return read_artifact(get(rest, fmt::format("/actions/artifacts/{}", id)));
}

std::vector<Artifact> artifacts_of_run(const Rest& rest, std::uint64_t run,
                                       const std::string& name) {
  auto all = all_items(rest,
                       fmt::format("/actions/runs/{}/artifacts{}", run,
                                   name.empty() ? "" : "?name=" + http::encode(name)),
                       "artifacts", read_artifact);
  std::erase_if(all,
                [&](const Artifact& artifact) { return !name.empty() && artifact.name != name; });
  std::ranges::for_each(all, [&](Artifact& artifact) { artifact.run = run; });
  std::ranges::sort(all, is_newer_artifact);
  return all;
}

std::optional<Artifact> newest_artifact(const Rest& rest, const std::string& name,
                                        const std::function<bool(const Artifact&)>& accept) {
  std::optional<Artifact> found;
  std::size_t seen = 0;
  const auto search_page = [&](const Json& page) {
    for (const Json& json : page) {
      Artifact artifact = read_artifact(json);
      if (artifact.name == name && !artifact.is_expired && accept(artifact) &&
          (!found || is_newer_artifact(artifact, *found))) {
        found = std::move(artifact);
      }
    }
    seen += page.size();
    return !found && seen < k_most_artifacts;
  };
  for_each_page(rest, "/actions/artifacts?name=" + http::encode(name), "artifacts", search_page);
  return found;
}

std::vector<Artifact> artifacts_named(const Rest& rest, const std::string& name,
                                      const std::function<bool(const Artifact&)>& accept,
                                      double since, std::size_t most) {
  std::vector<Artifact> found;
  const auto search_page = [&](const Json& page) {
    bool is_in_time = true;
    for (const Json& json : page) {
      Artifact artifact = read_artifact(json);
      is_in_time = artifact.created > since;
      if (is_in_time && artifact.name == name && accept(artifact)) {
        found.push_back(std::move(artifact));
      }
    }
    return is_in_time && found.size() < most;
  };
  for_each_page(rest, "/actions/artifacts?name=" + http::encode(name), "artifacts", search_page);
  std::ranges::sort(found, is_newer_artifact);
  found.resize(std::min(found.size(), most));
  return found;
}

Artifact find_artifact(const Rest& rest, const Search& search) {
  if (search.by == Search::By::run) {
    return find_in_run(rest, parse_unsigned(search.value).value_or(0), search.name);
  }
  const bool by_commit = search.by == Search::By::commit;
  const std::string value = search.value.empty() ? rest.default_branch() : search.value;
  std::optional<Artifact> found;
  std::size_t looked_at = 0;
  std::size_t expired = 0;
  std::size_t foreign = 0;
  rest.for_each_run(
      search.workflow, {{by_commit ? "head_sha" : "branch", value}}, [&](const Run& run) {
        // A pull request's branch may have any name, and its run builds a merge.
        if (run.is_from_fork || (!by_commit && run.event.starts_with("pull_request"))) {
          ++foreign;
          return true;
        }
        const auto artifacts = artifacts_of_run(rest, run.id, search.name);
        if (!artifacts.empty() && artifacts.front().is_expired) {
          ++expired;
        } else if (!artifacts.empty() && !artifacts.front().is_from_fork) {
          found = artifacts.front();
        }
        ++looked_at;
        return !found && looked_at < k_most_runs;
      });
  if (!found) {
    throw InfraError(
        "no run of {} in {} {} {} has the artifact '{}': of {}, it has expired in {}{}",
        search.workflow, rest.repository, by_commit ? "for commit" : "on branch", value,
        search.name, count_of(looked_at, "run"), expired,
        foreign == 0 ? ""
                     : fmt::format("; {} of forks or pull requests were passed over", foreign));
  }
  return *found;
}

std::optional<std::string> download(const Rest& rest, const Artifact& artifact,
                                    const fs::path& file, bool shows_progress) {
  const http::Downloaded got = http::download(
      {[&] { return signed_url(rest, artifact); }, artifact.name, shows_progress}, file);
  if (!artifact.sha256.empty() && got.sha256 != artifact.sha256) {
    throw InfraError("the artifact '{}' of run {} arrived with sha256 {}, not {}", artifact.name,
                     artifact.run, got.sha256, artifact.sha256);
  }
  // A wheel is itself a zip file, so only the headers can tell.
  const std::string name = file_name_in(value_or(got.headers, "content-disposition"));
  if (name.empty() && artifact.name.ends_with(".whl") &&
      !contains(value_or(got.headers, "content-type"), "zip")) {
    return fs::path(artifact.name).filename();
  }
  return name.empty() || name.starts_with('.') || name.ends_with(".zip") ? std::nullopt
                                                                         : std::optional(name);
}

void fetch_artifact(const Rest& rest, const Artifact& artifact, const fs::path& folder,
                    bool shows_progress) {
  const fs::path partial = fs::path(folder) += ".partial";
  remove_tree(partial);
  fs::create_directories(partial / "files");
  if (const auto name = download(rest, artifact, partial / "download", shows_progress)) {
    fs::rename(partial / "download", partial / "files" / *name);
  } else {
    archive::unpack(partial / "download", partial / "files", k_largest_artifact);
  }
  remove_tree(folder);
  fs::rename(partial / "files", folder);
  remove_tree(partial);
}

std::optional<std::string> read_artifact_file(const Rest& rest, const Artifact& artifact,
                                              std::string_view name, std::uint64_t limit) {
  if (artifact.size > k_small_artifact) {
    // The digest is of the whole artifact, so here only the file's own CRC is checked.
    if (const auto zip = http::open_ranges([&] { return signed_url(rest, artifact); })) {
      return archive::read_zip_member(*zip, name, limit);
    }
  }
  const TemporaryFolder folder;
  if (download(rest, artifact, folder / "artifact", false)) {
    throw UserError("it is a single file, and no zip archive");
  }
  return archive::read_zip_member(open_download(folder / "artifact"), name, limit);
}

}  // namespace ci_driver::github
