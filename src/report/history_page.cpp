#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "ci_driver/base/templates.hpp"
#include "ci_driver/base/unicode.hpp"
#include "history_json.hpp"

namespace ci_driver::report {
namespace {

// These keep the page below 5 MB, however long the history is.
constexpr std::size_t k_tests_on_page = 200;
constexpr std::size_t k_machines_on_page = 200;
constexpr std::size_t k_trends_on_page = 600;
constexpr std::size_t k_steps_on_page = 8;
constexpr std::size_t k_points_on_page = 60'000;
constexpr std::size_t k_points_in_a_plot = 400;
constexpr std::size_t k_longest_text_on_page = 400;

/// The positions of at most about `most` measurements: the least and the greatest of each stretch,
/// so that no spike is lost, and the last.
std::vector<std::size_t> points_to_plot(const std::vector<double>& values, std::size_t most) {
  const std::size_t stretch = values.size() <= most ? 1 : (2 * values.size() / most) + 1;
  std::set<std::size_t> positions{values.size() - 1};
  for (std::size_t first = 0; first < values.size(); first += stretch) {
    const auto part = std::span(values).subspan(first, std::min(stretch, values.size() - first));
    const auto [least, greatest] = std::ranges::minmax_element(part);
    positions.insert({first + static_cast<std::size_t>(least - part.begin()),
                      first + static_cast<std::size_t>(greatest - part.begin())});
  }
  return {positions.begin(), positions.end()};
}

Json plot_of(const analysis::Trend& trend, std::size_t most_points) {
  Json plot = trend_to_json(trend);
  plot["step_count"] = plot["steps"].size();
  Json& steps = plot["steps"];
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i]["at"] = trend.plateaus.all[i + 1].begin;
  }
  steps.erase(steps.begin(),
              steps.end() - static_cast<std::ptrdiff_t>(std::min(steps.size(), k_steps_on_page)));
  for (const std::size_t i : points_to_plot(trend.values, most_points)) {
    const analysis::AttemptSummary& attempt = *trend.attempts[i];
    plot["points"].push_back(fmt::format("{} {:.0f} {:.5g} {:.7}", i, attempt.started / 60,
                                         trend.values[i], attempt.commit));
  }
  return plot;
}

/// Those that stepped most recently come first.
Json plots_of(const std::vector<analysis::Trend>& trends) {
  std::vector<const analysis::Trend*> order;
  std::ranges::transform(trends, std::back_inserter(order),
                         [](const auto& trend) { return &trend; });
  std::ranges::sort(order, {}, [](const analysis::Trend* trend) {
    const std::size_t first = trend->plateaus.all.back().begin;
    return std::pair(first == 0 ? 0 : -trend->attempts[first]->started, trend);
  });
  order.resize(std::min(order.size(), k_trends_on_page));
  Json plots = Json::array();
  for (const analysis::Trend* trend : order) {
    plots.push_back(plot_of(*trend, std::min(k_points_in_a_plot, k_points_on_page / order.size())));
  }
  return plots;
}

Json tests_of(const TestReport& report) {
  const std::vector<analysis::TestHealth>& tests = report.tests;
  Json json{{"counts", Json::object()},
            {"troubled", Json::array()},
            {"slowest", Json::array()},
            {"stale", stale_to_json(report)}};
  for (const auto state :
       {analysis::TestState::broken, analysis::TestState::flaky, analysis::TestState::passing}) {
    json["counts"][analysis::k_test_states(state)] =
        std::ranges::count(tests, state, &analysis::TestHealth::state);
  }
  std::vector<std::size_t> slowest(tests.size());
  std::iota(slowest.begin(), slowest.end(), 0);
  std::ranges::sort(slowest, {}, [&](std::size_t i) { return std::pair(-tests[i].seconds, i); });
  for (std::size_t i = 0; i < std::min(tests.size(), k_tests_on_page); ++i) {
    json["slowest"].push_back(test_to_json(report, slowest[i]));
    if (tests[i].state != analysis::TestState::passing) {
      json["troubled"].push_back(test_to_json(report, i));
    }
  }
  return json;
}

Json weeks_of(const std::vector<analysis::Week>& weeks) {
  Json list = Json::array();
  for (const auto& [start, attempts, spent, saved, spareable, rate] : weeks) {
    list.push_back({{"start", start},
                    {"attempts", attempts},
                    {"spent", spent},
                    {"saved", saved},
                    {"spareable", spareable},
                    {"tests", {rate.tests.missed, rate.tests.would_reuse}},
                    {"cells", {rate.cells.missed, rate.cells.would_reuse}}});
  }
  return list;
}

/// Half an entry of `quarantine` would be of no use, so a long one is left out.
void shorten_texts(Json& data) {
  for (std::vector<Json*> open{&data}; !open.empty();) {
    Json& json = *open.back();
    open.pop_back();
    if (json.is_string()) {
      const auto& text = json.get_ref<const std::string&>();
      if (text.size() > k_longest_text_on_page) {
        json =
            text.starts_with("{tests: ") ? Json() : Json(abbreviate(text, k_longest_text_on_page));
      }
    } else if (json.is_structured()) {
      std::ranges::transform(json, std::back_inserter(open), [](Json& member) { return &member; });
    }
  }
}

}  // namespace

std::string render_history_page(const HistoryReport& report) {
  Json data{{"name", report.name},
            {"repository", report.repository},
            {"branch", report.tests.default_branch},
            {"time", std::floor(report.time)},
            {"weeks", weeks_of(report.weeks)},
            {"tests", tests_of(report.tests)},
            {"metrics", plots_of(report.trends)},
            {"metric_count", report.trends.size()},
            {"runners", machines_to_json(report.machines.runners, k_machines_on_page)},
            {"devices", machines_to_json(report.machines.devices, k_machines_on_page)}};
  shorten_texts(data);
  // Inside a script, only `<` can end it.
  return replace_all(embedded_template("report/history.html"), "{{data}}",
                     replace_all(compact(data), "<", "\\u003c"));
}

}  // namespace ci_driver::report
