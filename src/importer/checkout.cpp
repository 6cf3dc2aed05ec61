#include "checkout.hpp"

#include "ci_driver/base/regex.hpp"

namespace ci_driver::importer {
namespace {

bool is_checkout(const Step& step) {
  return action_of(step.node) == "actions/checkout";
}

bool is_at_root(const Step& step) {
  return is_checkout(step) &&
         has(Strings{"", ".", "./", "${{ github.workspace }}"}, step.with("path").text);
}

/// Whether each value that `given` can have is empty, or one of these references.
bool is_one_of(const Node& given, std::string_view references) {
  const Term term = term_in(given);
  return std::ranges::all_of(
      term.applies("||") ? term.operands() : std::vector{term}, [&](const Term& choice) {
        return choice.is_always(false) || has(words(references), lower_ascii(choice.source()));
      });
}

bool any_script_has(std::span<const Step> steps, const Regex& regex) {
  return std::ranges::any_of(steps,
                             [&](const Step& step) { return regex.found_in(step.script()); });
}

void check_source(const Step& step, Strings& notes) {
  const std::string same_commit = "github.sha github.ref ";
  if (!is_one_of(step.with("repository"),
                 "github.repository github.event.pull_request.head.repo.full_name") ||
      !is_one_of(step.with("ref"),
                 same_commit + "github.head_ref github.ref_name github.event.pull_request.head.sha "
                               "github.event.pull_request.head.ref")) {
    throw Inexact("it checks out another commit than the event's");
  }
  if (!is_one_of(step.with("ref"), same_commit)) {
    notes.emplace_back(
        "It checked out a pull request's head. A cell checks out the merge with the base.");
  }
  if (!is_one_of(step.with("token"), "github.token secrets.github_token") ||
      !step.with("ssh-key").is_null()) {
    throw Inexact("it checks out with credentials of its own");
  }
}

/// A cell's checkout gets no variables.
void check_variables(const Step& step, const Job& job) {
  static const Regex for_checkout(
      "(?i)^((https?|all|no)_proxy$|GIT_(SSL|CONFIG|LFS)|SSL_|NODE_EXTRA_|ACTIONS_ALLOW_)");
  for (const Node* owner : {&job.node, &step.node}) {
    for (const std::string& name : names_of(member(*owner, "env").entries)) {
      if (owner == &step.node || for_checkout.found_in(name)) {
        throw Inexact("its checkout takes the variable `{}`", name);
      }
    }
  }
}

Node settings_of(const Step& step, Strings& notes) {
  const StringMap keys{{"fetch-depth", "depth"}, {"submodules", "submodules"}, {"lfs", "lfs"}};
  Node settings;
  for (const auto& [name, span, value] : member(step.node, "with").entries) {
    const bool is_default = value.text == (name == "fetch-depth" ? "1" : "false");
    if (has(words("repository ref token path persist-credentials show-progress"), name)) {
      continue;
    }
    if (contains(value.text, "${{") || name == "fetch-tags" ||
        (name == "clean" && value.text == "false")) {
      throw Inexact("a matrix cannot say its checkout's `{}`", name);
    }
    if (!keys.contains(name)) {
      notes.push_back(fmt::format("The checkout's `{}` is left out.", name));
    } else if (!is_default) {
      settings[keys.at(name)] = Node::literal(value.text);
    }
  }
  return compact(settings);
}

}  // namespace

Node take_checkout(Job& job, Steps& steps) {
  Strings& notes = job.notes;
  static const Regex clones(R"(\bgit (clone|init)\b)");
  static const Regex prepares_folder(R"((?m)^[^#\n]*\b(rm|chown|chmod|mv|git|install)\b)");
  static const Regex reaches_remote(R"(\bgit (fetch|pull|push)\b)");
  const auto own = std::ranges::find_if(steps, is_at_root);
  if (own == steps.end()) {
    if (std::ranges::any_of(steps, is_checkout) || any_script_has(steps, clones)) {
      throw Inexact(
          "it puts its code in place itself, and a cell has the repository at its workspace's "
          "root");
    }
    notes.emplace_back("It had no checkout. A cell has one.");
    return {};
  }
  if (std::ranges::count_if(steps, is_at_root) > 1) {
    throw Inexact("it checks out twice to one place");
  }
  const std::span earlier(steps.begin(), own);
  if (any_script_has(earlier, prepares_folder)) {
    throw Inexact("it prepares the runner before its checkout, and a cell starts with that");
  }
  if (!earlier.empty() || own->node.find("if")) {
    notes.emplace_back("Its checkout now comes first, and always runs.");
  }
  if (own->with("persist-credentials").text != "false" && any_script_has(steps, reaches_remote)) {
    notes.emplace_back(
        "Its git commands no longer get the job's token, which a private repository needs.");
  }
  if (std::ranges::any_of(steps, [id = member(own->node, "id").text](const Step& step) {
        return reads(step.node, "steps." + id);
      })) {
    throw Inexact("it reads the outputs of its checkout");
  }
  check_source(*own, notes);
  check_variables(*own, job);
  Node settings = settings_of(*own, notes);
  if (!settings.is_null()) {
    settings.layout.above = own->node.layout.above;
  }
  steps.erase(own);
  return settings;
}

}  // namespace ci_driver::importer
