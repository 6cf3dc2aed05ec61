#include "ci_driver/app/why_test.hpp"

#include <algorithm>

#include "ci_driver/app/keyed_jobs.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/suggest.hpp"
#include "ci_driver/cutoff/choice.hpp"
#include "ci_driver/matrix/selector.hpp"
#include "ci_driver/results/load_pass.hpp"
#include "ci_driver/results/test_pattern.hpp"

namespace ci_driver::app {
namespace {

using plan::TestExplanation;

TestExplanation explain_test(cutoff::KeyedJob::Stage& stage, const std::string& test,
                             const cutoff::StageChoice& choice, const results::TestLedger& ledger,
                             const cutoff::Occasion& occasion) {
  TestExplanation found{.cell = "", .stage = stage.id, .test = test};
  const results::TestRecord& record = ledger.test(stage.id, test);
  const results::TestPass* nearest = nullptr;
  for (const results::TestPass& pass : record.passes) {
    Differences differs = stage.keyed.differences(test, pass);
    if (!nearest || differs.size() < found.differs.size()) {
      nearest = &pass;
      found.differs = std::move(differs);
    }
  }
  const std::string& select = stage.keyed.reuse().select;
  if (const auto pass = choice.reusable.find(test); pass != choice.reusable.end()) {
    found.is_reused = true;
    found.reason = pass->second.kind == results::TestPass::Kind::passed
                       ? "it passed with the same inputs"
                       : "it was skipped, or failed as expected, with the same inputs";
  } else if (const auto& fault = stage.keyed.fault()) {
    found.reason = *fault;
  } else if (!nearest) {
    found.reason = record.failures > 0 ? "it failed when it last ran" : "it has no pass";
  } else if (!found.differs.empty()) {
    found.reason = "its inputs differ from those of its nearest pass";
  } else if (auto why = why_unusable(*nearest, record, ledger, select, occasion)) {
    found.reason = std::move(*why);
  } else {
    found.reason = nearest->kind == results::TestPass::Kind::absent
                       ? "it is listed, but was not collected with the same inputs"
                       : "its stage can only run whole, and must run";
  }
  return found;
}

std::vector<TestExplanation> explain_matching(cutoff::KeyedJob& job,
                                              const results::TestLedger& ledger,
                                              const cutoff::Occasion& occasion,
                                              const std::string& pattern) {
  std::vector<TestExplanation> found;
  Strings known;
  for (cutoff::KeyedJob::Stage& stage : job.stages()) {
    const auto choice = choose_tests(stage, job.shards(), ledger, occasion);
    cutoff::TestNames names = choice.unlisted;
    for (const auto& [name, line] : stage.keyed.listed()) {
      names.insert(name);
    }
    for (const std::string& name : names) {
      known.push_back(name);
      if (name == pattern || results::matches_test(pattern, name) ||
          results::matches_test("*::" + pattern, name)) {
        found.push_back(explain_test(stage, name, choice, ledger, occasion));
      }
    }
  }
  if (found.empty()) {
    throw UserError(
        "no test matches '{}'{}", pattern,
        known.empty() ? "; none is listed, and none has run" : "; " + suggest(pattern, known));
  }
  return found;
}

}  // namespace

std::vector<TestExplanation> explain_tests(const Project& project, const std::string& selector,
                                           const std::string& pattern, const PlanRequest& request) {
  const matrix::Matrix& matrix = project.matrix;
  std::vector<std::size_t> cells = cells_named(matrix, selector);
  prefer(cells, [&](std::size_t cell) { return matrix.cells[cell].shard == 1; });
  const std::size_t cell = only_cell(matrix, cells, selector, "why");
  const std::string id = matrix.cells[cell].cell_id().unsharded().text();
  if (!matrix.cells[cell].reuses_tests) {
    throw UserError("{} has no 'reuse-tests', so its tests run together; leave out --test", id);
  }
  const PlanToRun planned = plan_run(project, request, true);
  const plan::Plan& plan = planned.plan;
  const TemporaryFolder fetched;
  // The plan does not reuse a need that nothing calls for, and so has not looked for its pass.
  const auto find_pass = [&](std::size_t need) -> std::optional<results::ResultFolder> {
    const history::PassKey key{plan.cells[need].id, plan.cells[need].fingerprint.value_or("")};
    const auto answers = project.past.passes.find({{key}}, matrix.reuse_for, seconds_since_1970());
    const CachedPass* pass = std::get_if<CachedPass>(&answers.front());
    return pass
               ? project.past.passes.fetch_result(key, *pass, fetched / std::to_string(need))
               : results::load_pass(project.workspace / k_state_folder / "results" / slug(key.cell),
                                    key.cell, key.fingerprint);
  };
  NeedPasses needs(project, plan, find_pass);
  KeyedJobs jobs(project, plan, needs, [&]() -> auto& { return *planned.snapshot; });
  for (const std::size_t need : matrix.cells[cell].needs()) {
    if (plan.cells[need].gives_outputs && !needs.pass_of(need)) {
      throw UserError(
          "what {0} makes of these files is not known yet; run `ci-driver run {0}` first",
          plan.cells[need].id);
    }
  }
  std::vector<TestExplanation> found = jobs.with_job(cell, [&](cutoff::KeyedJob* job) {
    if (!job) {
      throw UserError("no test of {0} can be reused; `ci-driver why {0}` says why", id);
    }
    return explain_matching(*job, jobs.ledger_of(cell), jobs.occasion(), pattern);
  });
  for (TestExplanation& one : found) {
    one.cell = id;
    if (one.is_reused && !plan.cells[cell].may_cut_off) {
      one.is_reused = false;
      one.reason += ", but this run reuses nothing";
    }
  }
  return found;
}

}  // namespace ci_driver::app
