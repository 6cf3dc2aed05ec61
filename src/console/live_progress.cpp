#include "ci_driver/console/live_progress.hpp"

#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "live_display.hpp"

namespace ci_driver::console {
namespace {

/// What the events have said of one cell.
struct WatchedCell {
  enum class State { waiting, blocked, running, passed, failed };

  std::string id = {};
  State state = State::waiting;
  Stopwatch clock = {};
  Stopwatch step_clock = {};  ///< Since the last stage started or ended.
  results::Position position = {};
  std::optional<results::Timing> usual = {};

  [[nodiscard]] std::string stage() const {
    if (position.is_in_stage) {
      return position.stages.back();
    }
    return position.stages.empty() ? "preparing" : "";
  }

  [[nodiscard]] Progress::RunningCell row() const {
    const results::Position now{position.stages, position.is_in_stage, step_clock.elapsed()};
    return {id, stage(), clock.elapsed(), usual ? time_left(*usual, now) : std::nullopt};
  }
};

/// Keeps the state of each cell for a LiveDisplay.
class LiveProgress final : public run::RunObserver {
public:
  LiveProgress(Console& console, TimingLookup usual_timing)
      : m_console(console), m_usual_timing(std::move(usual_timing)) {}

  void run_started(const std::vector<run::CellRef>& cells) override {
    if (cells.size() < 2 || !m_console.is_interactive()) {
      return;
    }
    for (const run::CellRef& cell : cells) {
      m_cells[cell.index].id = cell.planned.id;
      std::vector<std::size_t> must_pass = cell.definition.awaited();
      if (cell.definition.job->needs_passes()) {
        std::ranges::copy(cell.definition.needs(), std::back_inserter(must_pass));
      }
      for (const std::size_t need : must_pass) {
        m_dependents[need].push_back(cell.index);
      }
    }
    m_clock = Stopwatch();
    m_display.emplace(m_console, [this] { return current_progress(); });
  }

  void cell_reused(const run::CellRef& cell, const results::ResultFolder& /*pass*/) override {
    const std::scoped_lock lock(m_mutex);
    m_cells[cell.index].state = State::passed;
  }

  void cell_started(const run::CellRef& cell) override {
    std::unique_lock lock(m_mutex);
    m_cells[cell.index] = {.id = cell.planned.id, .state = State::running};
    lock.unlock();  // The display goes on while the history is read.
    auto usual = m_display ? m_usual_timing(cell.planned.id) : std::nullopt;
    lock.lock();
    m_cells[cell.index].usual = std::move(usual);
  }

  void cell_ended(const run::CellRef& cell, const results::ResultFolder& finished) override {
    const std::scoped_lock lock(m_mutex);
    if (finished.result.status <= results::Status::passed) {
      m_cells[cell.index].state = State::passed;
    } else {
      m_cells[cell.index].state = State::failed;
      block_dependents(cell.index);
    }
  }

  void stage_started(const run::CellRef& cell, const std::string& name) override {
    const std::scoped_lock lock(m_mutex);
    WatchedCell& watched = m_cells[cell.index];
    watched.position.stages.push_back(name);
    watched.position.is_in_stage = true;
    watched.step_clock = Stopwatch();
  }

  void stage_ended(const run::CellRef& cell, const results::StageResult& /*stage*/) override {
    const std::scoped_lock lock(m_mutex);
    WatchedCell& watched = m_cells[cell.index];
    watched.position.is_in_stage = false;
    watched.step_clock = Stopwatch();
  }

private:
  using State = WatchedCell::State;

  void block_dependents(std::size_t need) {
    for (const std::size_t dependent : m_dependents[need]) {
      if (m_cells[dependent].state == State::waiting) {
        m_cells[dependent].state = State::blocked;
        block_dependents(dependent);
      }
    }
  }

  Progress current_progress() {
    const std::scoped_lock lock(m_mutex);
    Progress progress{.elapsed = m_clock.elapsed()};
    for (const auto& [index, cell] : m_cells) {
      switch (cell.state) {
        case State::waiting: ++progress.waiting; break;
        case State::blocked: ++progress.blocked; break;
        case State::running: progress.running.push_back(cell.row()); break;
        case State::passed: ++progress.passed; break;
        case State::failed: ++progress.failed; break;
      }
    }
    return progress;
  }

  Console& m_console;
  TimingLookup m_usual_timing;
  std::mutex m_mutex;
  Stopwatch m_clock;
  /// By position in the matrix. A need that has to be rebuilt joins them when it starts.
  std::map<std::size_t, WatchedCell> m_cells;
  std::map<std::size_t, std::vector<std::size_t>> m_dependents;
  std::optional<LiveDisplay> m_display;  ///< Last, since its thread reads the others.
};

}  // namespace

std::unique_ptr<run::RunObserver> make_live_progress(Console& console, TimingLookup usual_timing) {
  return std::make_unique<LiveProgress>(console, std::move(usual_timing));
}

}  // namespace ci_driver::console
