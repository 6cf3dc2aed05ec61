#include "recipes.hpp"

#include <ranges>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/templates.hpp"

namespace ci_driver::importer {
namespace {

constexpr std::size_t k_longest_shared_run = 32;

std::string pasted_input(const std::string& name) {
  return Term::at({"inputs", name}).as_template();
}

/// Puts the arguments in place of the inputs, which stand only where they are pasted.
Node with_arguments_pasted(Node node, const StringMap& arguments) {
  for (const auto& [name, text] : arguments) {
    node.text = replace_all(node.text, pasted_input(name), text);
  }
  for (yaml::Entry& entry : node.entries) {
    entry.value = with_arguments_pasted(std::move(entry.value), arguments);
  }
  return node;
}

bool mentions(std::span<const Stage> stages, const std::string& text) {
  return std::ranges::any_of(
      stages, [&](const Stage& stage) { return contains(all_text(stage.node), text); });
}

/// A recipe's ids are its own, and the id of its call stands for the outputs of all its stages.
/// Returns that id, or an empty one if nothing outside reads any. Nothing if the ids forbid a
/// recipe.
std::optional<std::string> id_for_call(std::span<const Stage> all, std::size_t begin,
                                       std::size_t end) {
  const auto inside = all.subspan(begin, end - begin);
  std::string own;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::string& id = member(all[i].node, "id").text;
    const std::string start = "steps." + id + ".";
    const bool is_inside = i >= begin && i < end;
    if (id.empty() || !mentions(is_inside ? all.subspan(end) : inside, start)) {
      continue;
    }
    const auto writes_outputs = [](const Stage& stage) {
      return contains(all_text(stage.node), "GITHUB_OUTPUT");
    };
    if (!is_inside || !own.empty() || mentions(all.subspan(end), start + "outcome") ||
        mentions(all.subspan(end), start + "conclusion") ||
        std::ranges::count_if(inside, writes_outputs) > 1) {
      return std::nullopt;
    }
    own = id;
  }
  return own;
}

/// Equal stages have the same number. One that cannot move to a recipe has none.
class StageNumbers {
public:
  std::optional<std::size_t> of(const Node& stage) {
    const std::string text = all_text(stage);
    if (stage.find("id") || contains(text, "steps.") || contains(text, "inputs.")) {
      return std::nullopt;
    }
    const std::string key = join(names_of(stage.entries), " ") +
                            join(names_of(member(stage, "env").entries), " ") +
                            join(names_of(member(stage, "with").entries), " ") + text;
    const auto [found, is_new] = m_numbers.try_emplace(key, m_lines.size());
    if (is_new) {
      m_lines.push_back(lines_of(text).size());
    }
    return found->second;
  }

  [[nodiscard]] std::size_t lines(std::size_t number) const { return m_lines[number]; }

private:
  std::map<std::string, std::size_t> m_numbers;
  std::vector<std::size_t> m_lines;
};

struct Repeat {
  std::size_t length = 0;
  std::vector<std::pair<std::size_t, std::size_t>> starts =
      {};  ///< Each list, and the place in it.
  std::size_t lines = 0;

  /// A recipe takes a line for its name, and one for each call.
  [[nodiscard]] std::size_t saving() const {
    const std::size_t cost = lines + starts.size() + 2;
    return std::max(lines * starts.size(), cost) - cost;
  }
};

Repeat best_repeat(const std::vector<Node*>& lists) {
  StageNumbers numbers;
  std::map<std::vector<std::size_t>, Repeat> repeats;
  for (std::size_t list = 0; list < lists.size(); ++list) {
    std::vector<std::optional<std::size_t>> own;
    for (const Node& stage : lists[list]->items) {
      own.push_back(numbers.of(stage));
    }
    for (std::size_t start = 0; start < own.size(); ++start) {
      std::vector<std::size_t> run;
      std::size_t lines = 0;
      for (std::size_t i = start; i < own.size() && own[i] && run.size() < k_longest_shared_run;
           ++i) {
        run.push_back(*own[i]);
        lines += numbers.lines(*own[i]);
        Repeat& repeat = repeats.try_emplace(run, Repeat{run.size(), {}, lines}).first->second;
        if (repeat.starts.empty() || repeat.starts.back().first != list ||
            repeat.starts.back().second + run.size() <= start) {
          repeat.starts.emplace_back(list, start);
        }
      }
    }
  }
  const auto best = std::ranges::max_element(
      repeats, {}, [](const auto& entry) { return entry.second.saving(); });
  return best == repeats.end() ? Repeat() : best->second;
}

}  // namespace

Recipes::Recipes() {
  for (const Embedded& file : embedded_templates()) {
    if (file.path.starts_with(
            "recipes/")) {  // A recipe of the same name would replace the built-in one.
      std::ignore = m_names.claim({fs::path(file.path).stem()});
    }
  }
}

Node Recipes::call_of(const Origin& origin, std::vector<Node> stages) {
  Node call = compact(Node::map_of({{"recipe", ""}}));
  Node recipe{.kind = Node::Kind::list, .items = std::move(stages)};
  Node inputs = compact({});
  for (const auto& [name, text] : origin.arguments) {
    if (contains(all_text(recipe), pasted_input(name))) {
      inputs[name] = Node::of("");
      if (!text.empty()) {
        call["with"][name] = Node::of(text);
      }
    }
  }
  if (!inputs.is_null()) {
    recipe = {.kind = Node::Kind::map, .entries = {{"inputs", {}, inputs}, {"stages", {}, recipe}}};
  }
  if (!origin.path.empty()) {
    remark(recipe, "From " + origin.path);
  }
  const auto twin = std::ranges::find(m_recipes.entries, recipe, &yaml::Entry::value);
  const std::string name =
      twin == m_recipes.entries.end() ? m_names.claim({origin.name.substr(0, 60)}) : twin->name;
  if (twin == m_recipes.entries.end()) {
    m_recipes[name] = std::move(recipe);
  }
  call["recipe"] = Node::of(name);
  call.layout.above = origin.comments;
  return call;
}

std::vector<Node> Recipes::with_actions_as_recipes(const std::vector<Stage>& stages) {
  std::vector<Node> nodes;
  for (std::size_t begin = 0, end = 0; begin < stages.size(); begin = end) {
    while (end < stages.size() && stages[end].use == stages[begin].use) {
      ++end;
    }
    const Origin& action = stages[begin].action;
    const auto id = stages[begin].use > 0 ? id_for_call(stages, begin, end) : std::nullopt;
    const auto inside = std::span(stages).subspan(begin, end - begin);
    std::vector<Node> own;
    for (const Stage& stage : inside) {
      Node& node =
          own.emplace_back(id ? stage.node : with_arguments_pasted(stage.node, action.arguments));
      if (id && !mentions(inside, reference_to(node) + ".")) {
        node.erase("id");
      }
    }
    if (id) {
      own = {call_of(action, std::move(own))};
      if (!id->empty()) {
        own[0]["id"] = Node::of(*id);
      }
    }
    std::ranges::move(own, std::back_inserter(nodes));
  }
  return nodes;
}

Node Recipes::stages_of(const Job& job, const Conversion& conversion) {
  Node stages{.kind = Node::Kind::list, .items = with_actions_as_recipes(conversion.stages)};
  const bool is_guarded = !conversion.guard.is_always(true);
  if (!job.origin.name.empty()) {
    Origin origin = job.origin;
    origin.name = is_word(origin.name, "_-") ? origin.name : as_name(origin.name);
    stages.items = {call_of(origin, std::move(stages.items))};
  } else if (is_guarded && (stages.items.size() > 1 || stages.items[0].find("if"))) {
    stages.items = {call_of({job.name}, std::move(stages.items))};
  }
  if (is_guarded) {
    stages.items[0].entries.insert(stages.items[0].entries.begin(),
                                   {"if", {}, condition_node(conversion.guard)});
  }
  if (conversion.before_guard) {
    stages.items.insert(stages.items.begin(), *conversion.before_guard);
  }
  return stages;
}

void Recipes::share_repeated_stages(Node& jobs) {
  while (true) {
    std::vector<Node*> lists;
    for (Node* owners : {&jobs, &m_recipes}) {
      for (auto& [name, span, owner] : owners->entries) {
        if (owner.is_list() || owner.find("stages")) {
          lists.push_back(owner.is_list() ? &owner : &owner["stages"]);
        }
      }
    }
    const Repeat repeat = best_repeat(lists);
    if (repeat.saving() == 0) {
      return;
    }
    const auto length = static_cast<std::ptrdiff_t>(repeat.length);
    const auto start_of = [&](const std::pair<std::size_t, std::size_t>& place) {
      return lists[place.first]->items.begin() + static_cast<std::ptrdiff_t>(place.second);
    };
    Node recipe{.kind = Node::Kind::list,
                .items = {start_of(repeat.starts[0]), start_of(repeat.starts[0]) + length}};
    const auto name_of = [](const Node& stage) {
      return as_name(stage.find("recipe") ? member(stage, "recipe").text : title_of(stage));
    };
    const std::string name =
        m_names.claim({name_of(recipe.items.front()), name_of(recipe.items.back())});
    for (const auto& place : std::views::reverse(repeat.starts)) {
      *lists[place.first]->items.erase(start_of(place), start_of(place) + length - 1) =
          Node::map_of({{"recipe", name}});
    }
    m_recipes[name] = std::move(recipe);
  }
}

}  // namespace ci_driver::importer
