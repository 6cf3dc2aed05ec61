#include <gtest/gtest.h>

#include "ci_driver/matrix/load.hpp"
#include "ci_driver/matrix/overrides.hpp"

namespace ci_driver::matrix {
namespace {

/// Its last cell has these needs. `build` makes two wheel sets.
Matrix matrix_that_needs(const std::string& needs) {
  const std::string text = R"(
version: 1
platforms: {cpu: {runs-on: x}}
wheels: {core: {job: build}, tools: {job: build}}
jobs:
  lint: {stages: [run: make]}
  build: {outputs: dist, stages: [run: make]}
  test: {stages: [run: make], needs: )" +
                           needs + "}";
  Diagnostics diagnostics;
  return load("test", text, diagnostics).value();
}

Strings job_names_at(const Matrix& matrix, const std::vector<std::size_t>& cells) {
  Strings names;
  for (const std::size_t cell : cells) {
    names.push_back(matrix.cells[cell].job->name);
  }
  return names;
}

Strings needs_of_last_cell(const Matrix& matrix) {
  return job_names_at(matrix, matrix.cells.back().needs());
}

TEST(Dependencies, ComeOnceEachInTheOrderOfTheirFirstMention) {
  const Matrix matrix = matrix_that_needs("[tools, lint, build, core, tools, lint]");
  EXPECT_EQ(needs_of_last_cell(matrix), (Strings{"build", "lint"}));
  const auto wheels = matrix.wheels_of(matrix.cells.back());
  ASSERT_EQ(wheels.size(), 2U);
  EXPECT_EQ(wheels.front().get().name, "tools");
}

TEST(Dependencies, ABuilderIsNeededUntilAllItsWheelsAreOverridden) {
  Matrix matrix = matrix_that_needs("[core, tools, lint]");
  override_wheels(matrix, "core", "run:7");
  EXPECT_EQ(needs_of_last_cell(matrix), (Strings{"build", "lint"}));
  override_wheels(matrix, "tools", "run:7");
  EXPECT_EQ(needs_of_last_cell(matrix), Strings{"lint"});
  // The builder still says which of that run's artifacts has the wheels.
  EXPECT_EQ(job_names_at(matrix, matrix.cells.back().builders_of("core")), Strings{"build"});
}

TEST(Dependencies, ABuilderThatIsAlsoNamedKeepsItsPlaceAfterAnOverride) {
  Matrix matrix = matrix_that_needs("[core, lint, build]");
  override_wheels(matrix, "core", "dir:wheels");
  EXPECT_EQ(needs_of_last_cell(matrix), (Strings{"build", "lint"}));
}

}  // namespace
}  // namespace ci_driver::matrix
