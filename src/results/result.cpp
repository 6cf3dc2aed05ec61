#include "ci_driver/results/result.hpp"

#include <map>

#include "ci_driver/base/find_files.hpp"

namespace ci_driver::results {

void TestCounts::add(const std::vector<TestCase>& cases) {
  const std::array counters{&passed, &failed, &skipped, &flaky};
  for (const TestCase& test : cases) {
    ++*counters.at(static_cast<std::size_t>(test.outcome));
  }
}

std::string TestCounts::describe() const {
  const std::array counts{passed, failed, skipped, flaky};
  Strings parts;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts.at(i) > 0) {
      parts.push_back(fmt::format("{} {}", counts.at(i), k_outcomes.spellings.at(i)));
    }
  }
  return join(parts, ", ");
}

bool Metric::is_within_limits() const {
  return value >= min.value_or(value) && value <= max.value_or(value);
}

std::string Metric::describe() const {
  std::string text = fmt::format("{} is {:.10g}{}{}", name, value, unit.empty() ? "" : " ", unit);
  if (is_within_limits()) {
    return text;
  }
  const bool is_over = max && value > *max;
  return fmt::format("{}, {} its limit of {:.10g}", text, is_over ? "over" : "under",
                     is_over ? *max : *min);
}

std::vector<Stored> load_results(const fs::path& folder, Strings& damaged) {
  const auto age = [](const Result& result) {
    return std::tie(result.attempt, result.started, result.status);
  };
  std::map<std::string, Stored> newest;
  for (const std::string& file :
       find_files(folder, {Pattern::parse(fmt::format("**/{}", k_result_file))})) {
    const fs::path path = folder / file;
    try {
      Stored stored{
          result_from_json(read_input(path, "the result", 512 * k_mebibyte), path.string()),
          path.parent_path()};
      const auto other = newest.find(stored.result.cell);
      if (other == newest.end() || age(other->second.result) < age(stored.result)) {
        newest[stored.result.cell] = std::move(stored);
      }
    } catch (const Mistake& mistake) {
      damaged.emplace_back(mistake.what());
    }
  }
  std::vector<Stored> all;
  all.reserve(newest.size());
  for (auto& [cell, stored] : newest) {
    all.push_back(std::move(stored));
  }
  return all;
}

}  // namespace ci_driver::results
