#include "ci_driver/analysis/steps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>

#include "ci_driver/base/statistics.hpp"
#include "ci_driver/core/expectations.hpp"

namespace ci_driver::analysis {
namespace {

using Series = std::vector<double>;

constexpr std::size_t k_shortest = k_measurements_for_a_level;
/// The median of this many values follows a step once `k_shortest` of them have taken it.
constexpr std::size_t k_filter_width = (2 * k_shortest) - 1;
constexpr double k_outlier_deviations = 3;
constexpr std::size_t k_pruning_interval = 8;
/// A measurement is beyond the noise at this many standard deviations. With more, a step of five
/// would often be missed; bench/trending.py measures both kinds of error.
constexpr double k_noise_deviations = 2.5;
constexpr std::size_t k_measurements_for_noise = 30;
/// An exact metric, such as a size, counts as having this much noise, as a share of its value.
constexpr double k_least_noise = 0.0005;
/// The lower quartile and the median of a normal variable's absolute value, in standard deviations.
constexpr double k_quartile_deviation = 0.3186;  // NOLINT(modernize-use-std-numbers): not 1/pi.
constexpr double k_median_deviation = 0.6745;

/// The root mean square of the `differences` that are at most `limit`.
double spread_within(const Series& differences, double limit) {
  double squares = 0;
  double count = 0;
  for (const double difference : differences) {
    if (difference <= limit) {
      squares += difference * difference;
      ++count;
    }
  }
  return count == 0 ? 0 : std::sqrt(squares / count);
}

/// A first guess at the spread of the `differences` between neighbouring `values`. Their lower
/// quartile holds even if every third value is an outlier, but in a short series it may be one
/// itself. The values' median absolute deviation is then the smaller.
double first_spread(const Series& values, const Series& differences) {
  const double middle = median(values);
  Series distances;
  std::ranges::transform(values, std::back_inserter(distances),
                         [&](double value) { return std::abs(value - middle); });
  const double quartile = differences.empty() ? 0 : differences[differences.size() / 4];
  return std::min(quartile / k_quartile_deviation,
                  std::numbers::sqrt2 * median(std::move(distances)) / k_median_deviation);
}

/// Starts from `guess`, and widens for as long as that takes in more of the `differences`.
double robust_spread(const Series& differences, double guess) {
  constexpr double reach = 4;
  // A coarse clock makes most differences zero, and those below 3% are noise all the same.
  constexpr double least_limit = 0.03;
  double limit = std::max(reach * guess, least_limit);
  double spread = spread_within(differences, limit);
  while (reach * spread > limit) {
    limit = reach * spread;
    spread = spread_within(differences, limit);
  }
  return spread;
}

/// The values that are not outliers.
struct Filtered {
  Series values = {};
  std::vector<std::size_t> positions = {};
  std::size_t excursions = 0;  ///< Runs of outliers.
  double deviation = 0;
};

/// The median of the window around each value, without that window's outliers. It is NaN if no
/// level has most of the window, as on a ramp between two.
Series running_medians(const Series& values, double limit) {
  // Of an even number, which only a very short series has, the newest is left out.
  const std::size_t width = std::min(k_filter_width, values.size() - 1 + (values.size() % 2));
  const std::size_t last = values.size() > k_filter_width ? values.size() - width : 0;
  Series medians;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto window =
        std::span(values).subspan(std::min(i - std::min(i, width / 2), last), width);
    const double middle = median({window.begin(), window.end()});
    // Beside a step, `middle` is the most extreme value of its side.
    Series near;
    std::ranges::copy_if(window, std::back_inserter(near),
                         [&](double value) { return std::abs(value - middle) <= limit; });
    const double centre = median(std::move(near));
    const auto support = std::ranges::count_if(
        window, [&](double value) { return std::abs(value - centre) <= 2 * limit; });
    medians.push_back(2 * support > std::ssize(window) ? centre
                                                       : std::numeric_limits<double>::quiet_NaN());
  }
  return medians;
}

/// A value beside a step may also match the median of a window that lies wholly on its side.
Filtered hampel_filter(const Series& values, double deviation) {
  constexpr std::size_t reach = k_filter_width / 2;
  const double limit = k_outlier_deviations * deviation;
  const Series medians = running_medians(values, limit);
  Filtered filtered{.deviation = deviation};
  bool was_kept = true;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto is_near = [&](std::size_t at) { return std::abs(values[i] - medians[at]) <= limit; };
    const bool is_kept = is_near(i) || is_near(i - std::min(i, reach)) ||
                         is_near(std::min(i + reach, values.size() - 1));
    if (is_kept) {
      filtered.values.push_back(values[i]);
      filtered.positions.push_back(i);
    }
    filtered.excursions += was_kept && !is_kept ? 1U : 0U;
    was_kept = is_kept;
  }
  return filtered;
}

/// The standard deviation comes from differences between neighbours, which a step hardly changes.
Filtered without_outliers(const Series& values) {
  Series differences;
  for (std::size_t i = 1; i < values.size(); ++i) {
    differences.push_back(std::abs(values[i] - values[i - 1]));
  }
  std::ranges::sort(differences);
  const double spread = robust_spread(differences, first_spread(values, differences));
  Filtered filtered = hampel_filter(values, std::max(spread / std::numbers::sqrt2, k_least_noise));
  // What happens this often is the metric's noise, as when it has two modes.
  const auto has_too_many_outliers = [&] {
    constexpr std::size_t few_excursions = 7;
    const std::size_t outliers = values.size() - filtered.values.size();
    return 2 * outliers > values.size() ||
           (filtered.excursions > few_excursions && 4 * outliers >= values.size());
  };
  while (has_too_many_outliers()) {
    filtered = hampel_filter(values, 2 * filtered.deviation);
  }
  return filtered;
}

/// The first position of each segment, for the least sum of squared residuals and penalties.
std::vector<std::size_t> pelt(const Series& values, double deviation) {
  const std::size_t count = values.size();
  const double penalty = 4 * std::log(static_cast<double>(std::max<std::size_t>(count, 20)));
  Series sums(count + 1);
  for (std::size_t i = 0; i < count; ++i) {
    sums[i + 1] = sums[i] + ((values[i] - values.front()) / deviation);
  }
  // The sum of the squared values is the same for every partition, and so is left out.
  Series best(count + 1);
  const auto cost_from = [&](std::size_t start, std::size_t end) {
    const double sum = sums[end] - sums[start];
    return best[start] - (sum * sum / static_cast<double>(end - start));
  };
  std::vector<std::size_t> last_start(count + 1);
  std::vector<std::size_t> candidates{0};
  for (std::size_t end = 1; end <= count; ++end) {
    best[end] = std::numeric_limits<double>::infinity();
    for (const std::size_t start : candidates) {
      if (const double cost = cost_from(start, end) + penalty; cost < best[end]) {
        best[end] = cost;
        last_start[end] = start;
      }
    }
    // A candidate that is behind here stays behind. Pruning now and then is enough, and quicker.
    if (end % k_pruning_interval == 0) {
      std::erase_if(candidates,
                    [&](std::size_t start) { return cost_from(start, end) > best[end]; });
    }
    candidates.push_back(end);
  }
  std::vector<std::size_t> starts{last_start[count]};
  while (starts.back() > 0) {
    starts.push_back(last_start[starts.back()]);
  }
  std::ranges::reverse(starts);
  return starts;
}

/// Like `pelt`, but takes the segments that are too short to be lasting out of `filtered`.
std::vector<std::size_t> lasting_starts(Filtered& filtered) {
  while (true) {
    std::vector<std::size_t> starts = pelt(filtered.values, filtered.deviation);
    Filtered lasting{.deviation = filtered.deviation};
    for (std::size_t i = 0; i < starts.size(); ++i) {
      const std::size_t end = i + 1 < starts.size() ? starts[i + 1] : filtered.values.size();
      for (std::size_t at = starts[i]; at < end && end - starts[i] >= k_shortest; ++at) {
        lasting.values.push_back(filtered.values[at]);
        lasting.positions.push_back(filtered.positions[at]);
      }
    }
    if (lasting.values.size() == filtered.values.size()) {
      return starts;
    }
    if (lasting.values.empty()) {
      return {0};
    }
    filtered = std::move(lasting);
  }
}

/// Where `values` leave the last `level` for a lasting time, although the filter `kept` none of
/// them. That happens if they have become noisier, or keep moving.
std::optional<std::size_t> find_departure(std::span<const double> values,
                                          const std::vector<std::size_t>& kept, double level) {
  if (kept.size() < k_shortest) {
    return std::nullopt;
  }
  std::size_t run = 0;
  // They have not returned if fewer than `k_shortest` were kept since.
  for (std::size_t i = kept[kept.size() - k_shortest] + 1; i < values.size(); ++i) {
    const bool is_on_same_side = (values[i] > level) == (values[i - 1] > level);
    run = std::ranges::binary_search(kept, i) ? 0 : 1 + (is_on_same_side ? run : 0);
    if (run == k_shortest) {
      return i + 1 - run;
    }
  }
  return std::nullopt;
}

/// Sums up the squared distances of the latest measurements from their plateaus.
struct Scatter {
  double squares = 0;
  double freedom = 0;

  void add(std::span<const double> values, double centre, double unit) {
    for (const double value : values) {
      squares += std::pow((value - centre) / unit, 2);
    }
    freedom += std::max(static_cast<double>(values.size()) - 1, 0.0);
  }
  [[nodiscard]] double deviation() const { return freedom == 0 ? 0 : std::sqrt(squares / freedom); }
};

}  // namespace

Plateaus find_plateaus(std::span<const double> values) {
  const bool is_relative = std::ranges::min(values) > 0;
  Series scaled(values.begin(), values.end());
  const double largest = std::max(-std::ranges::min(values), std::ranges::max(values));
  for (double& value : scaled) {
    value = is_relative ? std::log(value) : value / (largest == 0 ? 1 : largest);
  }
  Filtered filtered = without_outliers(scaled);
  const std::vector<std::size_t> starts = lasting_starts(filtered);

  Series kept;
  std::ranges::transform(filtered.positions, std::back_inserter(kept),
                         [&](std::size_t i) { return values[i]; });
  const std::size_t first_recent = kept.size() - std::min(kept.size(), k_measurements_for_noise);

  Plateaus plateaus;
  Scatter scatter;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const bool is_last = i + 1 == starts.size();
    const std::size_t end = is_last ? kept.size() : starts[i + 1];
    const auto own = std::span(kept).subspan(starts[i], end - starts[i]);
    const double centre = median({own.begin(), own.end()});
    plateaus.all.push_back({i == 0 ? 0 : filtered.positions[starts[i]],
                            is_last ? values.size() : filtered.positions[end], centre});
    scatter.add(own.last(std::min(own.size(), end - std::min(end, first_recent))), centre,
                is_relative ? centre : 1);
  }
  // A new measurement is compared with a median, which has an error of its own.
  const Plateau& last = plateaus.all.back();
  const double widening =
      std::sqrt(1 + (std::numbers::pi / 2 / static_cast<double>(last.end - last.begin)));
  plateaus.noise =
      k_noise_deviations * widening * (is_relative ? last.value : 1) * scatter.deviation();

  if (const auto start = find_departure(values, filtered.positions, last.value)) {
    const Plateaus later = find_plateaus(values.subspan(*start));
    plateaus.all.back().end = *start;
    for (const Plateau& plateau : later.all) {
      plateaus.all.push_back({*start + plateau.begin, *start + plateau.end, plateau.value});
    }
    plateaus.noise = later.noise;
  }
  return plateaus;
}

}  // namespace ci_driver::analysis
