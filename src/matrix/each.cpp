#include "ci_driver/matrix/each.hpp"

#include <utility>

#include "ci_driver/base/error.hpp"

namespace ci_driver::matrix {

bool EachList::looks_like_pattern(std::string_view entry) {
  return (has_wildcard(entry) || entry.starts_with('!')) && !entry.starts_with('-') &&
         !has(entry, '"');
}

std::string EachList::name_of_file(const std::filesystem::path& file,
                                   const std::filesystem::path& folder) {
  const std::string name = file.lexically_relative(folder);
  return name.starts_with('-') ? "./" + name : name;  // It must be no option.
}

Patterns EachList::patterns() const {
  Patterns found;
  for (const std::string& entry : entries) {
    try {
      if (is_pattern(entry)) {
        found.push_back(Pattern::parse(entry));
      }
    } catch (const SyntaxError& error) {
      throw UserError("bad pattern '{}' in 'each': {}", entry, error.what());
    }
  }
  return found;
}

std::vector<Item> combine(const std::vector<EachList>& lists) {
  constexpr std::size_t most = 100'000;
  std::vector<Item> items(1);
  for (const auto& [name, entries, given] : lists) {
    if (items.size() * entries.size() > most) {
      throw UserError("'each' makes more items than the limit of {}", most);
    }
    for (const Item& start : std::exchange(items, {})) {
      for (const std::string& entry : entries) {
        expr::Context members{start.value.object() ? *start.value.object() : expr::Object()};
        items.push_back({start.label + (start.label.empty() ? "" : ", ") + entry,
                         name.empty() ? expr::Value(entry) : members.set(name, entry).names});
      }
    }
  }
  return items;
}

}  // namespace ci_driver::matrix
