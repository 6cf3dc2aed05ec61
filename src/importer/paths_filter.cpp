#include "paths_filter.hpp"

#include "ci_driver/yaml/parse.hpp"
#include "steps.hpp"

namespace ci_driver::importer {
namespace {

/// Nothing if the filter has more than plain patterns, such as a kind of change or a negation.
std::optional<Strings> patterns_of_filter(const Node& filter) {
  Strings patterns;
  for (const Node& item : filter.items) {
    const auto inner = patterns_of_filter(item);
    if (!inner) {
      return std::nullopt;
    }
    std::ranges::copy(*inner, std::back_inserter(patterns));
  }
  if (filter.is_scalar() && filter.text.find_first_of("!(") == std::string::npos) {
    patterns.push_back(filter.text);
  }
  return patterns.empty() ? std::nullopt : std::optional(patterns);
}

std::map<std::string, Strings> plain_filters_of(const Node& step) {
  const Node& with = member(step, "with");
  const std::string& text = member(with, "filters").text;
  if (action_of(step) != "dorny/paths-filter" || step.find("if") || contains(text, "${{") ||
      with.entries.size() != (with.find("token") ? 2 : 1)) {
    return {};
  }
  Diagnostics diagnostics;
  const Node parsed = yaml::parse("", text, diagnostics).value_or(Node());
  std::map<std::string, Strings> filters;
  for (const auto& [name, span, filter] : parsed.entries) {
    const auto patterns = patterns_of_filter(filter);
    if (!patterns || diagnostics.has_errors()) {
      return {};
    }
    filters[lower_ascii(name)] = *patterns;
  }
  return filters;
}

}  // namespace

bool replace_paths_filter(Job& job, std::map<std::string, Strings>& areas) {
  const std::vector<Node>& steps = member(job.node, "steps").items;
  const auto step =
      std::ranges::find_if(steps, [](const Node& one) { return !plain_filters_of(one).empty(); });
  if (step == steps.end()) {
    return false;
  }
  const auto position = step - steps.begin();
  const auto filters = plain_filters_of(*step);
  const std::string own = reference_to(*step);
  const auto is_of_filter = [&](const Term& reference) {
    return reference.is_under(own + ".outputs") && reference.path().size() == 4 &&
           filters.contains(lower_ascii(reference.path().back()));
  };
  if (std::ranges::any_of(references_in(job.node), [&](const Term& reference) {
        return reference.is_under(own) && !is_of_filter(reference);
      })) {
    return false;
  }
  const auto to_area = [&](const Term& term) -> std::optional<Term> {
    if (!is_of_filter(term)) {
      return std::nullopt;
    }
    const Strings& patterns = filters.at(lower_ascii(term.path().back()));
    std::string name = as_name(term.path().back());
    while (areas.try_emplace(name, patterns).first->second != patterns) {
      name += "_";
    }
    return Term::text_of({Term::at({"touched", name})});
  };
  for (std::vector<Node>* list : {&job.node["steps"].items, &job.open_steps.items}) {
    list->erase(list->begin() + position);
  }
  job.node = rewritten(job.node, to_area);
  job.open_steps = rewritten(job.open_steps, to_area);
  job.notes.emplace_back(
      "Its path filters are areas now. A push is compared with the commit before it, and in a "
      "scheduled or manual run every area counts as changed.");
  return true;
}

}  // namespace ci_driver::importer
