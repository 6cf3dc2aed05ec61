#include <ctime>

#include "ci_driver/base/error.hpp"
#include "payloads.hpp"

namespace ci_driver::github {

std::uint64_t number_at(const Json& json, std::string_view pointer) {
  const Json& number = json_at(json, pointer);
  return number.is_number_unsigned() ? number.get<std::uint64_t>() : 0;
}

double time_at(const Json& json, std::string_view pointer) {
  std::tm time{};
  const std::string text = text_at(json, pointer);
  return ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time) ? static_cast<double>(::timegm(&time))
                                                              : 0;
}

Run read_run(const Json& json) {
  return {.id = number_at(json, "id"),
          .attempt = std::max<std::size_t>(number_at(json, "run_attempt"), 1),
          .event = text_at(json, "event"),
          .conclusion = text_at(json, "conclusion"),
          .head_repository = text_at(json, "head_repository/full_name"),
          .head_branch = text_at(json, "head_branch"),
          .head_commit = text_at(json, "head_sha"),
          .is_from_fork =
              text_at(json, "head_repository/full_name") != text_at(json, "repository/full_name"),
          .created = time_at(json, "created_at")};
}

PullRequest read_pull_request(const Json& json) {
  PullRequest request;
  request.number = number_at(json, "/number");
  request.title = text_at(json, "/title");
  request.body = text_at(json, "/body");
  for (const Json& label : json_at(json, "/labels")) {
    request.labels.push_back(text_at(label, "/name"));
  }
  request.draft = json_at(json, "/draft") == true;
  request.is_closed = text_at(json, "/state") == "closed";
  // The head's repository is null once the fork is deleted.
  request.fork = text_at(json, "/head/repo/full_name") != text_at(json, "/base/repo/full_name");
  request.head_repository = text_at(json, "/head/repo/full_name");
  request.head_branch = text_at(json, "/head/ref");
  request.head_commit = text_at(json, "/head/sha");
  request.base_branch = text_at(json, "/base/ref");
  request.base_commit = text_at(json, "/base/sha");
  return request;
}

bool Event::is_edit() const {
  const Strings edits{"edited", "labeled", "unlabeled", "ready_for_review", "converted_to_draft"};
  return pull_request && has(edits, action);
}

Event parse_event(std::string name, std::string_view payload, std::string_view what) {
  const Json json = payload.empty() ? Json::object() : parse_json(payload, what);
  if (!json.is_object()) {
    throw UserError("{} is not a JSON object", what);
  }
  Event event;
  event.name = std::move(name);
  event.action = text_at(json, "/action");
  event.has_new_base = !json_at(json, "/changes/base").is_null();
  event.repository = text_at(json, "/repository/full_name");
  event.default_branch = text_at(json, "/repository/default_branch");
  if (const Json& request = json_at(json, "/pull_request"); request.is_object()) {
    event.pull_request = read_pull_request(request);
    event.pull_request->number = std::max(event.pull_request->number, number_at(json, "/number"));
  }
  if (const Json& run = json_at(json, "/workflow_run"); run.is_object()) {
    event.run = read_run(run);
  }
  const bool is_group = json.contains("merge_group");
  event.before = text_at(json, is_group ? "/merge_group/base_sha" : "/before");
  event.after = text_at(json, is_group ? "/merge_group/head_sha" : "/after");
  if (event.before.find_first_not_of('0') == std::string::npos) {
    event.before.clear();
  }
  for (const auto& [input, value] : json_at(json, "/inputs").items()) {
    event.inputs[input] =
        value.is_number() || value.is_boolean() ? compact(value) : text_at(value, "");
  }
  event.cron = text_at(json, "/schedule");
  event.payload = payload;
  event.ref = text_at(json, "/ref");
  event.forced = json_at(json, "/forced") == true;
  event.deleted = json_at(json, "/deleted") == true;

  if (event.name.empty() && (event.pull_request || is_group)) {
    event.name = is_group ? "merge_group" : "pull_request";
  } else if (event.name.empty() && (json.contains("after") || json.contains("schedule"))) {
    event.name = json.contains("after") ? "push" : "schedule";
  }
  return event;
}

}  // namespace ci_driver::github
