#include "ci_driver/analysis/steps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "ci_driver/base/statistics.hpp"
#include "ci_driver/core/expectations.hpp"

namespace ci_driver::analysis {
namespace {

using Series = std::vector<double>;

constexpr std::size_t k_shortest = k_measurements_for_a_level;
/// The median of this many values follows a step once `k_shortest` of them have taken it.
constexpr std::size_t k_filter_width = (2 * k_shortest) - 1;
constexpr double k_outlier_deviations = 3;
/// A measurement is beyond the noise at this many standard deviations. With more, a step of five
/// would often be missed; bench/trending.py measures both kinds of error.
constexpr double k_noise_deviations = 2.5;
constexpr std::size_t k_measurements_for_noise = 30;
/// An exact metric, such as a size, counts as having this much noise, as a share of its value.
constexpr double k_least_noise = 0.0005;
/// The median of a normal variable's absolute value, in standard deviations.
constexpr double k_median_deviation = 0.6745;

/// The standard deviation, from differences between neighbours, which a step hardly changes. Those
/// beyond `limit` are left out.
double deviation_within(const Series& differences, double limit) {
  double squares = 0;
  double count = 0;
  for (const double difference : differences) {
    if (difference <= limit) {
      squares += difference * difference;
      ++count;
    }
  }
  return count == 0 ? 0 : std::sqrt(squares / (2 * count));
}

struct Filtered {
  Series values;
  std::vector<bool> is_outlier;
  std::size_t excursions = 0;
  double deviation;
};

Filtered hampel_filter(const Series& values, double deviation) {
  Filtered filtered{values, std::vector<bool>(values.size()), 0, deviation};
  const std::size_t width = std::min(k_filter_width, values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t first = std::min(i - std::min(i, width / 2), values.size() - width);
    // Of an even number, which only a very short series has, the newest is left out.
    const auto window = std::span(values).subspan(first, width - 1 + (width % 2));
    const double usual = median({window.begin(), window.end()});
    if (std::abs(values[i] - usual) > k_outlier_deviations * deviation) {
      filtered.values[i] = usual;
      filtered.is_outlier[i] = true;
      filtered.excursions += i == 0 || !filtered.is_outlier[i - 1] ? 1U : 0U;
    }
  }
  return filtered;
}

Filtered without_outliers(const Series& values, double least_deviation) {
  Series differences;
  for (std::size_t i = 1; i < values.size(); ++i) {
    differences.push_back(std::abs(values[i] - values[i - 1]));
  }
  const auto filter = [&](double limit) {
    return hampel_filter(values, std::max(deviation_within(differences, limit), least_deviation));
  };
  Filtered filtered = filter(k_outlier_deviations * median(differences) / k_median_deviation);
  // What happens this often is the metric's noise, as when it has two modes.
  const bool are_common = filtered.excursions > std::max<std::size_t>(2, values.size() / 10);
  return are_common ? filter(std::numeric_limits<double>::infinity()) : filtered;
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
  for (std::size_t end = k_shortest; end <= count; ++end) {
    if (const std::size_t start = end - k_shortest; start >= k_shortest) {
      // A candidate that is behind here stays behind. Pruning now and then is enough, and quicker.
      if (start % k_shortest == 0) {
        std::erase_if(candidates, [&](std::size_t candidate) {
          return cost_from(candidate, start) > best[start];
        });
      }
      candidates.push_back(start);
    }
    best[end] = std::numeric_limits<double>::infinity();
    for (const std::size_t start : candidates) {
      if (const double cost = cost_from(start, end) + penalty; cost < best[end]) {
        best[end] = cost;
        last_start[end] = start;
      }
    }
  }
  std::vector<std::size_t> starts{last_start[count]};
  while (starts.back() > 0) {
    starts.push_back(last_start[starts.back()]);
  }
  std::ranges::reverse(starts);
  return starts;
}

/// The standard deviation of the latest values around their plateaus, as a share of those if the
/// noise `is_relative`.
double latest_deviation(std::span<const double> values, const std::vector<Plateau>& plateaus,
                        const std::vector<bool>& is_outlier, bool is_relative) {
  const std::size_t first = values.size() - std::min(values.size(), k_measurements_for_noise);
  double squares = 0;
  double freedom = 0;
  for (const Plateau& plateau : plateaus) {
    double count = 0;
    for (std::size_t i = std::max(first, plateau.begin); i < plateau.end; ++i) {
      if (!is_outlier[i]) {
        squares += std::pow((values[i] - plateau.value) / (is_relative ? plateau.value : 1), 2);
        ++count;
      }
    }
    freedom += std::max(count - 1, 0.0);
  }
  return freedom == 0 ? 0 : std::sqrt(squares / freedom);
}

}  // namespace

Plateaus find_plateaus(std::span<const double> values) {
  const bool is_relative = std::ranges::min(values) > 0;
  Series scaled(values.begin(), values.end());
  const double largest = std::max(-std::ranges::min(values), std::ranges::max(values));
  for (double& value : scaled) {
    value = is_relative ? std::log(value) : value / (largest == 0 ? 1 : largest);
  }
  const Filtered filtered = without_outliers(scaled, k_least_noise);
  const std::vector<std::size_t> starts = pelt(filtered.values, filtered.deviation);

  Plateaus plateaus;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const std::size_t end = i + 1 < starts.size() ? starts[i + 1] : values.size();
    Series kept;
    for (std::size_t at = starts[i]; at < end; ++at) {
      if (!filtered.is_outlier[at]) {
        kept.push_back(values[at]);
      }
    }
    if (kept.empty()) {
      const auto all = values.subspan(starts[i], end - starts[i]);
      kept.assign(all.begin(), all.end());
    }
    plateaus.all.push_back({starts[i], end, median(std::move(kept))});
  }
  // A new measurement is compared with a median, which has an error of its own.
  const Plateau& last = plateaus.all.back();
  const double widening =
      std::sqrt(1 + (std::numbers::pi / 2 / static_cast<double>(last.end - last.begin)));
  plateaus.noise = k_noise_deviations * widening * (is_relative ? last.value : 1) *
                   latest_deviation(values, plateaus.all, filtered.is_outlier, is_relative);
  return plateaus;
}

}  // namespace ci_driver::analysis
