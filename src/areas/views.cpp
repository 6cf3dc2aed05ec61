#include "ci_driver/areas/views.hpp"

#include <fmt/core.h>

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/number.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/yaml/emit.hpp"

namespace ci_driver::areas {
namespace {

yaml::Node keys_to_paste(const Proposal& proposal) {
  yaml::Node root;
  root["ignore"] = yaml::Node::list_of(proposal.ignore);
  root["areas"] = yaml::Node::map_of({});
  for (const auto& [name, patterns] : proposal.areas) {
    root["areas"][name] = yaml::Node::list_of(patterns);
  }
  for (const auto& [name, patterns] : proposal.keys) {
    root["caches"][name]["key"] = yaml::Node::list_of(patterns);
  }
  for (const ProposedJob& job : proposal.jobs) {
    if (job.areas) {
      root["jobs"][job.name]["areas"] = yaml::Node::list_of(*job.areas);
    }
    for (const auto& [place, areas] : job.overrides) {
      root["jobs"][job.name]["platforms"][place]["areas"] = yaml::Node::list_of(areas);
    }
  }
  return root;
}

std::string describe_kept(const Proposal& proposal) {
  std::string text;
  for (const ProposedJob& job : proposal.jobs) {
    if (!job.doubt.empty()) {
      // A merge key could hand it the `areas` that are pasted into another job.
      text += fmt::format("  {}{}: {}\n", job.name, job.areas ? "" : " (give it no 'areas')",
                          printable(job.doubt));
    }
  }
  return text.empty() ? "" : "These jobs keep all that they read today:\n" + text;
}

std::string describe_saving(const Saving& saving) {
  if (saving.commits == 0) {
    return "There is no commit to replay.\n";
  }
  Table table({"matrix", "cells", "gpu cells", "cost"});
  for (const auto& [name, total] :
       {std::pair("present", saving.before), std::pair("proposed", saving.after)}) {
    table.add({{name},
               {std::to_string(total.cells)},
               {std::to_string(total.gpu_cells)},
               {format_number(total.cost)}});
  }
  return fmt::format("Replayed over {} ({}):\n{}", count_of(saving.commits, "commit"),
                     printable(saving.range), table.render({}));
}

std::string warn_of_cost(const Saving& saving) {
  if (saving.after.cost <= saving.before.cost) {
    return "";
  }
  return fmt::format(
      "# This proposal saves nothing: it would have cost {}, and the present matrix {}.\n"
      "# It declares whole folders. `ci-driver check` says how to declare just what was "
      "opened.\n\n",
      format_number(saving.after.cost), format_number(saving.before.cost));
}

std::string as_comment(std::string_view text) {
  std::string comment = text.empty() ? "" : "\n";
  for (const std::string& line : words(text, "\n")) {
    comment += fmt::format("# {}\n", line);
  }
  return comment;
}

Json lists_to_json(const std::vector<NamedList>& lists, const char* key) {
  Json json = Json::object();
  for (const auto& [name, items] : lists) {
    (key ? json[name][key] : json[name]) = items;
  }
  return json;
}

Json total_as_json(const plan::Replay::Total& total) {
  return {{"cells", total.cells}, {"gpu_cells", total.gpu_cells}, {"cost", total.cost}};
}

}  // namespace

std::string to_yaml(const Proposal& proposal, const Saving& saving) {
  return warn_of_cost(saving) +
         "# Each list here, and 'areas' as a whole, replaces the one in the matrix.\n" +
         yaml::emit(keys_to_paste(proposal)) + as_comment(describe_kept(proposal)) +
         as_comment(describe_saving(saving));
}

std::string to_json(const Proposal& proposal, const Saving& saving) {
  Json jobs = Json::object();
  Json kept = Json::object();
  for (const ProposedJob& job : proposal.jobs) {
    if (job.areas) {
      jobs[job.name]["areas"] = *job.areas;
    }
    if (!job.overrides.empty()) {
      jobs[job.name]["platforms"] = lists_to_json(job.overrides, "areas");
    }
    if (!job.doubt.empty()) {
      kept[job.name] = valid_utf8(job.doubt);
    }
  }
  return pretty({{"schema", 1},
                 {"ignore", proposal.ignore},
                 {"areas", lists_to_json(proposal.areas, nullptr)},
                 {"caches", lists_to_json(proposal.keys, "key")},
                 {"jobs", jobs},
                 {"kept", kept},
                 {"replay",
                  {{"range", valid_utf8(saving.range)},
                   {"commits", saving.commits},
                   {"present", total_as_json(saving.before)},
                   {"proposed", total_as_json(saving.after)}}}});
}

}  // namespace ci_driver::areas
