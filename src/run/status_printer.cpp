#include "status_printer.hpp"

#include "ci_driver/github/runner.hpp"

namespace ci_driver::run {

using results::StageResult;
using results::Status;

void StatusPrinter::say(Tone tone, const std::string& text) {
  m_console.say(tone, m_setup.labelled(text));
}

void StatusPrinter::give_notices() {
  const std::size_t steps =
      m_setup.job.platform->setup.size() + m_setup.job.setup.size() + m_setup.job.after.size();
  if (steps > 0 && !m_setup.settings.in_actions) {
    say(Tone::notice, fmt::format("skipping {} of 'setup' and 'after', which only Actions runs",
                                  count_of(steps, "step")));
  }
  if (!m_setup.job.platform->container.is_null() && !m_setup.settings.in_actions) {
    say(Tone::notice, "running on this machine, not in the platform's container");
  }
  if (!m_setup.withheld.empty()) {
    say(Tone::notice, fmt::format("a cache's build does not inherit {}; set what it needs in 'env'",
                                  join_some(m_setup.withheld, 5)));
  }
  for (const matrix::LocatedString& secret : m_setup.job.secrets) {
    if (value_or(m_setup.settings.env, secret.value).empty()) {
      say(Tone::notice, fmt::format("the secret {} is not set", secret.value));
    }
  }
}

StageResult StatusPrinter::under_heading(const std::string& name,
                                         const std::function<StageResult()>& work) {
  const bool is_grouped = m_setup.settings.in_actions && m_setup.settings.jobs == 1;
  if (is_grouped) {
    m_console.command("group", name);
  } else {
    say(Tone::accent, "> " + name);
  }
  const double started = seconds_since_1970();
  StageResult stage = work();
  stage.started = started;
  stage.name = name;
  stage.reason = m_setup.secrets.mask(stage.reason);
  if (is_grouped) {
    m_console.command("endgroup");
  }
  results::TestCounts counts;
  counts.add(stage.cases);
  const std::string detail = stage.reason.empty() ? counts.describe() : stage.reason;
  say(stage.status == Status::passed ? Tone::good : Tone::bad,
      fmt::format("  {} {} in {}{}{}", name, results::k_statuses(stage.status),
                  format_duration(Duration(stage.seconds)), detail.empty() ? "" : ": ", detail));
  return stage;
}

void StatusPrinter::annotate(const StageResult& stage) {
  const char* level = stage.allow_failure || m_setup.job.allow_failure ? "warning" : "error";
  std::size_t written = 0;
  for (const results::TestCase& test : stage.cases) {
    if (test.outcome == results::Outcome::failed && written++ < github::k_most_annotations) {
      StringMap properties{
          {"title", fmt::format("{} failed on {}", test.name, m_setup.job.platform->name)}};
      if (!test.file.empty()) {
        properties.insert(
            {{"file", test.file}, {"line", std::to_string(std::max<std::size_t>(test.line, 1))}});
      }
      m_console.command(level, test.message.empty() ? test.name : test.message, properties);
    }
  }
  if (written == 0) {
    m_console.command(level, stage.reason,
                      {{"title", fmt::format("{}: {}", m_setup.cell.id, stage.name)}});
  }
}

}  // namespace ci_driver::run
