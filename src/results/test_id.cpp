#include "ci_driver/results/test_id.hpp"

#include <map>
#include <unordered_map>

namespace ci_driver::results {
namespace {

/// The tests of each name that more than one has.
std::vector<std::vector<TestCase*>> namesakes(std::vector<TestCase>& cases) {
  std::unordered_map<std::string_view, TestCase*> first;
  std::map<const TestCase*, std::vector<TestCase*>> groups;
  first.reserve(cases.size());
  for (TestCase& test : cases) {
    if (const auto [entry, is_new] = first.try_emplace(test.name, &test); !is_new) {
      groups.try_emplace(entry->second, 1, entry->second).first->second.push_back(&test);
    }
  }
  std::vector<std::vector<TestCase*>> all;
  all.reserve(groups.size());
  for (auto& [leader, group] : groups) {
    all.push_back(std::move(group));
  }
  return all;
}

void number_places(const std::vector<TestCase*>& group) {
  std::map<std::string, std::vector<TestCase*>> by_place;
  for (TestCase* test : group) {
    by_place[test->place].push_back(test);
  }
  for (const auto& [place, twins] : by_place) {
    for (std::size_t i = 0; twins.size() > 1 && i < twins.size(); ++i) {
      twins[i]->place =
          fmt::format("{}{}{} of {}", place, place.empty() ? "" : ", ", i + 1, twins.size());
    }
  }
}

}  // namespace

Strings stage_ids(const Strings& names) {
  std::map<std::string_view, std::size_t> seen;
  Strings ids;
  for (const std::string& name : names) {
    const std::size_t number = ++seen[name];
    ids.push_back(number == 1 ? name : fmt::format("{} ({})", name, number));
  }
  return ids;
}

Strings stage_ids(const std::vector<StageResult>& stages) {
  return stage_ids(names_of(stages));
}

void number_twins(std::vector<TestCase>& cases) {
  std::ranges::for_each(namesakes(cases), number_places);
}

void name_apart(std::vector<TestCase>& cases) {
  for (const std::vector<TestCase*>& group : namesakes(cases)) {
    number_places(group);
    for (TestCase* test : group) {
      if (!test->place.empty()) {
        test->plain_name = test->own_name();
        test->name += " (" + test->place + ")";
      }
    }
  }
}

}  // namespace ci_driver::results
