#include "command_tests.hpp"

#include <chrono>
#include <functional>

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/templates.hpp"
#include "ci_driver/results/outcomes.hpp"
#include "ci_driver/results/quarantine.hpp"
#include "ci_driver/results/shards.hpp"
#include "ci_driver/results/test_id.hpp"

namespace ci_driver::run {
namespace {

using results::Journal;
using results::TestCase;

constexpr std::size_t k_largest_report = 1024 * k_mebibyte;
constexpr std::string_view k_journal_file = "journal.jsonl";
/// Read by templates/plugins/ci_driver_choice.py.
constexpr std::string_view k_choice_file = "choice.json";
/// Read by templates/plugins/ci_driver_journal.py.
constexpr std::string_view k_durations_file = "durations.json";
/// Read by templates/plugins/ci_driver_reuse.py.
constexpr std::string_view k_reuse_file = "reuse.json";

std::optional<fs::path> plugin_folder(const matrix::Invocation& invocation,
                                      const fs::path& folder) {
  const std::string named = value_or(invocation.env, k_plugins_variable);
  return named.empty() ? std::nullopt : std::optional(folder / named);
}

Journal read_plugins_journal(const std::optional<fs::path>& plugins,
                             const results::Censor& censor) {
  if (!plugins || !fs::exists(*plugins / k_journal_file)) {
    return {};
  }
  return results::read_journal(
      read_input(*plugins / k_journal_file, "the journal", k_largest_report), censor);
}

std::vector<TestCase> read_reports(const ExpectedFiles& reports, const results::Censor& censor) {
  constexpr std::string_view what = "the JUnit report";
  std::vector<TestCase> cases;
  for (const fs::path& file : reports.written(what)) {
    std::ranges::move(
        results::read_junit(read_input(file, what, k_largest_report),
                            fmt::format("{} {}", what, file.filename().string()), censor),
        std::back_inserter(cases));
  }
  results::number_twins(cases);
  return cases;
}

std::string describe_share(const cutoff::StageShare& share) {
  Strings reused;
  for (const auto& [name, pass] : share.reusable) {
    reused.push_back(name);
  }
  return compact({{"schema", 1},
                  {"mine", share.mine},
                  {"others", share.others},
                  {"reused", reused},
                  {"shard", share.shard},
                  {"shards", share.shards},
                  {"traced", share.traced},
                  {"covered", share.covered},
                  {"keys", text_or_null(share.keys)}});
}

/// Python takes bytecode to be current if its source has the same time and size as before, so the
/// file's time is made from its text.
void write_plugin(const fs::path& path, std::string_view text) {
  constexpr std::size_t latest_second = 1'000'000'000;
  write_file(path, text, Durability::checked_by_digest);
  const std::chrono::seconds time(std::hash<std::string_view>()(text) % latest_second);
  fs::last_write_time(path, std::chrono::file_clock::from_sys(std::chrono::sys_seconds(time)));
}

}  // namespace

void provide_plugins(const Task& task, const fs::path& folder, const fs::path& bytecode) {
  constexpr std::string_view prefix = "plugins/";
  const auto plugins = plugin_folder(task.invocation, folder);
  if (!plugins) {
    return;
  }
  fs::remove(*plugins / k_journal_file);
  fs::remove(*plugins / k_choice_file);
  fs::remove(*plugins / k_reuse_file);
  fs::remove(*plugins / k_durations_file);
  if (const TestDurations* durations = task.terms ? task.terms->durations : nullptr) {
    write_file(*plugins / k_durations_file, nlohmann::json(*durations).dump(),
               Durability::checked_by_digest);
  }
  if (task.share && task.share->narrowing == cutoff::Narrowing::plugin) {
    write_file(*plugins / k_reuse_file, describe_share(*task.share), Durability::checked_by_digest);
  }
  if (const auto& chosen = task.chosen) {
    write_file(*plugins / k_choice_file,
               compact({{"schema", 1},
                        {"names", chosen->names},
                        {"patterns", chosen->patterns},
                        {"deals_patterns", chosen->deals_patterns}}),
               Durability::checked_by_digest);
  }
  for (const Embedded& file : embedded_templates()) {
    if (file.path.starts_with(prefix)) {
      write_plugin(*plugins / file.path.substr(prefix.size()), file.text);
    }
  }
  fs::create_directories(bytecode);
  std::error_code ignored;  // Without the link, Python only compiles them again.
  fs::create_directory_symlink(bytecode, *plugins / "__pycache__", ignored);
}

CommandTests::CommandTests(const Task& task, std::size_t shards, const Secrets& secrets)
    : m_invocation(task.invocation),
      m_shards(task.chosen || task.share ? 1 : shards),
      m_secrets(secrets),
      m_min_tests(task.invocation.junit.empty() ? 0 : task.limits.min_tests.value_or(1)) {
  if (task.chosen && task.invocation.junit.empty()) {  // It will not say what it found.
    m_matched = task.chosen->names;
  }
}

void CommandTests::add_attempt(const ExpectedFiles& reports, const Trace& trace,
                               results::StageResult& stage) {
  if (m_invocation.junit.empty()) {
    return;
  }
  results::Censor censor;
  if (!m_secrets.values().empty()) {
    censor = [&](std::string_view text) { return m_secrets.mask(text); };
  }
  const std::string ending = stage.reason.empty() ? "exit code 0" : stage.reason;
  Journal journal = read_plugins_journal(plugin_folder(m_invocation, trace.folder), censor);
  const bool has_progress = !journal.finished.empty() || !journal.running.empty();
  Journal logged =
      has_progress ? Journal() : results::journal_from_log(trace.log, trace.log_start, censor);
  journal.ended_early = logged.ended_early;
  std::ranges::move(journal.matched, std::back_inserter(m_matched));

  m_is_journaled = has_progress && journal.deal;
  m_has_mishap = journal.failed_otherwise || journal.ended_early || !journal.running.empty() ||
                 !logged.running.empty();

  std::vector<TestCase> cases;
  try {
    cases = read_reports(reports, censor);
    results::mark_retried(has_progress ? journal : logged, cases);
  } catch (const UserError& error) {
    m_has_mishap = true;
    // lit and CTest write no report in a shard that is dealt nothing.
    if (!journal.deal || !journal.deal->dealt.empty()) {
      worsen(stage, results::Status::failed, error.what());
    }
    for (const auto& [name, test] : journal.finished) {
      cases.push_back(test);
    }
    journal.running.merge(logged.running);
  }
  if (stage.status != results::Status::cancelled) {
    results::add_unfinished(journal, ending, cases);
  }
  if (!m_cases.empty()) {
    results::merge_attempts(m_cases, cases);
  }
  m_cases = std::move(cases);
  if (!m_deal) {
    m_deal = std::move(journal.deal);
  }
}

std::optional<std::string> CommandTests::judge() const {
  // `min-tests` is the whole job's. One shard can judge it only if it found nothing to deal.
  const bool speaks_for_job = m_shards == 1 || (m_deal && m_deal->collected.empty());
  return results::judge_tests(m_cases, speaks_for_job ? m_min_tests : 0);
}

bool CommandTests::has_failures() const {
  return std::ranges::count(m_cases, results::Outcome::failed, &TestCase::outcome) > 0;
}

bool CommandTests::has_failures_among(const Strings& quarantined) const {
  return std::ranges::any_of(m_cases, [&](const TestCase& test) {
    return test.outcome == results::Outcome::failed && results::is_quarantined(quarantined, test);
  });
}

bool CommandTests::ended_in_order() const {
  return !m_has_mishap && std::ranges::none_of(m_cases, [](const TestCase& test) {
    return test.skip == results::Skip::not_reached ||
           (test.outcome == results::Outcome::failed &&
            std::ranges::any_of(split(test.message, '\n'), results::tells_of_abnormal_end));
  });
}

void CommandTests::excuse(const Strings& quarantined, bool all) {
  for (TestCase& test : m_cases) {
    if (test.outcome == results::Outcome::failed &&
        (all || results::is_quarantined(quarantined, test))) {
      test.outcome = results::Outcome::quarantined;
    }
  }
}

void CommandTests::move_to(results::StageResult& stage) && {
  if (m_shards > 1 && !m_invocation.junit.empty()) {
    stage.shares.push_back(results::share_of(m_cases, m_deal, m_shards, m_min_tests));
  }
  std::ranges::move(m_cases, std::back_inserter(stage.cases));
  std::ranges::move(m_matched, std::back_inserter(stage.matched));
}

}  // namespace ci_driver::run
