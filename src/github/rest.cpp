#include "ci_driver/github/rest.hpp"

#include "calls.hpp"
#include "payloads.hpp"

namespace ci_driver::github {
namespace {

CacheEntry read_cache(const Json& json) {
  return {text_at(json, "key"), text_at(json, "ref"), time_at(json, "last_accessed_at")};
}

Job read_job(const Json& json) {
  return {text_at(json, "name"),        text_at(json, "conclusion"), text_at(json, "html_url"),
          text_at(json, "runner_name"), time_at(json, "created_at"), time_at(json, "started_at")};
}

bool fits_filter(const Run& run, const StringMap& filter) {
  return value_or(filter, "branch", run.head_branch) == run.head_branch &&
         value_or(filter, "event", run.event) == run.event &&
         value_or(filter, "head_sha", run.head_commit) == run.head_commit;
}

bool is_newer_run(const Run& a, const Run& b) {
  return std::tie(a.created, a.id) > std::tie(b.created, b.id);
}

}  // namespace

std::string Rest::default_branch() const {
  return text_at(get(*this, ""), "default_branch");
}

PullRequest Rest::pull_request(std::uint64_t number) const {
  const Json json = get(*this, fmt::format("/pulls/{}", number));
  if (!json.contains("title")) {
    throw InfraError("GitHub's reply has no 'title'");
  }
  return read_pull_request(json);
}

std::optional<PullRequest> Rest::pull_request_of(const Run& run) const {
  const std::string head =
      run.head_repository.substr(0, run.head_repository.find('/')) + ":" + run.head_branch;
  for (PullRequest& request :
       all_items(*this, "/pulls?state=open&head=" + http::encode(head), "", read_pull_request)) {
    if (request.head_commit == run.head_commit && request.head_repository == run.head_repository &&
        request.head_branch == run.head_branch) {
      return std::move(request);
    }
  }
  return std::nullopt;
}

std::vector<CacheEntry> Rest::caches(const std::string& key_prefix) const {
  return all_items(*this, "/actions/caches?key=" + http::encode(key_prefix), "actions_caches",
                   read_cache);
}

bool Rest::is_on_branch(const std::string& commit, const std::string& branch) const {
  const std::string path =
      fmt::format("/compare/{}...{}?per_page=1", http::encode(branch, "/"), commit);
  return has(Strings{"identical", "behind"}, text_at(get(*this, path), "status"));
}

Run Rest::run(std::uint64_t id) const {
  return read_run(get(*this, fmt::format("/actions/runs/{}", id)));
}

void Rest::for_each_run(const std::string& workflow, const StringMap& filter,
                        const std::function<bool(const Run&)>& visit) const {
  const std::string path = fmt::format("/actions/workflows/{}/runs", http::encode(workflow));
  // A filtered list comes from a search index that can lag by weeks, and a plain one does not. So
  // the newest runs are taken from the plain list, and the index is trusted for older ones alone.
  std::vector<Run> newest;
  const bool has_more = for_each_page(*this, path, "workflow_runs", [&](const Json& page) {
    for (const Json& run : page) {
      newest.push_back(read_run(run));
    }
    return false;
  });
  std::ranges::sort(newest, is_newer_run);
  const auto offer = [&](const Run& run) { return !fits_filter(run, filter) || visit(run); };
  if (!std::ranges::all_of(newest, offer) || !has_more) {
    return;
  }
  Strings query;
  for (const auto& [name, value] : filter) {
    query.push_back(name + "=" + http::encode(value));
  }
  for_each_item(*this, path + "?" + join(query, "&"), "workflow_runs", [&](const Json& json) {
    const Run run = read_run(json);
    return std::ranges::find(newest, run.id, &Run::id) != newest.end() || visit(run);
  });
}

bool Rest::waited_for_approval(std::uint64_t run) const {
  return text_at(get(*this, fmt::format("/actions/runs/{}/attempts/1", run)), "conclusion") ==
         "action_required";
}

std::vector<Job> Rest::jobs(std::uint64_t run) const {
  return all_items(*this, fmt::format("/actions/runs/{}/jobs", run), "jobs", read_job);
}

}  // namespace ci_driver::github
