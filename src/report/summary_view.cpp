#include <ranges>
#include <set>
#include <span>

#include <fmt/format.h>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/number.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/report/templates.hpp"
#include "ci_driver/report/views.hpp"
#include "ci_driver/results/metric_text.hpp"
#include "markdown.hpp"
#include "ordering.hpp"
#include "undeclared_view.hpp"

namespace ci_driver::report {
namespace {

/// More than this many failures in full is a wall that nobody reads.
constexpr std::size_t k_most_in_full = 10;
constexpr std::size_t k_longest_repeated_command = 200;
constexpr std::size_t k_most_in_lists = 50;

std::string icon_of(State state) {
  const std::array icons{"✅", "♻️", "·", "⚠️", "🟡", "❌", "🔧", "🚫", "❓", "❓", "❓"};
  return icons.at(static_cast<std::size_t>(state));
}

std::string short_commit(const std::string& commit) {
  return is_hex(commit, 40) ? commit.substr(0, 7) : "";
}

std::string commit_link(const std::string& commit, const Links& links) {
  if (short_commit(commit).empty()) {
    return "";
  }
  const std::string url = links.repository.empty() ? "" : links.repository + "/commit/" + commit;
  return link(code(short_commit(commit)), url);
}

std::string baseline_link(const std::string& commit, const std::string& run_url) {
  return link(short_commit(commit).empty() ? "the baseline" : code(short_commit(commit)), run_url);
}

/// Builds the values of templates/report/summary.md.
class Summary {
public:
  Summary(const Report& report, std::size_t most)
      : m_report(report), m_rows(report.verdict.rows), m_most(most) {}

  [[nodiscard]] Json values() const {
    const auto& [verdict, baseline, findings, coverage, links] = m_report;
    const std::string run = links.to_run(links.run);
    const Grid grid = grid_of(verdict);
    return {
        {"name", prose(verdict.name)},
        {"green", verdict.is_green()},
        {"totals", describe_totals(verdict)},
        {"tests", findings.tests.describe()},
        {"commit", commit_link(verdict.commit, links)},
        {"run_url", run},
        {"page_url", run.empty() ? "" : run + "#artifacts"},
        {"baseline", baseline ? baseline_link(baseline->commit, links.to_run(baseline->run)) : ""},
        {"problems",
         listing(verdict.problems.size(), std::min(m_most, k_most_in_full),
                 [&](std::size_t i) { return Json(prose(m_report.verdict.problems[i])); })},
        {"grid", grid_values(grid)},
        {"idle", code_list(grid.idle, std::clamp<std::size_t>(m_most, 1, 12))},
        {"failures", failures(findings.failures, k_most_in_full)},
        {"known", failures(findings.known, k_most_in_lists)},
        {"faults", failures(findings.faults, k_most_in_full)},
        {"flaky", failures(findings.flaky, k_most_in_lists)},
        {"quarantined", failures(findings.quarantined, k_most_in_lists)},
        {"sick_runners", sick_runners()},
        {"unfinished", cells_by_detail({State::cancelled, State::missing, State::stale,
                                        State::partial, State::failed})},
        {"untested", cells_by_detail({State::untested})},
        {"reused", reused()},
        {"savings", describe_savings(findings.cutoff)},
        {"cut_off", cut_off()},
        {"miss_rate", findings.cutoff.miss_rate.describe()},
        {"misses", misses()},
        {"unreproducible", unreproducible()},
        {"unmeasured_metrics", unmeasured_metrics()},
        {"never_run", never_run()},
        {"metrics", listing(findings.metrics.size(), std::min(m_most, k_most_in_lists),
                            [&](std::size_t i) { return metric(m_report.findings.metrics[i]); })},
        {"metrics_open",
         !findings.metrics.empty() && !findings.metrics.front().metric.is_within_limits()},
        {"spending", describe(findings.spending)}};
  }

private:
  [[nodiscard]] std::string log_link(std::size_t row, const std::string& text) const {
    return link(text, m_report.links.to_log(m_rows[row]));
  }

  [[nodiscard]] std::string entry_text(const GridEntry& entry) const {
    if (entry.state == State::skipped) {
      return "skipped";
    }
    Strings parts;
    if (entry.state == State::failed && entry.tests.failed > 0) {
      parts.push_back(fmt::format("{} failed", entry.tests.failed));
    } else if (entry.state != State::passed) {
      parts.push_back(is_cut_off(m_rows[entry.row]) ? "cut off" : k_states(entry.state));
    }
    if (entry.state != State::reused && entry.tests.reused > 0) {
      parts.push_back(fmt::format("{} run, {} reused", entry.tests.ran(), entry.tests.reused));
    }
    if (entry.seconds && entry.state != State::reused && entry.state != State::fault) {
      parts.push_back(format_duration(Duration(*entry.seconds)));
    }
    return icon_of(entry.state) + "&nbsp;" +
           log_link(entry.row, parts.empty() ? "passed" : join(parts, ", "));
  }

  [[nodiscard]] Json grid_values(Grid grid) const {
    constexpr std::size_t most_columns = 16;
    grid.platforms.resize(std::min(grid.platforms.size(), most_columns));
    // If not all lines fit, the red ones must.
    if (grid.lines.size() > m_most) {
      move_to_front(grid.lines, [](const Grid::Line& line) {
        return std::ranges::any_of(line.by_platform,
                                   [](const auto& entry) { return is_red(entry.second.state); });
      });
    }
    Json values = listing(grid.lines.size(), m_most, [&](std::size_t i) {
      Strings entries;
      for (const std::string& platform : grid.platforms) {
        const auto entry = grid.lines[i].by_platform.find(platform);
        entries.push_back(entry == grid.lines[i].by_platform.end() ? " "
                                                                   : entry_text(entry->second));
      }
      std::size_t shards = 0;
      for (const auto& [platform, entry] : grid.lines[i].by_platform) {
        shards = std::max(shards, entry.shards);
      }
      return Json{{"job", code(grid.lines[i].name, true)},
                  {"shards", shards > 1 ? Json(shards) : Json()},
                  {"entries", entries}};
    });
    for (const std::string& platform : grid.platforms) {
      values["platforms"].push_back(platform.empty() ? "workflow"
                                                     : prose(replace_all(platform, "|", "")));
    }
    return values;
  }

  [[nodiscard]] Json failures(const std::vector<Failure>& all, std::size_t most) const {
    std::set<const Row*> with_command;
    return listing(all.size(), std::min(m_most, most), [&](std::size_t i) {
      const Failure& failure = all[i];
      const Row& first = m_rows[failure.rows.front()];
      // A command names all of its cell's failed tests, so a long one stands only under the first.
      const std::string& reproduce = first.stored->result.reproduce;
      const bool shows_command =
          with_command.insert(&first).second || reproduce.size() <= k_longest_repeated_command;
      Strings cells;
      for (const std::size_t row :
           std::span(failure.rows).first(std::min<std::size_t>(failure.rows.size(), 6))) {
        cells.push_back(log_link(row, code(m_rows[row].cell.id)));
      }
      if (failure.rows.size() > cells.size()) {
        cells.push_back(fmt::format("and {} more", failure.rows.size() - cells.size()));
      }
      Strings notes;
      std::ranges::transform(failure.history | std::views::take(6), std::back_inserter(notes),
                             prose);
      const std::string unless_test =
          failure.name.empty() ? code(first.cell.job) : "Stage " + code(failure.name);
      return Json{{"title", failure.is_test ? code(failure.name) : unless_test},
                  {"where", prose(describe_place(m_report.verdict, failure))},
                  {"stands_out", !failure.passes_on.empty()},
                  {"allowed", failure.is_allowed},
                  {"history", join(notes, "; ")},
                  {"cells", join(cells, ", ")},
                  {"host", code(first.stored->result.host)},
                  {"message", code_block(failure.message, 12)},
                  {"reproduce", shows_command ? command(reproduce) : ""}};
    });
  }

  /// Lists the cells in these states that no listed failure explains, with one line for each
  /// reason.
  [[nodiscard]] Json cells_by_detail(const std::vector<State>& states) const {
    std::map<std::string, Strings> groups;
    for (const Row& row : m_rows) {
      if (has(states, row.state) && (row.state != State::failed || !row.stored)) {
        groups[row.detail].push_back(row.cell.id);
      }
    }
    return listing(groups.size(), std::min(m_most, k_most_in_lists), [&](std::size_t i) {
      const auto& [detail, cells] = *std::next(groups.begin(), static_cast<std::ptrdiff_t>(i));
      return Json{{"cells", code_list(cells, 6)}, {"why", prose(detail)}};
    });
  }

  [[nodiscard]] Json reused() const {
    std::map<std::uint64_t, Strings> by_run;
    for (const Row& row : m_rows) {
      if (row.state == State::reused && row.cell.cached_pass) {
        by_run[row.cell.cached_pass->run].push_back(row.cell.id);
      }
    }
    return listing(by_run.size(), std::min(m_most, k_most_in_lists), [&](std::size_t i) {
      const auto& [run, cells] = *std::next(by_run.begin(), static_cast<std::ptrdiff_t>(i));
      return Json{{"cells", code_list(cells, 6)},
                  {"run", run == 0 ? "an earlier run"
                                   : link(fmt::format("run {}", run), m_report.links.to_run(run))}};
    });
  }

  [[nodiscard]] std::string cut_off() const {
    Strings cells;
    for (const std::size_t row : m_report.findings.cutoff.cut_off) {
      cells.push_back(m_rows[row].cell.id);
    }
    return code_list(cells, std::clamp<std::size_t>(m_most, 1, 12));
  }

  [[nodiscard]] Json sick_runners() const {
    const std::vector<SickMachine>& all = m_report.findings.sick_machines;
    return listing(all.size(), std::min(m_most, k_most_in_full), [&](std::size_t i) {
      return Json{{"runner", code(all[i].runner)},
                  {"device", all[i].device.empty() ? "" : code(all[i].device)},
                  {"why", all[i].why}};
    });
  }

  [[nodiscard]] Json misses() const {
    const std::vector<Miss>& all = m_report.findings.cutoff.misses;
    return listing(all.size(), std::min(m_most, k_most_in_full), [&](std::size_t i) {
      return Json{{"cell", code(m_rows[all[i].row].cell.id)},
                  {"test", all[i].test.empty() ? "" : code(all[i].test)}};
    });
  }

  [[nodiscard]] Json unreproducible() const {
    const std::vector<std::size_t>& rows = m_report.findings.cutoff.unreproducible;
    return listing(rows.size(), std::min(m_most, k_most_in_full), [&](std::size_t i) {
      const Row& row = m_rows[rows[i]];
      const auto& [file, count] = *row.stored->result.unreproducible;
      return Json{{"cell", code(row.cell.id)},
                  {"file", code(file)},
                  {"others", count > 1 ? Json(count - 1) : Json()}};
    });
  }

  [[nodiscard]] Json unmeasured_metrics() const {
    const auto& all = m_report.findings.unmeasured_metrics;
    return listing(all.size(), std::min(m_most, k_most_in_lists), [&](std::size_t i) {
      return Json{{"cell", code(m_rows[all[i].first].cell.id)}, {"title", code(all[i].second)}};
    });
  }

  [[nodiscard]] Json never_run() const {
    const auto& tests = m_report.findings.never_run;
    return listing(tests.size(), std::min(m_most, k_most_in_lists), [&](std::size_t i) {
      return Json{{"title", code(tests[i].first)}, {"why", code(first_line(tests[i].second))}};
    });
  }

  [[nodiscard]] Json metric(const Measurement& entry) const {
    const results::Metric& metric = entry.metric;
    const bool is_plain = metric.unit.empty() || is_word(metric.unit, "%/");
    const std::string value =
        is_plain ? format_quantity(metric) : format_value(metric) + " " + code(metric.unit, true);
    return {
        {"cell", code(m_rows[entry.row].cell.id, true)},
        {"title", code(metric.name, true)},
        {"value", value},
        {"carried", metric.is_carried},
        {"within", metric.is_within_limits()},
        {"limit", format_limits(metric)},
        {"level",
         metric.max_regression ? replace_all(prose(format_against_level(metric)), "|", "") : ""},
        {"change", entry.change() ? format_change(*entry.change()) + "%" : ""}};
  }

  const Report& m_report;
  const std::vector<Row>& m_rows;
  std::size_t m_most;
};

std::string render_for(Audience audience, const Report& report, const Templates& templates,
                       std::size_t limit) {
  const ObservedFindings observed = without_lone_roots(report.findings.observed);
  const auto values = [&](std::size_t most) {
    Json all = Summary(report, most).values();
    all.update(observed_values(observed, audience, std::min(most, k_most_in_lists)));
    return all;
  };
  return fill_within(
      templates.summary, limit, values,
      fmt::format("## The gate is {}\n\n{}.\n", report.verdict.is_green() ? "green" : "red",
                  describe_totals(report.verdict)));
}

}  // namespace

std::string render_summary(const Report& report, const Templates& templates, std::size_t limit) {
  return render_for(Audience::step_summary, report, templates, limit);
}

std::string render_comment(const Report& report, const Templates& templates, std::size_t limit) {
  return render_for(Audience::comment, report, templates, limit);
}

}  // namespace ci_driver::report
