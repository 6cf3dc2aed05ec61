// The keys that say what starts a run: `params`, `nightly` and `git-tags`.

#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

void read_crons(Reader& reader, const Node& node, const std::string& name,
                std::vector<Schedule>& schedules) {
  for (const Node& item : Reader::items(node)) {
    const auto twin = std::ranges::find(schedules, words(item.text),
                                        [](const Schedule& other) { return words(other.cron); });
    if (!is_cron(item.text)) {
      reader.wrong_type(item, "a cron schedule", "\"0 3 * * *\" is 03:00 UTC each day");
    } else if (twin != schedules.end() && twin->name != name) {
      reader.diagnostics.error(item.span, fmt::format("'{}' has this schedule too", twin->name),
                               "GitHub tells schedules apart by their text; change the minute");
    } else {
      schedules.push_back({name, item.text});
    }
  }
}

void check_param_name(Reader& reader, const yaml::Entry& entry, const std::vector<Param>& earlier) {
  const std::string name = lower_ascii(entry.name);
  if (!is_word(name, "_-") || is_digit(name.front()) || name.front() == '-') {
    reader.diagnostics.error(entry.name_span,
                             fmt::format("'{}' cannot name a parameter", entry.name),
                             "start with a letter, and go on with letters, digits, '_' or '-'");
  } else if (has(Strings{"selector", "schedule", "artifact_run_id", "cells", "unpassed"}, name)) {
    reader.diagnostics.error(entry.name_span,
                             fmt::format("the generated workflows have an input '{}'", name),
                             "choose another name");
  } else if (std::ranges::count(earlier, name,
                                [](const Param& param) { return lower_ascii(param.name); }) > 0) {
    reader.diagnostics.error(
        entry.name_span, fmt::format("'{}' is there twice for GitHub, which ignores case", name));
  }
}

void read_options(Reader& reader, const Node& options, const Node* fallback, Param& param) {
  for (const Node& item : Reader::items(options)) {
    if (has(param.options, item.text) || (item.text.empty() && !item.is_map())) {
      reader.diagnostics.error(item.span, item.text.empty() ? "an option cannot be empty"
                                                            : "this option is there twice");
    } else {
      reader.read(item, param.options.emplace_back());
    }
  }
  if (Reader::items(options).empty()) {
    reader.diagnostics.error(options.span, "'options' names none", "leave it out for free text");
  } else if (fallback) {
    param.fallback = reader.one_of(*fallback, "option", param.options).value_or("");
  } else if (!param.options.empty()) {
    param.fallback = param.options.front();
  }
}

Param read_param(Reader& reader, const yaml::Entry& entry) {
  Param param{entry.name, entry.name_span};
  Fields fields(reader, entry.value, fmt::format("parameter '{}'", entry.name), entry.name_span);
  const Node* fallback = fields.take("default");
  if (const Node* options = fields.take("options")) {
    read_options(reader, *options, fallback, param);
  } else if (fallback && !fallback->is_null()) {
    reader.read(*fallback, param.fallback);
  }
  fields.read("description", param.description);
  fields.forbid("type", "follows from 'default' and 'options'");
  fields.finish();
  return param;
}

}  // namespace

std::vector<Param> read_params(Reader& reader, const Node& node) {
  std::vector<Param> params;
  for (const yaml::Entry& entry : reader.entries(node)) {
    check_param_name(reader, entry, params);
    params.push_back(read_param(reader, entry));
  }
  if (params.size() > k_most_params) {
    reader.diagnostics.error(params[k_most_params].span,
                             fmt::format("GitHub has room for only {} parameters", k_most_params));
  }
  return params;
}

std::vector<Schedule> read_schedules(Reader& reader, const Node& node) {
  std::vector<Schedule> schedules;
  if (!node.is_map()) {
    read_crons(reader, node, "", schedules);
  }
  for (const yaml::Entry& entry : node.entries) {
    reader.check_name(entry.name, entry.name_span);
    if (has(Strings{"presubmit", "postsubmit", "git-tag"}, entry.name)) {
      reader.diagnostics.error(entry.name_span,
                               fmt::format("'{}' means something else in 'when'", entry.name),
                               "choose another name");
    }
    read_crons(reader, entry.value, entry.name, schedules);
  }
  return schedules;
}

void read_git_tags(Reader& reader, const Node& node, Strings& patterns) {
  if (!reader.read(node, patterns) || patterns.empty()) {
    return;
  }
  const auto adds = [](const std::string& pattern) {
    return !pattern.empty() && pattern[0] != '!';
  };
  const auto is_ref = [](const std::string& pattern) { return contains(pattern, "refs/tags/"); };
  if (std::ranges::any_of(patterns, is_ref)) {
    reader.diagnostics.error(node.span, "'git-tags' matches a tag's name, and not its ref",
                             "leave out 'refs/tags/'");
  } else if (std::ranges::none_of(patterns, adds)) {
    reader.diagnostics.error(node.span, "'git-tags' matches no tag",
                             "start with a pattern such as 'v*'");
  }
}

}  // namespace ci_driver::matrix
