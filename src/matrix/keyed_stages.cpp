#include "ci_driver/base/error.hpp"
#include "ci_driver/base/path_matcher.hpp"
#include "ci_driver/matrix/named_files.hpp"
#include "passes.hpp"
#include "reader.hpp"
#include "scope.hpp"

namespace ci_driver::matrix {
namespace {

/// The built-in recipe whose plug-in chooses the step's tests, or "".
std::string test_runner_of(const Step& step) {
  for (const auto& [stage, recipe] : step.frames()) {
    if (recipe && recipe->is_built_in && has(Strings{"pytest", "ctest", "lit"}, recipe->name)) {
      return step.fans_out() ? "" : recipe->name;
    }
  }
  return "";
}

bool mentions_list_of_tests(const Step& step) {
  return std::ranges::any_of(step.frames(), [](const Step::Frame& frame) {
    return std::ranges::any_of(texts_of(*frame.stage), [](const LocatedTemplate* text) {
      return contains(text->value.source(), "CI_DRIVER_TESTS");
    });
  });
}

bool makes_file(const Cell& cell, const std::string& path) {
  Patterns outputs;
  for (const std::string& output : cell.outputs) {
    outputs.push_back(Pattern::parse(output).and_below());
  }
  return PathMatcher({outputs}).any_holds(path);
}

/// Checks a step that `reuse-tests` narrows.
class KeyedStepChecker {
public:
  KeyedStepChecker(Matrix& matrix, const Cell& cell, const Step& step, Diagnostics& diagnostics)
      : m_matrix(matrix),
        m_cell(cell),
        m_step(step),
        m_reuse(*step.narrowed_by()),
        m_context(timeless_context(cell)),
        m_diagnostics(diagnostics) {}

  void check_and_link() {
    check_job();
    check_stage();
    if (m_cell.shards() > 1) {
      check_shards();
    }
    try {
      check_patterns(m_reuse.covers);
      check_patterns(m_reuse.traces);
      if (m_reuse.keys) {
        link_keys_file(*m_reuse.keys);
      }
    } catch (const UserError& error) {
      m_diagnostics.error(m_reuse.span, error.what());
    }
  }

private:
  void check_job() {
    const Job& job = *m_cell.job;
    if (job.is_cache()) {
      m_diagnostics.error(m_reuse.span,
                          fmt::format("cache '{}' cannot have 'reuse-tests'", job.name),
                          "a cache is built whole; move the tests to a job that needs it");
    } else if (!job.outputs().empty()) {
      m_diagnostics.error(
          m_reuse.span,
          fmt::format("'{}' has 'outputs', so it cannot have 'reuse-tests'", job.name),
          "a test that is left out writes nothing; move the tests to a job that needs this one");
    } else if (m_cell.has_outputs()) {
      m_diagnostics.error(
          m_reuse.span,
          fmt::format("another job reads values of '{}', so it cannot have 'reuse-tests'",
                      job.name),
          "a test that is left out writes nothing; move the tests to a job that needs this one");
    }
  }

  void check_stage() {
    for (const Step::Frame& frame : m_step.frames()) {
      if (const auto& id = frame.stage->id;
          id && m_cell.reads().has({"steps", id->value, "outputs"})) {
        m_diagnostics.error(
            m_reuse.span,
            fmt::format("the outputs of '{}' are read, so it cannot have 'reuse-tests'", id->value),
            "a test that is left out writes nothing");
      }
    }
    if (m_step.prepares()) {
      m_diagnostics.error(m_reuse.span, "a stage with 'prepares' has no tests to reuse",
                          "put 'prepares' on the stages that set up for this one");
    }
    if (m_step.limits().allow_failure.value_or(false)) {
      m_diagnostics.error(m_reuse.span, "a stage with 'allow-failure' cannot have 'reuse-tests'",
                          "put 'allow-failure' on the job");
    }
    if (!m_reuse.traces.empty() && test_runner_of(m_step) != "pytest") {
      m_diagnostics.error(m_reuse.traces.front().span,
                          "'traces' goes with the built-in pytest recipe, and no 'each'",
                          "only its plug-in sees which functions a test runs");
    }
    if (!m_step.fans_out() && !m_step.has_junit() && !m_reuse.keys &&
        !mentions_list_of_tests(m_step)) {
      m_diagnostics.error(m_reuse.span,
                          "this stage has no tests that 'reuse-tests' could tell apart",
                          "give it an 'each', or 'keys' and a command that reads $CI_DRIVER_TESTS");
    }
  }

  void check_shards() {
    const auto refuse = [&](const LocatedTemplate& text, const char* hint) {
      if (reads_shard(text)) {
        m_diagnostics.error(text.span,
                            "ci-driver deals the tests of a stage with 'reuse-tests' to its "
                            "shards, so it cannot use 'shard'",
                            hint);
      }
    };
    for (const Named<LocatedTemplate>& variable : env_of(m_matrix, *m_cell.job)) {
      refuse(variable.value, "move this variable to the stages that need it");
    }
    const char* const hint =
        "run all the tests that $CI_DRIVER_TESTS lists, or every item of 'each'";
    for (const auto& [stage, recipe] : m_step.frames()) {
      for (const LocatedTemplate* text : texts_of(*stage)) {
        refuse(*text, hint);
      }
      for (const Named<LocatedTemplates>& list : stage->each) {
        std::ranges::for_each(list.value, [&](const auto& entry) { refuse(entry, hint); });
      }
      if (stage->condition) {
        refuse(*stage->condition, "every shard must run the stage");
      }
      if (recipe && recipe->is_built_in) {
        check_built_in_shards(*recipe);
        return;
      }
      for (const Named<Argument>& input :
           recipe ? recipe->inputs : std::vector<Named<Argument>>()) {
        std::ranges::for_each(input.value.items, [&](const auto& item) { refuse(item, hint); });
      }
    }
  }

  /// A test runner's plug-in takes its share from ci-driver, unless ci-driver deals items.
  void check_built_in_shards(const Recipe& recipe) {
    const auto texts = texts_of(*m_step.frames().back().stage);
    if (test_runner_of(m_step).empty() &&
        std::ranges::any_of(texts, [](const auto* text) { return reads_shard(*text); })) {
      m_diagnostics.error(
          m_reuse.span,
          fmt::format("ci-driver would deal the items of 'each' to shards, and recipe '{}' would "
                      "deal their tests again",
                      recipe.name),
          "take out 'each' or 'shards'");
    }
  }

  void check_patterns(const LocatedTemplates& texts) {
    Patterns patterns;
    for (const LocatedTemplate& text : texts) {
      for (const std::string& pattern : render_list({text}, m_context)) {
        try {
          patterns.push_back(Pattern::parse(pattern));
        } catch (const SyntaxError& error) {
          m_diagnostics.error(text.span,
                              fmt::format("bad pattern '{}': {}", pattern, error.what()));
          return;
        }
      }
    }
    if (!patterns.empty() && std::ranges::all_of(patterns, &Pattern::subtracts)) {
      m_diagnostics.error(texts.front().span, "these patterns only subtract, so they match nothing",
                          "put '**' first to mean everything else");
    }
  }

  void link_keys_file(const LocatedTemplate& keys) {
    const std::string written = render(keys, m_context);
    if (written.empty() && !keys.value.is_constant()) {
      return;
    }
    if (const auto why = why_not_inside(written)) {
      m_diagnostics.error(keys.span, fmt::format("'{}' cannot be a keys file: {}", written, *why));
      return;
    }
    const std::string path = path_from_root(written);
    bool is_made = false;
    Strings outputs;
    for (const std::size_t need : m_cell.needs()) {
      Cell& producer = m_matrix.cells[need];
      std::ranges::copy(producer.outputs, std::back_inserter(outputs));
      if (makes_file(producer, path)) {
        add_unique(producer.keys_files, path);
        std::ranges::sort(producer.keys_files);
        is_made = true;
      }
    }
    if (!is_made) {
      m_diagnostics.error(
          keys.span,
          fmt::format("'{}' is not among the outputs of the jobs that '{}' needs", path,
                      m_cell.job->name),
          outputs.empty()
              ? "write it in a job that has it under 'outputs', and put that job in 'needs'"
              : "those are " + join_some(outputs, 5));
    }
  }

  Matrix& m_matrix;
  const Cell& m_cell;
  const Step& m_step;
  const ReuseTests& m_reuse;
  expr::Context m_context;
  Diagnostics& m_diagnostics;
};

}  // namespace

void link_keyed_stages(Matrix& matrix, Diagnostics& diagnostics) {
  for (Cell& cell : matrix.cells) {
    for (const Step& step : steps_of(matrix, cell)) {
      if (step.narrowed_by()) {
        cell.reuses_tests = true;
        KeyedStepChecker(matrix, cell, step, diagnostics).check_and_link();
      }
    }
  }
}

}  // namespace ci_driver::matrix
