#include "ci_driver/base/error.hpp"
#include "payloads.hpp"

namespace ci_driver::github {

PullRequest read_pull_request(const Json& json) {
  PullRequest request;
  if (const Json& number = json_at(json, "/number"); number.is_number_unsigned()) {
    request.number = number.get<std::uint64_t>();
  }
  request.title = text_at(json, "/title");
  request.body = text_at(json, "/body");
  for (const Json& label : json_at(json, "/labels")) {
    request.labels.push_back(text_at(label, "/name"));
  }
  request.draft = json_at(json, "/draft") == true;
  // The head's repository is null once the fork is deleted.
  request.fork = text_at(json, "/head/repo/full_name") != text_at(json, "/base/repo/full_name");
  request.head_branch = text_at(json, "/head/ref");
  request.head_commit = text_at(json, "/head/sha");
  request.base_branch = text_at(json, "/base/ref");
  request.base_commit = text_at(json, "/base/sha");
  return request;
}

Event parse_event(std::string name, std::string_view payload, std::string_view what) {
  const Json json = payload.empty() ? Json::object() : parse_json(payload, what);
  if (!json.is_object()) {
    throw Mistake("{} is not a JSON object", what);
  }
  Event event;
  event.name = std::move(name);
  event.repository = text_at(json, "/repository/full_name");
  event.default_branch = text_at(json, "/repository/default_branch");
  if (const Json& request = json_at(json, "/pull_request"); request.is_object()) {
    event.pull_request = read_pull_request(request);
    if (const Json& number = json_at(json, "/number"); number.is_number_unsigned()) {
      event.pull_request->number = number.get<std::uint64_t>();
    }
  }
  const bool is_group = json.contains("merge_group");
  event.before = text_at(json, is_group ? "/merge_group/base_sha" : "/before");
  event.after = text_at(json, is_group ? "/merge_group/head_sha" : "/after");
  if (event.before.find_first_not_of('0') == std::string::npos) {
    event.before.clear();
  }
  event.ref = text_at(json, "/ref");
  event.forced = json_at(json, "/forced") == true;

  if (event.name.empty() && (event.pull_request || is_group)) {
    event.name = is_group ? "merge_group" : "pull_request";
  } else if (event.name.empty() && (json.contains("after") || json.contains("schedule"))) {
    event.name = json.contains("after") ? "push" : "schedule";
  }
  return event;
}

}  // namespace ci_driver::github
