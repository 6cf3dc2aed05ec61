#include "ci_driver/report/findings.hpp"

#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/plan/views.hpp"
#include "ci_driver/results/savings.hpp"
#include "ci_driver/results/test_id.hpp"
#include "ordering.hpp"

namespace ci_driver::report {
namespace {

using results::Outcome;
using results::StageResult;
using results::Status;
using results::TestCase;
using results::TestId;

/// Identifies a failure. For a test it is the TestId. For a stage it is a TestId without a name,
/// and the reason: a stage that fails for another reason is another failure.
using FailureKey = std::pair<TestId, std::string>;

FailureKey key_in(const CellId& cell, const Failure& failure) {
  return {{cell, failure.stage_id, failure.is_test ? failure.name : ""},
          failure.is_test ? "" : failure.message};
}

/// Failures in the order of their first sighting, each once.
class Groups {
public:
  void add(const FailureKey& key, Failure failure) {
    const auto [position, is_new] = m_positions.try_emplace(key, m_all.size());
    if (is_new) {
      m_all.push_back(std::move(failure));
      return;
    }
    Failure& first = m_all[position->second];
    if (first.rows.back() != failure.rows.front()) {
      first.rows.push_back(failure.rows.front());
    }
    first.is_allowed &= failure.is_allowed;
  }

  std::vector<Failure> take() { return std::move(m_all); }

private:
  std::map<FailureKey, std::size_t> m_positions;
  std::vector<Failure> m_all;
};

std::string describe_stage(const StageResult& stage) {
  return fmt::format(
      "stage '{}' {}{}: {}", stage.name,
      stage.status == Status::failed ? "failed" : "ended as " + results::k_statuses(stage.status),
      stage.allow_failure ? ", which is allowed" : "", stage.reason);
}

/// Visits the stage's failed tests, or the stage itself if no test explains its failure.
void for_each_failure(const StageResult& stage, const std::function<void(Failure)>& visit) {
  bool has_tests = false;
  for (const TestCase& test : stage.cases) {
    if (stage.status == Status::failed && test.outcome == Outcome::failed) {
      visit({test.name,
             true,
             test.message,
             describe_stage(stage),
             test.log.empty() ? stage.log : test.log,
             {},
             stage.allow_failure});
      has_tests = true;
    }
  }
  if (stage.status > Status::passed && !has_tests) {
    visit({stage.name,
           false,
           stage.first_error.empty() ? stage.reason : stage.first_error,
           describe_stage(stage),
           stage.log,
           {},
           stage.allow_failure,
           {},
           !stage.first_error.empty()});
  }
}

void for_each_failure(const results::Result& result, const std::function<void(Failure)>& visit) {
  bool is_explained = false;
  for (const auto* stages : {&result.supplies, &result.stages}) {
    const Strings ids = results::stage_ids(*stages);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const StageResult& stage = (*stages)[i];
      for_each_failure(stage, [&](Failure failure) {
        failure.stage_id = ids[i];
        visit(std::move(failure));
      });
      is_explained |= stage.status >= result.status && !stage.allow_failure;
    }
  }
  if (result.status > Status::passed && !is_explained) {
    visit({"", false, result.reason, result.reason, "", {}, false});
  }
}

class Examiner {
public:
  Examiner(const Verdict& verdict, const results::Baseline* baseline) : m_rows(verdict.rows) {
    if (!baseline) {
      return;
    }
    for (const results::ResultFolder& stored : baseline->results) {
      m_before[stored.result.cell] = &stored.result;
      for_each_failure(stored.result, [&](const Failure& failure) {
        m_known.insert(key_in(stored.result.cell_id().unsharded(), failure));
      });
    }
  }

  Findings examine() && {
    for (std::size_t row = 0; row < m_rows.size(); ++row) {
      add_spending(m_rows[row]);
      if (m_rows[row].stored) {
        add_failures(row);
        add_tests(row);
        add_metrics(row);
        add_unmeasured_metrics(row);
      }
    }
    Findings findings{m_new.take(), m_old.take(),         m_faults.take(), m_flaky.take(),
                      {},           std::move(m_metrics), m_counts,        m_spending};
    findings.unmeasured_metrics = std::move(m_unmeasured);
    findings.quarantined = m_quarantined.take();
    for (auto* failures : {&findings.failures, &findings.known}) {
      add_passes(*failures);
      move_to_front(*failures, [](const Failure& failure) { return !failure.is_allowed; });
    }
    for (const auto& [name, test] : m_tests) {
      if (test.skipped && !test.has_run) {
        findings.never_run.emplace_back(name, test.skipped->message);
      }
    }
    std::ranges::sort(findings.never_run);
    std::ranges::sort(findings.metrics, {}, [](const Measurement& entry) {
      return std::tuple(entry.metric.is_within_limits(), -std::abs(entry.change().value_or(0)),
                        entry.row, std::string_view(entry.metric.name));
    });
    return findings;
  }

private:
  /// What became of the tests of one name. A test that one job skips has run if any other job or
  /// stage ran it.
  struct Test {
    const TestCase* skipped = nullptr;
    bool has_run = false;
  };

  void add_failures(std::size_t position) {
    const Row& row = m_rows[position];
    const results::Result& result = row.stored->result;
    for_each_failure(result, [&](Failure failure) {
      failure.rows = {position};
      failure.is_allowed |= row.state == State::tolerated;
      // One compiler error breaks many jobs, while "exit code 1" in two jobs is two failures.
      const bool is_general =
          !failure.is_test && (failure.name.empty() || failure.is_compiler_error);
      const FailureKey key =
          is_general ? FailureKey({}, failure.message) : key_in({row.cell.job, ""}, failure);
      if (result.status == Status::fault && !failure.is_test) {
        m_faults.add(key, std::move(failure));
      } else if (result.status != Status::cancelled || failure.is_test) {
        const bool is_known = m_known.contains(key_in(row.cell.cell_id().unsharded(), failure));
        (is_known ? m_old : m_new).add(key, std::move(failure));
      }
    });
  }

  void add_tests(std::size_t position) {
    const Row& row = m_rows[position];
    const std::vector<StageResult>& stages = row.stored->result.stages;
    const Strings ids = results::stage_ids(stages);
    for (std::size_t i = 0; i < stages.size(); ++i) {
      m_counts.add(stages[i].cases);
      for (const TestCase& test : stages[i].cases) {
        Test& seen = m_tests[test.name];
        if (test.outcome != Outcome::skipped || test.skip == results::Skip::expected_failure) {
          seen.has_run = true;
        } else if (test.skip == results::Skip::on_purpose) {
          seen.skipped = &test;
        }
        if (test.outcome == Outcome::flaky || test.outcome == Outcome::quarantined) {
          Failure flake{test.name, true, test.message, "", stages[i].log, {position}};
          flake.stage_id = ids[i];
          (test.outcome == Outcome::flaky ? m_flaky : m_quarantined)
              .add(key_in({row.cell.job, ""}, flake), flake);
        }
      }
    }
  }

  /// Notes the platforms on which the same stage of the same job passed each failed test.
  void add_passes(std::vector<Failure>& failures) const {
    std::unordered_map<std::string_view, std::vector<Failure*>> by_name;
    for (Failure& failure : failures) {
      if (failure.is_test) {
        by_name[failure.name].push_back(&failure);
      }
    }
    for (const Row& row : m_rows) {
      if (!row.stored || by_name.empty()) {
        continue;
      }
      const std::vector<StageResult>& stages = row.stored->result.stages;
      const Strings ids = results::stage_ids(stages);
      for (std::size_t i = 0; i < stages.size(); ++i) {
        for (const TestCase& test : stages[i].cases) {
          const auto failed = by_name.find(test.name);
          if (test.outcome == Outcome::passed && failed != by_name.end()) {
            add_pass(failed->second, row.cell, ids[i]);
          }
        }
      }
    }
  }

  void add_pass(const std::vector<Failure*>& namesakes, const plan::PlannedCell& cell,
                const std::string& stage_id) const {
    const auto is_there = [&](std::size_t row) {
      return m_rows[row].cell.platform == cell.platform;
    };
    for (Failure* failure : namesakes) {
      if (failure->stage_id == stage_id && m_rows[failure->rows.front()].cell.job == cell.job &&
          std::ranges::none_of(failure->rows, is_there)) {
        add_unique(failure->passes_on, cell.platform);
      }
    }
  }

  void add_metrics(std::size_t position) {
    std::map<std::string, double> before;
    if (const auto found = m_before.find(m_rows[position].cell.id); found != m_before.end()) {
      std::ranges::for_each(metrics_of(*found->second), [&](const results::Metric& metric) {
        before[metric.name] = metric.value;
      });
    }
    for (const results::Metric& metric : metrics_of(m_rows[position].stored->result)) {
      m_metrics.push_back(
          {position, metric,
           before.contains(metric.name) ? std::optional(before[metric.name]) : std::nullopt});
    }
  }

  void add_unmeasured_metrics(std::size_t position) {
    const std::vector<StageResult>& stages = m_rows[position].stored->result.stages;
    const Strings ids = results::stage_ids(stages);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      for (const std::string& name : stages[i].not_measured) {
        if (name != results::k_coverage_measure) {
          m_unmeasured.emplace_back(position, ids[i] + ": " + name);
        }
      }
    }
  }

  /// The result's metrics, each with its stage's id before its name.
  static std::vector<results::Metric> metrics_of(const results::Result& result) {
    const Strings ids = results::stage_ids(result.stages);
    std::vector<results::Metric> metrics;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      for (const results::Metric& metric : result.stages[i].metrics) {
        metrics.push_back(metric);
        metrics.back().name = ids[i] + ": " + metric.name;
      }
    }
    return metrics;
  }

  void add_spending(const Row& row) {
    const auto gpu_seconds = [](const results::Result& result) {
      return result.seconds * static_cast<double>(std::max<std::size_t>(result.devices.size(), 1));
    };
    const auto worth = [&](const results::Result& result) {
      return gpu_seconds(result) + seconds_saved(result);
    };
    const bool is_spared = (row.state == State::reused && !is_cut_off(row)) ||
                           (row.state == State::skipped && row.cell.kind != plan::Kind::cache);
    if (row.cell.gpu && is_spared) {
      ++m_spending.spared_cells;
      const auto before = m_before.find(row.cell.id);
      const double unless_reused = before == m_before.end() ? 0 : worth(*before->second);
      m_spending.spared_seconds += row.stored ? worth(row.stored->result) : unless_reused;
    } else if (row.cell.gpu && row.stored && !row.stored->result.cutoff) {
      m_spending.gpu_seconds += gpu_seconds(row.stored->result);
    }
  }

  const std::vector<Row>& m_rows;
  std::map<std::string, const results::Result*> m_before;
  std::set<FailureKey> m_known;
  std::unordered_map<std::string_view, Test> m_tests;
  Groups m_new;
  Groups m_old;
  Groups m_faults;
  Groups m_flaky;
  Groups m_quarantined;
  std::vector<Measurement> m_metrics;
  std::vector<std::pair<std::size_t, std::string>> m_unmeasured;
  results::TestCounts m_counts;
  Spending m_spending;
};

}  // namespace

std::optional<double> Measurement::change() const {
  return baseline && *baseline != 0 && !metric.is_carried
             ? std::optional(100 * (metric.value - *baseline) / std::abs(*baseline))
             : std::nullopt;
}

Findings examine(const Verdict& verdict, const results::Baseline* baseline) {
  Findings findings = Examiner(verdict, baseline).examine();
  findings.cutoff = examine_cutoff(verdict);
  findings.observed = examine_observations(verdict);
  return findings;
}

std::string describe_place(const Verdict& verdict, const Failure& failure) {
  Strings places;
  for (const std::size_t row : failure.rows) {
    const plan::PlannedCell& cell = verdict.rows[row].cell;
    add_unique(places, cell.platform + (cell.gpu ? " (" + *cell.gpu + ")" : ""));
  }
  return (failure.passes_on.empty() ? "on " : "only on ") + join_some(places, 6);
}

std::string describe(const Spending& spending) {
  if (spending.gpu_seconds == 0 && spending.spared_cells == 0) {
    return "";
  }
  std::string text = plan::format_minutes(spending.gpu_seconds) + " GPU minutes spent";
  if (spending.spared_cells > 0) {
    text += fmt::format("; {} spared", count_of(spending.spared_cells, "GPU cell"));
  }
  return text + (spending.spared_seconds >= 6
                     ? fmt::format(", worth about {} minutes",
                                   plan::format_minutes(spending.spared_seconds))
                     : "");
}

}  // namespace ci_driver::report
