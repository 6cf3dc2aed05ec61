#include "ci_driver/results/journal.hpp"

#include <unordered_set>

#include "ci_driver/base/json.hpp"
#include "ci_driver/results/failure_message.hpp"
#include "ci_driver/results/outcomes.hpp"

namespace ci_driver::results {
namespace {

Deal deal_from_json(const Json& event, const Censor& censor) {
  Deal deal{event.at("collected").get<Strings>(), {}};
  std::ranges::sort(deal.collected);
  for (const Json& pair : event.at("dealt")) {
    deal.dealt[pair.at(0).get<std::string>()] = clean_name(pair.at(1).get<std::string>(), censor);
  }
  return deal;
}

void add_finished(TestCase test, Journal& journal) {
  if (const auto earlier = journal.finished.find(test.name); earlier != journal.finished.end()) {
    prepend_tries(earlier->second, test);
    if (test.outcome == Outcome::passed && has_failed(earlier->second)) {
      test.outcome = Outcome::flaky;
      test.message = earlier->second.message;
    }
  }
  TestCase& kept = journal.finished[test.name];
  kept = std::move(test);
}

/// Makes a test flaky that its report shows as a plain pass. `seen` is the journal's account of it.
void mark_flaky(const TestCase& seen, TestCase& test) {
  test.outcome = Outcome::flaky;
  test.message = k_passed_on_retry;
  test.earlier_tries = tries_of(seen);
  test.earlier_tries.pop_back();
}

void add_event(const Json& event, const Censor& censor, Journal& journal) {
  if (event.contains("started")) {
    journal.running.insert(clean_name(text_at(event, "started"), censor));
  } else if (event.contains("finished")) {
    TestCase test{clean_name(text_at(event, "finished"), censor),
                  k_outcomes.require(text_at(event, "outcome"), "outcome"),
                  event.value("seconds", 0.0), clean_failure(text_at(event, "message"), censor)};
    journal.running.erase(test.name);
    add_finished(std::move(test), journal);
  } else if (event.contains("failed_otherwise")) {
    journal.failed_otherwise = true;
  } else if (event.contains("matched")) {
    std::ranges::move(event.at("matched").get<Strings>(), std::back_inserter(journal.matched));
  } else if (event.contains("reused")) {
    for (const Json& pair : event.at("reused")) {
      journal.deal.value().reused[pair.at(0).get<std::string>()] =
          clean_name(pair.at(1).get<std::string>(), censor);
    }
  } else if (!journal.deal) {
    journal.deal = deal_from_json(event, censor);
  }
}

TestCase not_reached(std::string_view name) {
  return {.name = std::string(name),
          .outcome = Outcome::skipped,
          .message = "the run ended before it",
          .skip = Skip::not_reached};
}

void add_not_reached(const Journal& journal, std::unordered_set<std::string> listed,
                     std::vector<TestCase>& cases) {
  std::unordered_set<std::string_view> unfinished;
  for (const auto& [id, name] : journal.deal->dealt) {
    if (!journal.finished.contains(name)) {
      unfinished.insert(name);
      if (listed.insert(name).second) {
        cases.push_back(not_reached(name));
      }
    }
  }
  for (TestCase& test : cases) {
    // lit gives this reason both for what it cut off, and for a GoogleTest case that skipped.
    if (test.message == "User interrupt" && unfinished.contains(test.name)) {
      test = not_reached(test.name);
    }
  }
}

}  // namespace

Journal read_journal(std::string_view bytes, const Censor& censor) {
  Journal journal;
  // A runner that is killed may leave half a line at the end.
  for (const std::string_view line : split(bytes.substr(0, bytes.rfind('\n') + 1), '\n')) {
    try {
      if (!line.empty()) {
        add_event(Json::parse(line), censor, journal);
      }
    } catch (const Json::exception&) {
      throw UserError("the journal of the tests is damaged");
    }
  }
  return journal;
}

void mark_retried(const Journal& journal, std::vector<TestCase>& cases) {
  std::set<std::string_view> retried;
  for (const auto& [name, test] : journal.finished) {
    if (test.outcome == Outcome::flaky) {
      retried.insert(name);
    }
  }
  for (TestCase& test : cases) {
    if (test.outcome == Outcome::passed && retried.erase(test.name) > 0) {
      mark_flaky(journal.finished.at(test.name), test);
    }
  }
  for (const TestCase& test : cases) {
    retried.erase(test.name);
  }
  // A report may call a test something else, and its retry must show all the same.
  for (const std::string_view name : retried) {
    cases.push_back({std::string(name)});
    mark_flaky(journal.finished.find(name)->second, cases.back());
  }
}

void add_unfinished(const Journal& journal, std::string_view ending, std::vector<TestCase>& cases) {
  if (journal.deal || !journal.running.empty()) {  // The journal knows its name.
    std::erase_if(cases, [](const TestCase& test) { return test.name == k_unnamed_test; });
  }
  const std::string message = fmt::format("it was running when the run ended: {}", ending);
  std::unordered_set<std::string> listed;
  for (TestCase& test : cases) {
    listed.insert(test.name);
    if (journal.running.contains(test.name) && test.outcome != Outcome::failed) {
      test = {.name = test.name,
              .outcome = Outcome::failed,
              .message = message,
              .earlier_tries = test.earlier_tries};
    }
  }
  for (const std::string& name : journal.running) {
    if (listed.insert(name).second) {
      cases.push_back({.name = name, .outcome = Outcome::failed, .message = message});
    }
  }
  if (journal.deal) {
    add_not_reached(journal, std::move(listed), cases);
  } else if (journal.ended_early && !listed.contains(std::string(k_unnamed_test))) {
    cases.push_back(not_reached(k_unnamed_test));
  }
}

}  // namespace ci_driver::results
