#include "ci_driver/matrix/trigger.hpp"

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/suggest.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::matrix {
namespace {

/// Replaces the value at `path`, if there is one.
void replace_member(expr::Value& object, const Strings& path, const expr::Value& value) {
  if (object.find(path)) {
    object = object.with(path, value);
  }
}

void check_param_value(const Param& param, const std::string& value) {
  const Strings choices = param.choices();
  if (!choices.empty() && !has(choices, value)) {
    throw UserError("the parameter '{}' cannot be '{}'; {}", param.name, printable(value),
                    suggest(value, choices));
  }
  if (find_invalid_utf8(value) != std::string::npos || has(value, '\0')) {
    throw UserError("the parameter '{}' is not UTF-8 text", param.name);
  }
}

}  // namespace

bool Trigger::is_empty() const {
  return params.empty() && schedule == "" && !github.object() && !pull_request.object();
}

Trigger Trigger::unedited() const {
  Trigger plain = *this;
  apply_edits({}, plain);
  return plain;
}

Trigger Trigger::ready_for_review() const {
  Trigger ready = *this;
  replace_member(ready.github, {"event", "pull_request", "draft"}, false);
  replace_member(ready.pull_request, {"draft"}, false);
  return ready;
}

expr::Value pull_request_value(const EditableParts& parts, const std::string& branch,
                               bool is_from_fork) {
  return expr::Object{{"title", parts.title},
                      {"branch", branch},
                      {"labels", parts.labels},
                      {"draft", parts.draft},
                      {"fork", is_from_fork}};
}

void apply_edits(const EditableParts& parts, Trigger& trigger) {
  expr::Array labels;
  for (const std::string& label : parts.labels) {
    labels.emplace_back(expr::Object{{"name", label}});
  }
  for (const auto& [name, value] : expr::Object{{"title", parts.title},
                                                {"body", parts.body},
                                                {"labels", labels},
                                                {"draft", parts.draft}}) {
    replace_member(trigger.github, {"event", "pull_request", name}, value);
    replace_member(trigger.pull_request, {name}, name == "labels" ? parts.labels : value);
  }
}

StringMap choose_params(const std::vector<Param>& params, const StringMap& given) {
  StringMap chosen;
  for (const auto& [name, value] : given) {
    const Param* param = find_named(params, name);
    if (!param) {
      throw UserError(
          "unknown parameter '{}'; {}", printable(name),
          params.empty() ? "the matrix has no 'params'" : suggest(name, names_of(params)));
    }
    check_param_value(*param, value);
    if (value != param->fallback.text()) {
      chosen[name] = value;
    }
  }
  return chosen;
}

expr::Value params_value(const std::vector<Param>& params, const StringMap& chosen) {
  expr::Object values;
  for (const Param& param : params) {
    const std::string text = value_or(chosen, param.name, param.fallback.text());
    values.emplace_back(param.name, param.is_boolean() ? expr::Value(text == "true") : text);
  }
  return values;
}

Strings github_members() {
  return words(
      "sha ref ref_name ref_type head_ref base_ref repository repository_owner event_name run_id "
      "run_number run_attempt actor workflow workspace server_url api_url");
}

bool is_cron(std::string_view text) {
  constexpr std::array<std::pair<unsigned, unsigned>, 5> ranges{
      {{0, 59}, {0, 23}, {1, 31}, {1, 12}, {0, 6}}};
  const Strings fields = words(text);
  bool good = fields.size() == ranges.size();
  for (std::size_t i = 0; good && i < fields.size(); ++i) {
    for (const std::string& item : words(fields[i], ",")) {
      const std::size_t step = item.find('/');
      good &= step == std::string::npos || parse_unsigned(item.substr(step + 1)) > 0U;
      for (const std::string_view bound : split(std::string_view(item).substr(0, step), '-')) {
        const auto number = parse_unsigned(bound);
        const bool is_name = i >= 3 && bound.size() == 3 && std::ranges::all_of(bound, is_letter);
        good &= bound == "*" || is_name ||
                (number >= ranges.at(i).first && number <= ranges.at(i).second);
      }
    }
  }
  return good;
}

Strings schedule_names(const std::vector<Schedule>& schedules) {
  Strings names;
  for (const Schedule& schedule : schedules) {
    if (!schedule.name.empty()) {
      add_unique(names, schedule.name);
    }
  }
  return names;
}

}  // namespace ci_driver::matrix
