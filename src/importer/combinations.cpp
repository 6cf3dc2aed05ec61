#include "combinations.hpp"

namespace ci_driver::importer {
namespace {

constexpr std::size_t k_most_jobs_of_matrix = 256;  // GitHub's limit.
constexpr std::size_t k_largest_product = 4096;

void add_flattened(Combination& flat, const std::string& key, const Node& value) {
  for (const auto& [name, span, inner] : value.entries) {
    add_flattened(flat, key.empty() ? name : fmt::format("{}.{}", key, name), inner);
  }
  if (!std::ranges::all_of(value.items, &Node::is_scalar)) {
    throw Inexact("`matrix.{}` is a list of lists or maps", key);
  }
  if (!value.is_map() && !key.empty()) {
    flat[key] = value.is_null() ? Node::of("") : value;
  }
}

Combination flattened(const Node& values) {
  Combination flat = Node::map_of({});
  add_flattened(flat, "", values);
  flat.layout.above = values.layout.above;
  return flat;
}

/// The key of `strategy.matrix` that a name such as `config.os` is under.
std::string top_of(const std::string& key) {
  return key.substr(0, key.find('.'));
}

bool has_value(const Combination& combination, const yaml::Entry& entry) {
  const Node* own = find_any_case(combination, entry.name);
  return own && *own == entry.value;
}

std::vector<Combination> product_of(const Node& matrix) {
  std::vector<Combination> all;
  for (const auto& [name, span, axis] : matrix.entries) {
    if (name == "include" || name == "exclude") {
      continue;
    }
    all.resize(std::max<std::size_t>(all.size(), 1));
    if (axis.items.empty() || all.size() * axis.items.size() > k_largest_product) {
      throw Inexact("`matrix.{}` has no values, or makes too many jobs", name);
    }
    for (const Combination& start : std::exchange(all, {})) {
      for (const Node& value : axis.items) {
        add_flattened(all.emplace_back(start), name, value);
      }
    }
  }
  return all;
}

/// An entry adds to each combination of the axes whose own values it leaves as they are.
void include(const Combination& entry, const Node& matrix, std::size_t of_axes,
             std::vector<Combination>& all) {
  bool fits_any = false;
  for (Combination& combination : std::span(all).first(of_axes)) {
    const auto fits = [&](const yaml::Entry& value) {
      return !find_any_case(matrix, top_of(value.name)) || has_value(combination, value);
    };
    if (std::ranges::all_of(entry.entries, fits)) {
      fits_any = true;
      for (const yaml::Entry& value : entry.entries) {
        combination[value.name] = value.value;
      }
    }
  }
  if (!fits_any) {
    all.push_back(entry);
  }
}

bool suits_an_id(const Node& value) {
  constexpr std::size_t longest = 40;
  return value.is_scalar() && value.text.size() <= longest && is_word(value.text, "._+-");
}

/// The axes whose product is `all`, or null.
Node as_axes(const std::vector<Combination>& all) {
  Node axes;
  for (const Combination& combination : all) {
    for (const auto& [key, span, value] : combination.entries) {
      if (!suits_an_id(value) || combination.entries.size() != all.front().entries.size() ||
          !all.front().find(key)) {
        return {};
      }
      Node& axis = axes[key];
      axis.kind = Node::Kind::list;
      add_unique(axis.items, value);
    }
  }
  std::size_t size = 1;
  for (yaml::Entry& axis : axes.entries) {
    size = std::min(size * axis.value.items.size(), k_largest_product);
    axis.value = compact(axis.value);
  }
  // Every axis is in a cell's id, where one with a single value says nothing.
  const auto constants = std::ranges::count(
      axes.entries, 1U, [](const yaml::Entry& axis) { return axis.value.items.size(); });
  return size == all.size() && constants <= (all.size() > 1 ? 2 : 1) ? compact(axes) : Node();
}

/// A short name for each combination, from as few of its values as tell it from the others.
Strings names_for(const std::vector<Combination>& all) {
  Strings names(all.size());
  const auto distinct = [](const Strings& texts) {
    return std::set(texts.begin(), texts.end()).size();
  };
  for (const std::string& key : names_of(all.front().entries)) {
    Strings longer = names;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Node* value = all[i].find(key);
      std::string word = value ? as_name(all_text(*value)) : "";
      word = value && suits_an_id(*value) ? value->text : word;
      longer[i] += longer[i].empty() || word.empty() ? word : "-" + word;
    }
    if (distinct(longer) > distinct(names) || (all.size() == 1 && names[0].empty())) {
      names = longer;
    }
  }
  UniqueNames unique;
  for (std::string& name : names) {
    name = unique.claim({name.empty() ? "default" : name});
  }
  return names;
}

}  // namespace

std::vector<Combination> combinations_of(const Node& matrix) {
  if (matrix.is_null()) {
    return {Node::map_of({})};
  }
  if (!matrix.is_map() || contains(all_text(matrix), "${{")) {
    throw Inexact("only a run can tell its `strategy.matrix`");
  }
  std::vector<Combination> all = product_of(matrix);
  for (const Node& entry : member(matrix, "exclude").items) {
    std::erase_if(all, [excluded = flattened(entry)](const Combination& combination) {
      return std::ranges::all_of(excluded.entries,
                                 std::bind_front(has_value, std::cref(combination)));
    });
  }
  const std::size_t of_axes = all.size();
  for (const Node& entry : member(matrix, "include").items) {
    include(flattened(entry), matrix, of_axes, all);
  }
  if (all.empty() || all.size() > k_most_jobs_of_matrix) {
    throw Inexact("its matrix makes {}", count_of(all.size(), "job"));
  }
  return all;
}

std::string key_of(const Term& reference, const std::vector<Combination>& all) {
  const std::string wanted =
      lower_ascii(join({reference.path().begin() + 1, reference.path().end()}, "."));
  for (const Combination& combination : all) {
    for (const yaml::Entry& entry : combination.entries) {
      if (lower_ascii(entry.name) == wanted) {
        return entry.name;
      }
      if (wanted.empty() || lower_ascii(entry.name).starts_with(wanted + ".")) {
        throw Inexact("it reads all of `{}`", reference.source());
      }
    }
  }
  return "";
}

Term::Rule values_of(const Combination& combination) {
  return [&combination](const Term& term) -> std::optional<Term> {
    if (!term.is_under("matrix")) {
      return std::nullopt;
    }
    const Node* value = combination.find(key_of(term, {combination}));
    if (value && value->is_list()) {
      return Term::of(texts_in(*value));
    }
    return value ? term_in(*value) : Term();
  };
}

std::string axis_name(const std::string& key, const std::vector<Combination>& all) {
  if (key == "name") {  // A cell's id has its `name`, which must then be its own.
    Strings names;
    for (const Combination& combination : all) {
      add_unique(names, suits_an_id(member(combination, key)) ? member(combination, key).text : "");
    }
    return names.size() == all.size() && !has(names, "") ? key : "title";
  }
  return key == "shard" ? "shard-id" : replace_all(key, ".", "-");  // ci-driver has its own shards.
}

Node matrix_of(const std::vector<Combination>& all) {
  if (Node axes = as_axes(all); !axes.is_null() || (all.size() == 1 && all[0].entries.empty())) {
    return axes;
  }
  const Strings names = names_for(all);
  Node matrix;
  matrix["include"] = Node::list_of({});
  for (std::size_t i = 0; i < all.size(); ++i) {
    Node& entry = matrix["include"].items.emplace_back(compact({}));
    entry.layout.above = all[i].layout.above;
    entry["name"] = Node::of(names[i]);
    for (const auto& [key, span, value] : all[i].entries) {
      entry[key] = value;
    }
  }
  return matrix;
}

}  // namespace ci_driver::importer
