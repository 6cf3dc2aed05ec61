#include "ci_driver/report/verdict.hpp"

#include <map>

#include "ci_driver/base/json.hpp"
#include "ci_driver/core/cell_id.hpp"
#include "ci_driver/cutoff/cell_key.hpp"
#include "ci_driver/results/shards.hpp"

namespace ci_driver::report {
namespace {

using results::Status;

void set(Row& row, State state, std::string detail) {
  row.state = state == State::failed && row.cell.allow_failure ? State::tolerated : state;
  row.detail = std::move(detail);
}

void judge_result(Row& row) {
  const results::Result& result = row.stored->result;
  const auto bad = std::ranges::find_if(result.stages, [](const results::StageResult& stage) {
    return stage.status > (stage.allow_failure ? Status::failed : Status::passed);
  });
  const std::string reason = result.reason.empty() && bad != result.stages.end()
                                 ? fmt::format("stage '{}': {}", bad->name, bad->reason)
                                 : result.reason;
  if (result.status == Status::fault || result.status == Status::cancelled) {
    set(row, result.status == Status::fault ? State::fault : State::cancelled, reason);
  } else if (result.status == Status::skipped && row.cell.may_end_as_skipped &&
             bad == result.stages.end()) {
    set(row, State::skipped, reason);
  } else if (result.status != Status::passed || bad != result.stages.end()) {
    set(row, State::failed, reason);
  } else if (result.partial) {
    set(row, State::partial, "no pass for the gate: " + *result.partial);
  } else if (result.cutoff) {
    set(row, State::reused, reason);
  } else {
    set(row, State::passed, reason);
  }
}

/// A `workflow:` job leaves no result file: how its caller ended is all there is.
void judge_workflow(Row& row, const std::string& ending) {
  if (ending == "success") {
    set(row, State::passed, "");
  } else if (ending == "failure") {
    set(row, State::failed, "its workflow failed");
  } else if (ending == "cancelled") {
    set(row, State::cancelled, "its workflow was cancelled");
  }
}

/// The first of `cells` that was to run, and has not passed.
const Row* first_unpassed(const Strings& cells, const std::vector<Row>& rows) {
  const auto found = std::ranges::find_if(rows, [&](const Row& row) {
    return has(cells, row.cell.id) && (is_red(row.state) || row.state == State::tolerated);
  });
  return found == rows.end() ? nullptr : &*found;
}

std::string why_missing(const Row& row, const std::vector<Row>& earlier,
                        const std::optional<std::string>& ending) {
  if (const Row* need = first_unpassed(row.cell.needs, earlier);
      need && row.cell.if_needs == matrix::IfNeeds::passed) {
    return fmt::format("did not run: it needs {}", need->cell.id);
  }
  if (const Row* awaited = first_unpassed(row.cell.waits_for, earlier)) {
    return fmt::format("did not run: it waits for {}", awaited->cell.id);
  }
  if (!ending) {
    return "planned, but it left no result";
  }
  return ending->empty()
             ? "planned, but the workflow has no job for it; run `ci-driver generate`"
             : fmt::format("planned, but it left no result; its job ended as '{}'", *ending);
}

/// Judges a cell that the plan skips by an earlier local result. Only a pass or a failure counts: a
/// fault or a partial run says nothing about the files.
void judge_unplanned(Row& row, results::ResultFolder stored) {
  Row judged{row.cell, row.state, "", std::move(stored)};
  judge_result(judged);
  if (!is_red(judged.state) || judged.state == State::failed) {
    row = std::move(judged);
    row.detail = row.detail.empty() ? "in an earlier run" : "in an earlier run, " + row.detail;
  }
}

Row judge_cell(const plan::PlannedCell& cell, std::optional<results::ResultFolder> stored,
               const std::optional<std::string>& ending, const std::vector<Row>& earlier) {
  Row row{cell, cell.untested ? State::untested : State::skipped, cell.reason};
  const bool is_current = stored && stored->result.is_of(cell.fingerprint);
  if (cell.action == plan::Action::reuse) {
    row.state = State::reused;
    row.stored =
        is_current && stored->result.status == Status::passed ? std::move(stored) : std::nullopt;
    return row;
  }
  if (is_current && cell.action != plan::Action::run) {
    judge_unplanned(row, std::move(*stored));
  } else if (is_current) {
    row.stored = std::move(stored);
    judge_result(row);
  } else if (cell.action == plan::Action::run && stored) {
    set(row, State::stale,
        fmt::format(
            "it ran on other files or settings than were planned: fingerprint {:.12}, not {:.12}",
            stored->result.fingerprint.value_or("null"), cell.fingerprint.value_or("null")));
  } else if (cell.action == plan::Action::run) {
    if (cell.if_needs == matrix::IfNeeds::failed && !first_unpassed(cell.follows, earlier)) {
      set(row, State::skipped, "none of its needs failed");
    } else {
      set(row, State::missing, why_missing(row, earlier, ending));
    }
    if (cell.kind == plan::Kind::workflow && ending) {
      judge_workflow(row, *ending);
    }
  }
  return row;
}

/// By cell: the passes that a cut-off cell's key may rest on.
using NeedPasses = std::map<std::string, results::Result, std::less<>>;

void note_pass(const plan::PlannedCell& cell, const std::optional<results::ResultFolder>& stored,
               NeedPasses& passes) {
  if (cell.gives_outputs && stored && stored->result.status == Status::passed &&
      !stored->result.partial && stored->result.is_of(cell.fingerprint)) {
    passes[cell.id] = stored->result;
  }
}

/// A cell that was cut off stands only if its key follows from what its needs really made.
void check_cutoff(Row& row, const plan::Plan& plan, const NeedPasses& passes) {
  if (!row.cell.may_cut_off) {
    set(row, State::missing, "it was cut off, but the plan has it run whole");
    return;
  }
  std::string asked;
  const auto key = cutoff::cell_key(plan, row.cell, [&](const plan::PlannedCell& need) {
    asked = need.id;
    const auto found = passes.find(need.id);
    return found == passes.end() ? nullptr : &found->second;
  });
  if (!key) {
    set(row, State::missing,
        fmt::format("it was cut off, which cannot be checked without {}",
                    asked.empty() ? "the fingerprints" : "a passing result of " + asked));
  } else if (*key != row.stored->result.key) {
    set(row, State::stale,
        fmt::format("it was cut off for other outputs than its needs made: key {:.12}, not {:.12}",
                    row.stored->result.key, *key));
  }
}

/// Returns why a cell's pass is out of date, if it is.
std::optional<std::string> why_stale(const Row& row, const Strings& outdated,
                                     const StringMap& outputs_digests) {
  if (has(outdated, row.cell.id)) {
    return "files that it reads have changed since it ran";
  }
  if (!row.stored) {
    return std::nullopt;
  }
  for (const auto& [need, given] : row.stored->result.needs) {
    const std::string current = value_or(outputs_digests, need);
    if (!given.empty() && !current.empty() && given != current) {
      return fmt::format("it needs {}, which has since made other outputs", need);
    }
  }
  return std::nullopt;
}

void mark_stale_passes(Verdict& verdict) {
  StringMap outputs_digests;
  for (const Row& row : verdict.rows) {
    if (row.stored) {
      outputs_digests[row.cell.id] = row.stored->result.outputs_digest;
    }
  }
  for (Row& row : verdict.rows) {
    if (row.state != State::passed && row.state != State::reused) {
      continue;
    }
    if (auto why = why_stale(row, verdict.outdated, outputs_digests)) {
      set(row, State::stale, std::move(*why));
    }
  }
}

/// Whether the shard was cut off because the others could take all tests that were left.
bool took_no_share(const Row* row) {
  return row->stored && row->stored->result.cutoff &&
         std::ranges::all_of(row->stored->result.stages, [](const results::StageResult& stage) {
           return stage.shares.empty();
         });
}

/// Checks the passed and reused shards of one job together. A shortfall becomes a failure of the
/// stage in each shard, so that the views show it like any other failure.
void judge_together(const std::vector<Row*>& shards) {
  std::vector<const results::Result*> results;
  for (const Row* row : shards) {
    if (row->stored) {
      results.push_back(&row->stored->result);
    }
  }
  const auto shortfall = results::judge_shards(results);
  // The plan reuses all of a job's shards only if they pass this check, but not so for some.
  const bool is_open = std::ranges::any_of(shards, [](const Row* row) {
    return row->state == State::passed &&
           !std::ranges::all_of(row->stored->result.stages, [](const results::StageResult& stage) {
             return stage.shares.empty();
           });
  });
  for (Row* row : shards) {
    if (!row->stored && is_open) {
      set(*row, State::missing,
          "its earlier result cannot be fetched, so it is unknown whether the shards ran every "
          "test");
    } else if (row->stored && !took_no_share(row) && shortfall &&
               shortfall->stage < row->stored->result.stages.size()) {
      results::Result& result = row->stored->result;
      results::StageResult& stage = result.stages[shortfall->stage];
      worsen(stage, Status::failed, shortfall->reason);
      result.status = Status::failed;
      result.reason = fmt::format("stage '{}': {}", stage.name, stage.reason);
      judge_result(*row);
    }
  }
}

void judge_sharded_jobs(Verdict& verdict) {
  std::map<CellId, std::vector<Row*>> jobs;
  for (Row& row : verdict.rows) {
    if (const CellId id = row.cell.cell_id(); id.shard()) {
      jobs[id.unsharded()].push_back(&row);
    }
  }
  for (auto& [job, shards] : jobs) {
    const std::size_t absent = std::erase_if(shards, [](const Row* row) {
      return row->state != State::reused && (row->state != State::passed || !row->stored);
    });
    // A job that has all its results is judged whole, which catches tests dealt to a shard that was
    // cut off.
    if (absent > 0) {
      std::erase_if(shards, took_no_share);
    }
    judge_together(shards);
  }
}

std::map<std::string, std::optional<results::ResultFolder>> by_cell(
    std::vector<results::ResultFolder> all) {
  std::map<std::string, std::optional<results::ResultFolder>> found;
  for (results::ResultFolder& stored : all) {
    const std::string id = stored.result.cell;
    found[id] = std::move(stored);
  }
  return found;
}

/// A caller can fail where its cells passed: in an `after` step, or an upload. It may be skipped if
/// they were all cut off, or had no failure to handle. A refine job has no cells, so it may be
/// skipped too, but not fail.
void judge_callers(const StringMap& callers, Verdict& verdict) {
  for (const auto& [caller, ending] : callers) {
    bool is_planned = caller == "plan";
    bool is_explained = false;
    for (const Row& row : verdict.rows) {
      if (row.cell.caller == caller && row.cell.action == plan::Action::run) {
        is_planned |= row.state != State::reused && (row.state != State::skipped || row.stored);
        is_explained |= is_red(row.state) ||
                        (row.state == State::tolerated && row.cell.kind == plan::Kind::workflow);
      }
    }
    if (ending != "success" && (is_planned || ending != "skipped") && !is_explained) {
      verdict.problems.push_back(
          fmt::format("the workflow's job '{}' ended as '{}'", caller, ending));
    }
  }
  for (const Row& row : verdict.rows) {
    if (row.cell.action == plan::Action::run && !is_red(row.state) &&
        !callers.contains(row.cell.caller)) {
      add_unique(
          verdict.problems,
          fmt::format("the workflow has no job '{}'; run `ci-driver generate`", row.cell.caller));
    }
  }
}

}  // namespace

bool Verdict::is_green() const {
  return problems.empty() && std::ranges::none_of(rows, is_red, &Row::state);
}

std::size_t Verdict::count(State state) const {
  return static_cast<std::size_t>(std::ranges::count(rows, state, &Row::state));
}

Verdict judge(GateInputs gate_inputs) {
  Verdict verdict{gate_inputs.plan.name,
                  gate_inputs.plan.commit,
                  {},
                  std::move(gate_inputs.problems),
                  std::move(gate_inputs.outdated),
                  gate_inputs.plan.declarations};
  std::ranges::copy(gate_inputs.plan.blockers, std::back_inserter(verdict.problems));
  auto own = by_cell(std::move(gate_inputs.results));
  auto reused_results = by_cell(std::move(gate_inputs.reused_results));
  NeedPasses passes;
  for (const plan::PlannedCell& cell : gate_inputs.plan.cells) {
    auto ending = gate_inputs.callers ? std::optional(value_or(*gate_inputs.callers, cell.caller))
                                      : std::nullopt;
    if (gate_inputs.conclusion && gate_inputs.workflow_endings.contains(cell.id)) {
      ending = gate_inputs.workflow_endings[cell.id];
    }
    std::optional<results::ResultFolder> stored;
    if (cell.action == plan::Action::reuse) {
      stored = std::move(reused_results[cell.id]);
    } else if (cell.action == plan::Action::run || gate_inputs.counts_unplanned) {
      stored = std::move(own[cell.id]);
    }
    Row row = judge_cell(cell, std::move(stored), ending, verdict.rows);
    if (row.state == State::reused && cell.action != plan::Action::reuse) {
      check_cutoff(row, gate_inputs.plan, passes);
    }
    if (is_red(row.state) && row.stored && row.stored->result.cutoff) {
      row.stored.reset();  // Its tests must not be shown as reused.
      if (cell.action == plan::Action::skip) {
        row = judge_cell(cell, std::nullopt, ending, verdict.rows);
      }
    }
    // A need that a local run left out may have been delivered from an earlier call's result.
    note_pass(cell,
              cell.action == plan::Action::skip && !gate_inputs.counts_unplanned ? own[cell.id]
                                                                                 : row.stored,
              passes);
    verdict.rows.push_back(std::move(row));
  }
  mark_stale_passes(verdict);
  judge_sharded_jobs(verdict);
  if (gate_inputs.callers) {
    judge_callers(*gate_inputs.callers, verdict);
  }
  if (gate_inputs.conclusion.value_or("success") != "success" && verdict.is_green()) {
    verdict.problems.push_back(fmt::format("the run ended as '{}'", *gate_inputs.conclusion));
  }
  return verdict;
}

StringMap parse_callers(std::string_view json) {
  const Json needs = parse_json(json, "CI_DRIVER_NEEDS");
  if (!needs.is_object()) {
    throw UserError("CI_DRIVER_NEEDS is not a JSON object");
  }
  StringMap callers;
  for (const auto& [id, job] : needs.items()) {
    callers[id] = text_at(job, "result");
  }
  return callers;
}

}  // namespace ci_driver::report
