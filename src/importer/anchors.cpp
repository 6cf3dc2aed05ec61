#include "anchors.hpp"

#include <map>

#include "ci_driver/yaml/emit.hpp"
#include "steps.hpp"

namespace ci_driver::importer {
namespace {

/// An alias is worth reading only if it stands for more than this many characters.
constexpr std::size_t k_shortest_anchored = 70;

Node without_comments(Node node) {
  node.layout = {};
  node.comment.clear();
  std::ranges::transform(node.items, node.items.begin(), without_comments);
  for (yaml::Entry& entry : node.entries) {
    entry.value = without_comments(std::move(entry.value));
  }
  return node;
}

struct Candidate {
  Node* node;
  std::string name;
};

/// Gives the equal ones an anchor. Returns those that are still written out.
std::vector<Candidate> anchor_equal(const std::vector<Candidate>& candidates, UniqueNames& names) {
  std::map<std::string, Candidate> firsts;
  std::vector<Candidate> written;
  for (const Candidate& candidate : candidates) {
    const std::string text = yaml::emit({.entries = {{"", {}, without_comments(*candidate.node)}}});
    const auto [first, is_new] = firsts.try_emplace(text, candidate);
    if (is_new || text.size() < k_shortest_anchored) {
      written.push_back(candidate);
      continue;
    }
    std::string& anchor = first->second.node->layout.anchor;
    anchor = anchor.empty() ? names.claim({first->second.name}) : anchor;
    candidate.node->layout.anchor = anchor;
  }
  return written;
}

}  // namespace

void anchor_repeats(Node& matrix) {
  UniqueNames names;
  std::vector<Candidate> of_jobs;
  for (auto& [name, span, job] : matrix["jobs"].entries) {
    for (auto& [key, key_span, value] : job.entries) {
      if (has(words("if platforms matrix env setup after"), key)) {
        of_jobs.push_back({&value, as_name(name) + "-" + key});
      }
    }
  }
  std::vector<Candidate> steps;
  for (const auto& [node, name] : anchor_equal(of_jobs, names)) {
    for (Node& step : node->items) {
      const std::string action = action_of(step);
      steps.push_back(
          {&step, as_name(action.empty() ? title_of(step) : action.substr(action.rfind('/') + 1))});
    }
  }
  std::vector<Candidate> of_steps;
  for (const auto& [step, name] : anchor_equal(steps, names)) {
    for (auto& [key, span, value] : step->entries) {
      if (key == "env" || key == "if" || key == "run") {
        of_steps.push_back({&value, fmt::format("{}-{}", name, key)});
      }
    }
  }
  anchor_equal(of_steps, names);
}

}  // namespace ci_driver::importer
