#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <stdexcept>

#include <gmock/gmock.h>

#include "ci_driver/matrix/load.hpp"
#include "ci_driver/plan/planner.hpp"
#include "ci_driver/run/runner.hpp"
#include "fake_work_tree.hpp"

namespace ci_driver::run {

/// What a fake command does on one try.
struct Reply {
  process::Outcome outcome = {};
  std::string output = {};
  std::function<void(const process::Command&)> effect = {};
};

inline Reply exits_with(int code, std::string output = "") {
  return {{.code = code}, std::move(output)};
}

/// Starts no process. It knows a command by its script, and gives the next of that script's
/// replies. Once they run out, the command passes.
class FakeCommandRunner final : public CommandRunner {
public:
  process::Outcome run(const process::Command& command, const OutputSink& on_output) override {
    const std::string script(trim(try_read_file(command.arguments.back()).value()));
    const Reply reply = take_reply(script, command);
    if (reply.effect) {
      reply.effect(command);
    }
    on_output(reply.output);
    return reply.outcome;
  }

  std::map<std::string, std::deque<Reply>> replies;
  Strings scripts;  ///< Those that were launched, in order.
  std::vector<process::Command> launched;

private:
  Reply take_reply(const std::string& script, const process::Command& command) {
    const std::scoped_lock lock(m_mutex);
    scripts.push_back(script);
    launched.push_back(command);
    std::deque<Reply>& left = replies[script];
    if (left.empty()) {
      return {};
    }
    Reply reply = std::move(left.front());
    left.pop_front();
    return reply;
  }

  std::mutex m_mutex;
};

/// Has a pass for each of `cells`, and has lost the outputs of every need.
class FakeEarlierPasses final : public EarlierPasses {
public:
  [[nodiscard]] std::optional<results::Result> take_pass(const CellRef& cell,
                                                         const fs::path& /*folder*/) override {
    results::Result pass;
    pass.cell = cell.planned.id;
    return has(cells, pass.cell) ? std::optional(pass) : std::nullopt;
  }
  [[nodiscard]] bool fetch_outputs(const CellRef& /*need*/,
                                   const fs::path& /*folder*/) const override {
    return false;
  }

  Strings cells;
};

/// Writes down the events of a run whose cells take turns.
class EventLog final : public RunObserver {
public:
  void cell_reused(const CellRef& cell, const results::ResultFolder& /*pass*/) override {
    events.push_back("reused " + cell.planned.id);
  }
  void cell_started(const CellRef& cell) override {
    events.push_back("started " + cell.planned.id);
    if (cell.planned.id == refuses) {
      throw InfraError("the observer refuses it");
    }
  }
  void cell_aborted(const CellRef& /*cell*/, const std::string& reason) override {
    events.push_back("aborted: " + reason);
  }
  void cell_ended(const CellRef& cell, const results::ResultFolder& finished) override {
    events.push_back(
        fmt::format("{} {}", results::k_statuses(finished.result.status), cell.planned.id));
    written.push_back(try_read_file(finished.folder / results::k_result_file).value_or(""));
  }
  void stage_started(const CellRef& /*cell*/, const std::string& name) override {
    events.push_back("stage " + name);
  }
  void output(const CommandRef& /*command*/, std::string_view piece) override { text += piece; }
  void notice(const CellRef& /*cell*/, const std::string& line) override {
    notices.push_back(line);
  }

  std::string refuses;  ///< The cell at whose start it throws.
  Strings events;
  Strings notices;
  Strings written;  ///< Each result's file, as it was when its cell ended.
  std::string text;
};

/// A matrix with the platforms `cpu` and `amd`, a plan that runs all of it, and an empty workspace.
/// A test may change the plan and the settings before it schedules or runs.
class FakeRun {
  TemporaryFolder m_root;
  FakeWorkTree m_work_tree;
  inputs::Services m_services{
      store::Store({m_root / "home", {"local", "branch/main"}, k_mebibyte}), {}, {}};

public:
  /// `jobs` is the rest of the matrix file.
  explicit FakeRun(const std::string& jobs) {
    Diagnostics diagnostics;
    const std::string head =
        "version: 1\nplatforms: {cpu: {runs-on: x}, amd: {runs-on: y, gpu: gfx942}}\n";
    matrix = matrix::load("test", head + jobs, diagnostics).value();
    plan::InputSets input_sets(matrix, Tier::presubmit, std::nullopt);
    plan = make_plan(matrix, {}, input_sets);
    m_services.context.arch = "x86_64";
    fs::create_directories(settings.workspace);
  }

  [[nodiscard]] std::size_t index_of(const std::string& id) const {
    const matrix::Cell* cell = matrix.find_cell(id);
    if (!cell) {
      throw std::invalid_argument("no cell " + id);
    }
    return static_cast<std::size_t>(cell - matrix.cells.data());
  }
  [[nodiscard]] Strings ids_of(const std::vector<std::size_t>& cells) const {
    Strings ids;
    for (const std::size_t cell : cells) {
      ids.push_back(matrix.cells[cell].id);
    }
    return ids;
  }

  /// Has the plan reuse a local pass of the cell.
  void reuse(const std::string& id, bool has_outputs = true) {
    plan::PlannedCell& planned = plan.cells[index_of(id)];
    planned.action = plan::Action::reuse;
    planned.cached_pass = CachedPass{.has_outputs = has_outputs};
  }

  /// Gives the machine one gfx942, as the kernel describes it. Removing the file that this returns
  /// makes the GPU vanish.
  [[nodiscard]] fs::path add_gpu() const {
    write_file(m_root / "sys/class/kfd/kfd/topology/nodes/1/properties",
               "simd_count 4\ngfx_target_version 90402\ndrm_render_minor 128\n");
    write_file(m_root / "dev/kfd", "");
    write_file(m_root / "dev/dri/renderD128", "");
    return m_root / "dev/dri/renderD128";
  }

  [[nodiscard]] Schedule schedule() const { return make_schedule(matrix, plan, settings, machine); }

  std::vector<results::ResultFolder> run(RunObserver& observer) {
    return execute({matrix, plan, settings, schedule()}, {commands, passes, observer});
  }
  /// Runs with `log` as the observer, and returns the last cell's result.
  results::Result run() { return run(log).back().result; }

  matrix::Matrix matrix;
  plan::Plan plan;
  Settings settings{.workspace = m_root / "workspace",
                    .results = m_root / "results",
                    .env = {},
                    .gpu_allocator = {{m_root.path()}, m_root / "leases"},
                    .command = "ci-driver",
                    .services = m_services,
                    .work_tree = m_work_tree,
                    .selection = {}};
  /// It can run every cell, and has no cache.
  Machine machine{[](const matrix::Cell&) { return std::nullopt; },
                  [](std::size_t) { return false; }};
  FakeCommandRunner commands;
  FakeEarlierPasses passes;
  EventLog log;
};

}  // namespace ci_driver::run
