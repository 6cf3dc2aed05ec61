#include "ci_driver/results/result.hpp"

#include <cmath>
#include <map>
#include <mutex>

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/results/metric_text.hpp"

namespace ci_driver::results {

namespace {

/// Whether `file` lies among the artifacts of a result.
bool is_a_stages_own(const fs::path& folder, const fs::path& file) {
  fs::path parent = folder;
  for (const fs::path& part : file) {
    if (part == k_artifacts_folder && fs::exists(parent / k_result_file)) {
      return true;
    }
    parent /= part;
  }
  return false;
}

bool is_beyond_share(const Metric& metric) {
  const double rise = metric.value - metric.level.value;
  const bool is_worse =
      metric.better == Better::unknown || (rise > 0) == (metric.better == Better::lower);
  return metric.max_regression && metric.level.is_known() && is_worse &&
         std::abs(rise) > std::abs(metric.level.value) * *metric.max_regression / 100;
}

}  // namespace

std::vector<Try> tries_of(const TestCase& test) {
  if (test.is_carried) {
    return {};
  }
  std::vector<Try> tries = test.earlier_tries;
  if (test.outcome != Outcome::flaky) {
    tries.push_back(
        {has_failed(test) ? Outcome::failed : test.outcome, test.seconds, test.message});
    return tries;
  }
  if (std::ranges::count(tries, Outcome::failed, &Try::outcome) == 0) {
    tries.push_back({Outcome::failed});
  }
  tries.push_back({Outcome::passed, test.seconds});
  return tries;
}

double StageResult::seconds_of_last_try() const {
  double left = seconds;
  for (const Try& earlier : earlier_tries) {
    left -= earlier.seconds;
  }
  return left;
}

void TestCounts::add(const std::vector<TestCase>& cases) {
  const std::array counters{&passed, &failed, &skipped, &flaky, &reused, &quarantined};
  for (const TestCase& test : cases) {
    ++*counters.at(static_cast<std::size_t>(test.outcome));
  }
}

TestCounts& TestCounts::operator+=(const TestCounts& other) {
  passed += other.passed;
  failed += other.failed;
  skipped += other.skipped;
  flaky += other.flaky;
  reused += other.reused;
  quarantined += other.quarantined;
  return *this;
}

std::string TestCounts::describe() const {
  const std::array counts{passed, failed, skipped, flaky, reused, quarantined};
  Strings parts;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts.at(i) > 0) {
      parts.push_back(fmt::format("{} {}", counts.at(i), k_outcomes.spellings.at(i)));
    }
  }
  return join(parts, ", ");
}

void Misses::add(bool is_miss) {
  ++would_reuse;
  missed += is_miss ? 1U : 0U;
}

void Misses::add(const std::vector<TestCase>& cases) {
  for (const TestCase& test : cases) {
    if (test.would_be_reused) {
      add(test.outcome == Outcome::failed);
    }
  }
}

Misses& Misses::operator+=(const Misses& other) {
  would_reuse += other.would_reuse;
  missed += other.missed;
  return *this;
}

bool Metric::has_regressed() const {
  return is_beyond_share(*this) && std::abs(value - level.value) > level.noise;
}

bool Metric::is_saved_by_noise() const {
  return is_beyond_share(*this) && !has_regressed();
}

bool Metric::is_within_limits() const {
  return value >= min.value_or(value) && value <= max.value_or(value) && !has_regressed();
}

std::string Metric::describe() const {
  std::string text = fmt::format("{} is {}{}", name, format_quantity(*this),
                                 is_carried ? " (carried forward)" : "");
  if (const bool is_over = max && value > *max; is_over || (min && value < *min)) {
    return fmt::format("{}, {} its limit of {}", text, is_over ? "over" : "under",
                       is_over ? *max : *min);
  }
  return max_regression ? fmt::format("{}, {}", text, format_against_level(*this)) : text;
}

std::string describe_hardware(const std::vector<Device>& devices) {
  if (devices.empty()) {
    return "";
  }
  const Device& first = devices.front();
  return fmt::format("{}{}{}", devices.size() > 1 ? fmt::format("{} × ", devices.size()) : "",
                     first.target, first.name.empty() ? "" : " (" + first.name + ")");
}

std::optional<fs::path> ResultFolder::file(const std::string& name) const {
  std::error_code error;
  const fs::path path = fs::canonical(folder / name, error);
  const bool is_inside =
      !error && path.native().starts_with((fs::canonical(folder, error) / "").native());
  return is_inside && fs::is_regular_file(path, error) ? std::optional(path) : std::nullopt;
}

std::vector<ResultFolder> load_results(const fs::path& folder, Strings& damaged) {
  constexpr std::size_t most_readers = 4;
  const auto age = [](const ResultFolder& stored) {
    return std::tie(stored.result.attempt, stored.result.started, stored.result.status,
                    stored.folder);
  };
  std::map<std::string, ResultFolder> newest;
  Strings files = find_files(folder, {Pattern::parse(fmt::format("**/{}", k_result_file))});
  std::erase_if(files, [&](const std::string& file) { return is_a_stages_own(folder, file); });
  std::mutex mutex;
  Strings unreadable(files.size());
  in_parallel(files.size(), std::min(usable_cpus(), most_readers), [&](std::size_t i) {
    const fs::path path = folder / files[i];
    try {
      ResultFolder stored{
          result_from_json(read_input(path, "the result", 512 * k_mebibyte), path.string()),
          path.parent_path()};
      const std::scoped_lock lock(mutex);
      const auto other = newest.find(stored.result.cell);
      if (other == newest.end() || age(other->second) < age(stored)) {
        newest[stored.result.cell] = std::move(stored);
      }
    } catch (const UserError& error) {
      unreadable[i] = error.what();
    }
  });
  std::ranges::copy_if(unreadable, std::back_inserter(damaged), std::not_fn(&std::string::empty));
  std::vector<ResultFolder> all;
  all.reserve(newest.size());
  for (auto& [cell, stored] : newest) {
    all.push_back(std::move(stored));
  }
  return all;
}

}  // namespace ci_driver::results
