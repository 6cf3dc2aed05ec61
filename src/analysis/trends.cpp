#include "ci_driver/analysis/trends.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include <fmt/core.h>

#include "ci_driver/base/parallel.hpp"

namespace ci_driver::analysis {
namespace {

/// A re-run of an old workflow run measures an old commit, so the run's id goes before the time.
std::vector<const AttemptSummary*> in_order_of_commits(const Summaries& attempts) {
  std::vector<const AttemptSummary*> ordered;
  for (const AttemptSummary& attempt : attempts) {
    if (attempt.is_evidence() && !attempt.readings.empty()) {
      ordered.push_back(&attempt);
    }
  }
  std::ranges::sort(ordered, {}, [](const AttemptSummary* attempt) {
    return std::tie(attempt->run, attempt->record);
  });
  return ordered;
}

/// An item's metric is called `NAME [ITEM]`.
bool is_of_item(const Reading& reading) {
  return reading.name.ends_with(']') && contains(reading.name, " [");
}

/// A re-run replaces its run's measurement, so that trying again and again makes no level.
void add_reading(const AttemptSummary& attempt, const Reading& reading, Trend& trend) {
  if (attempt.run != 0 && !trend.attempts.empty() && trend.attempts.back()->run == attempt.run) {
    trend.attempts.pop_back();
    trend.values.pop_back();
  }
  trend.better = reading.better;
  trend.attempts.push_back(&attempt);
  trend.values.push_back(reading.value);
}

}  // namespace

Level Trend::level() const {
  const Plateau& last = plateaus.all.back();
  return {.value = last.value,
          .noise = plateaus.noise,
          .count = last.end - last.begin,
          .since = attempts[last.begin]->commit,
          .driver = driver_at(last.end - 1)};
}

std::string Trend::driver_at(std::size_t position) const {
  const std::vector<results::Device>& devices = attempts[position]->devices;
  return devices.empty() ? "" : devices.front().driver;
}

std::vector<Trend> find_trends(const Summaries& attempts, const Strings& dealt) {
  using Setting =
      std::tuple<std::string, std::string_view, std::string_view, std::string_view, std::string>;
  using Name = std::tuple<std::string_view, std::string_view, std::string_view>;
  std::map<Setting, std::map<Name, std::size_t>> positions;
  std::vector<Trend> trends;
  for (const AttemptSummary* attempt : in_order_of_commits(attempts)) {
    const std::string hardware = describe_hardware(attempt->devices);
    const auto add = [&](const std::string& cell, const auto& is_wanted) {
      auto& by_name =
          positions[{cell, attempt->scope, attempt->schedule, attempt->params, hardware}];
      for (const Reading& reading : attempt->readings | std::views::filter(is_wanted)) {
        const auto [position, is_new] =
            by_name.try_emplace({reading.stage, reading.name, reading.unit}, trends.size());
        if (is_new) {
          trends.push_back({cell,
                            attempt->scope,
                            attempt->schedule,
                            attempt->params,
                            {reading.stage, reading.name, reading.unit, hardware}});
        }
        add_reading(*attempt, reading, trends[position->second]);
      }
    };
    if (has(dealt, attempt->cell)) {
      add(CellId::parse(attempt->cell).unsharded().text(), is_of_item);
      add(attempt->cell, std::not_fn(is_of_item));
    } else {
      add(attempt->cell, [](const Reading& /*any*/) { return true; });
    }
  }
  in_parallel(trends.size(), usable_cpus(),
              [&](std::size_t i) { trends[i].plateaus = find_plateaus(trends[i].values); });
  std::ranges::sort(trends, {}, [](const Trend& trend) {
    return std::tie(trend.cell, trend.id, trend.scope, trend.schedule, trend.params);
  });
  return trends;
}

Levels levels_for(const std::vector<Trend>& trends, const std::string& schedule,
                  const std::string& params) {
  const auto fitness = [&](const Trend* trend) {
    return std::tuple(trend->level().is_known(), trend->schedule == schedule,
                      trend->attempts.back()->started);
  };
  std::map<MetricId, const Trend*> fittest;
  for (const Trend& trend : trends) {
    if (trend.params == params) {
      const Trend*& chosen = fittest[trend.id];
      chosen = chosen && fitness(chosen) > fitness(&trend) ? chosen : &trend;
    }
  }
  Levels levels;
  for (const auto& [id, trend] : fittest) {
    levels[id] = trend->level();
  }
  return levels;
}

std::string describe_schedule(Tier tier, const std::string& name) {
  if (tier != Tier::nightly) {
    return "";
  }
  return name.empty() ? k_tiers(tier) : name;
}

std::string describe_params(const StringMap& params) {
  Strings settings;
  for (const auto& [name, value] : params) {
    settings.push_back(fmt::format("{}={}", name, value));
  }
  return join(settings, " ");
}

}  // namespace ci_driver::analysis
