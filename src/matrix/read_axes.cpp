// A job's `matrix`.

#include "reader.hpp"

namespace ci_driver::matrix {
namespace {

Strings texts_of(const expr::Array& values) {
  Strings texts;
  std::ranges::transform(values, std::back_inserter(texts), &expr::Value::text);
  return texts;
}

void read_exclusion(Reader& reader, const Node& node, StageJob& job) {
  StringMap values;
  for (const yaml::Entry& entry : reader.entries(node)) {
    values[entry.name] = entry.value.text;
    if (const auto* axis = find_named(job.axes, entry.name)) {
      reader.one_of(entry.value, "value", texts_of(axis->value));
    } else {
      reader.diagnostics.error(entry.name_span, fmt::format("unknown axis '{}'", entry.name),
                               suggest(entry.name, names_of(job.axes)));
    }
  }
  if (!values.empty()) {
    job.excluded.push_back(std::move(values));
  }
}

void check_axis_name(Reader& reader, const yaml::Entry& entry) {
  if (entry.name == "shard") {
    reader.diagnostics.error(entry.name_span, "'shard' cannot be an axis",
                             "use the job's 'shards'");
  }
  reader.check_name(entry.name, entry.name_span);
}

void read_axis(Reader& reader, const yaml::Entry& entry, StageJob& job) {
  check_axis_name(reader, entry);
  if (Reader::items(entry.value).empty()) {
    reader.diagnostics.error(entry.name_span, fmt::format("axis '{}' has no values", entry.name));
  }
  expr::Array values;
  std::set<std::string> seen;
  for (const Node& item : Reader::items(entry.value)) {
    if (!seen.insert(item.text).second && item.is_scalar()) {
      reader.diagnostics.error(item.span, fmt::format("repeated value '{}'", item.text));
    } else if (item.is_map()) {
      reader.wrong_type(item, "text", "list sets of values under 'include'");
    } else {
      reader.read(item, values.emplace_back());
    }
  }
  values.resize(std::max<std::size_t>(values.size(), 1));  // So that there is a cell to check.
  job.axes.push_back({entry.name, entry.name_span, std::move(values)});
}

/// A value of `include` may be a list, such as a runner's labels.
expr::Value read_included_value(Reader& reader, const Node& node) {
  expr::Array items;
  for (const Node& item : Reader::items(node)) {
    reader.read(item, items.emplace_back());
  }
  return node.is_list() ? expr::Value(items) : items.front();
}

void read_inclusion(Reader& reader, const Node& node, StageJob& job) {
  if (node.entries.empty()) {
    reader.wrong_type(node, "a map of values", "write it like '- {name: debug, flags: -g}'");
    return;
  }
  expr::Object values;
  for (const yaml::Entry& entry : node.entries) {
    check_axis_name(reader, entry);
    // `matrix.NAME` ignores case, so another spelling of an axis is that axis.
    const auto axis = std::ranges::find_if(
        job.axes, [&](const auto& other) { return expr::same_name(other.name, entry.name); });
    values.emplace_back(axis == job.axes.end() ? entry.name : axis->name,
                        read_included_value(reader, entry.value));
  }
  job.included.push_back({std::move(values), node.span});
}

}  // namespace

void read_axes(Reader& reader, const Node& node, StageJob& job) {
  job.axes.clear();
  job.excluded.clear();
  job.included.clear();
  for (const yaml::Entry& entry : reader.entries(node)) {
    if (entry.name != "exclude" && entry.name != "include") {
      read_axis(reader, entry, job);
    }
  }
  for (const auto& [key, read_entry] :
       {std::pair("exclude", &read_exclusion), std::pair("include", &read_inclusion)}) {
    if (const Node* list = node.find(key)) {
      for (const Node& item : Reader::items(*list)) {
        read_entry(reader, item, job);
      }
    }
  }
}

}  // namespace ci_driver::matrix
