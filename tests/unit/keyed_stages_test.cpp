#include <fmt/core.h>
#include <gtest/gtest.h>

#include "ci_driver/base/path_matcher.hpp"
#include "ci_driver/matrix/load.hpp"
#include "ci_driver/matrix/step.hpp"

namespace ci_driver::matrix {
namespace {

/// Its last cell has this stage, and needs the first.
Matrix matrix_with_stage(std::string_view stage) {
  const std::string text = R"(
version: 1
platforms: {p: {runs-on: x, gpu: gfx942}}
recipes:
  plain: [run: a, run: b]
  mixed: [run: a, {run: b, junit: b.xml}, {run: c, each: [1]}, run: d]
  built: [{run: a, prepares: true}, run: b]
jobs:
  build: {outputs: [out, "lists/*"], stages: [run: make]}
  test:
    needs: build
    stages:
      - )" + std::string(stage);
  Diagnostics diagnostics;
  return load("test", text, diagnostics).value();
}

/// The commands of the steps that `reuse-tests` narrows.
std::string narrowed_by_stage(std::string_view stage) {
  const Matrix matrix = matrix_with_stage(stage);
  std::string commands;
  for (const Step& step : steps_of(matrix, matrix.cells.back())) {
    commands += step.narrowed_by() ? step.frames().back().stage->run->value.source() : "";
  }
  return commands;
}

TEST(KeyedStages, NarrowTheStepsOfARecipeThatHaveTests) {
  EXPECT_EQ(narrowed_by_stage("{recipe: mixed, reuse-tests: {keys: out/k}}"), "bc");
  EXPECT_EQ(narrowed_by_stage("{recipe: plain, reuse-tests: {keys: out/k}}"), "b");
  EXPECT_EQ(narrowed_by_stage("{recipe: plain, each: [1], reuse-tests: {covers: out}}"), "ab");
  EXPECT_EQ(narrowed_by_stage("{recipe: built, each: [1], reuse-tests: {covers: out}}"), "b");
  EXPECT_EQ(narrowed_by_stage("{recipe: mixed}"), "");
}

TEST(KeyedStages, TellTheProducerOfTheirKeysFile) {
  const Matrix matrix =
      matrix_with_stage("{run: a, reuse-tests: {keys: './lists/${{ platform.gpu }}/keys'}}");
  EXPECT_EQ(matrix.cells.front().keys_files, Strings{"lists/gfx942/keys"});
  EXPECT_FALSE(matrix.cells.front().reuses_tests);
  EXPECT_TRUE(matrix.cells.back().reuses_tests);
}

TEST(KeyedStages, CoverAllBelowAFolder) {
  const Matrix matrix = matrix_with_stage(
      "{run: a, each: [1], reuse-tests: {covers: [out, 'src/*-ops', '!out/*.d']}}");
  const Cell& cell = matrix.cells.back();
  const auto reuse = steps_of(matrix, cell).front().test_reuse(timeless_context(cell));
  PathMatcher covers({reuse.value().covers});
  for (const char* path : {"out/a", "out/a/b", "src/gpu-ops/a/b"}) {
    EXPECT_TRUE(covers.any_holds(path)) << path;
  }
  for (const char* path : {"outer", "out/a.d", "out/a.d/b", "src/a"}) {
    EXPECT_FALSE(covers.any_holds(path)) << path;
  }
}

TEST(KeyedStages, PassSelectOnAsShellWords) {
  const auto env = [](std::string_view select, Tier tier) {
    const Matrix matrix = matrix_with_stage(
        fmt::format("{{run: a, reuse-tests: {{keys: out/k, select: {}}}}}", select));
    const Cell& cell = matrix.cells.back();
    return steps_of(matrix, cell).front().invocation(full_context(matrix, cell, {tier})).env;
  };
  const StringMap quoted{{k_select_variable, "-m 'not slow'"}};
  EXPECT_EQ(env(R"("-m 'not slow'")", Tier::presubmit), quoted);
  EXPECT_EQ(env("[-m, not slow]", Tier::presubmit), quoted);
  const char* const by_tier = R"("${{ tier == 'nightly' && '--all' || '' }}")";
  EXPECT_EQ(env(by_tier, Tier::nightly), (StringMap{{k_select_variable, "--all"}}));
  EXPECT_EQ(env(by_tier, Tier::presubmit), StringMap());
}

}  // namespace
}  // namespace ci_driver::matrix
