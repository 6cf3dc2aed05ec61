#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/regex.hpp"
#include "ci_driver/results/last_run.hpp"
#include "ci_driver/results/test_pattern.hpp"

namespace ci_driver::results {
namespace {

TEST(TestPattern, OnlyStarsAndQuestionMarksAreWildcards) {
  EXPECT_TRUE(matches_test("gemm[a-c]*", "gemm[a-c]-fp8"));
  EXPECT_FALSE(matches_test("gemm[a-c]", "gemmb"));
  EXPECT_TRUE(matches_test("gr??e\\", "größe\\"));
  EXPECT_FALSE(matches_test("gemm", "test_gemm"));
  EXPECT_FALSE(matches_test(std::string(99, '*') + "a*a*a*a*a*a*b", std::string(4000, 'a')));
}

RC_GTEST_PROP(TestPattern, AgreesWithARegex, ()) {
  const auto text_of = [](const Strings& letters) {
    return join(*rc::gen::resize(6, rc::gen::container<Strings>(rc::gen::elementOf(letters))), "");
  };
  const std::string pattern = text_of({"a", "ß", "*", "?"});
  const std::string name = text_of({"a", "ß"});
  const Regex regex("^" + replace_all(replace_all(pattern, "?", "."), "*", ".*") + "$");
  RC_ASSERT(matches_test(pattern, name) == regex.found_in(name));
}

TEST(TestPattern, TranslatesTheToolsOwnSpellings) {
  EXPECT_EQ(as_reported("./t/test_a.py::A::B::test[x.py::y/z]"), "t.test_a.A.B::test[x.py::y/z]");
  EXPECT_EQ(as_reported("test_a.py::test_b"), "test_a::test_b");
  EXPECT_EQ(as_reported("MLIR :: a.b/c/ops.mlir"), "MLIR.a_b/c::ops.mlir");
  EXPECT_EQ(as_reported("v1.0 :: ops.mlir"), "v1-0.v1-0::ops.mlir");
  EXPECT_EQ(as_reported("a::b[c :: d]"), "a::b[c :: d]");
  EXPECT_EQ(without_place("smoke (2 of 3)"), "smoke");
  EXPECT_EQ(without_place("matches (gemm_test.cpp:40)"), "matches");
  EXPECT_EQ(without_place("gemm (fp8)"), "gemm (fp8)");
}

Result result_with(Status status, std::vector<TestCase> cases, bool is_narrowed = false) {
  Result result;
  result.status = status;
  result.stages.push_back(
      {.name = "unit", .status = status, .cases = std::move(cases), .is_narrowed = is_narrowed});
  return result;
}

Strings failed_in(const LastRun& last_run) {
  const LastRun stored = decode_last_run(encode(last_run), "it");
  Strings names;
  std::ranges::transform(stored.stages.at(0).failed_tests(), std::back_inserter(names),
                         &KnownTest::name);
  return names;
}

TEST(LastRun, NamesMayHaveAnyBytesAndAFileThatIsCutShortIsRefused) {
  const std::string name("3 a\0\n\xff 1 ", 9);
  const LastRun last_run = last_run_of(result_with(Status::failed, {{name, Outcome::failed}}));
  EXPECT_EQ(failed_in(last_run), Strings{name});
  const std::string bytes = encode(last_run);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(std::ignore = decode_last_run(bytes.substr(0, size), "it"), UserError);
  }
}

TEST(LastRun, AFailureIsForgottenOnlyOnceItsTestHasRunAgain) {
  LastRun last_run = last_run_of(
      result_with(Status::failed, {{"a", Outcome::failed}, {"b", Outcome::failed}, {"c"}}));
  const TestCase not_reached{.name = "b", .outcome = Outcome::skipped, .skip = Skip::not_reached};
  last_run.add(result_with(Status::failed, {{"c", Outcome::failed}, not_reached}, true), false);
  EXPECT_EQ(failed_in(last_run), (Strings{"a", "b", "c"}));
  last_run.add(result_with(Status::cancelled, {{"a"}}), true);
  EXPECT_EQ(failed_in(last_run), (Strings{"b", "c"}));
  last_run.add(result_with(Status::passed, {{"a"}}), true);
  EXPECT_FALSE(last_run.has_failures());
}

TEST(LastRun, ATestBelongsToTheItemBeforeItUnlessTheItemsShareTheirReports) {
  const TestCase one{.name = "one", .log = "one.log"};
  const TestCase two{.name = "two", .log = "two.log"};
  const auto item_of_failure = [](std::vector<TestCase> cases) {
    const LastRun last_run = last_run_of(result_with(Status::failed, std::move(cases)));
    return last_run.stages.at(0).failed_tests().at(0)->item;
  };
  EXPECT_EQ(item_of_failure({one, {"a"}, two, {"b", Outcome::failed}}), "two");
  EXPECT_EQ(item_of_failure({one, two, {"a", Outcome::failed}, {"b"}}), "");
}

TEST(LastRun, AnAllowedFailureDoesNotExplainWhyTheCellFailed) {
  Result result = result_with(Status::failed, {});
  EXPECT_FALSE(last_run_of(result).was_aborted);
  result.stages.at(0).allow_failure = true;
  EXPECT_TRUE(last_run_of(result).was_aborted);
}

TEST(LastRun, AStageThatNoTestExplainsFailsAsAWhole) {
  const TestCase unnamed{std::string(k_unnamed_test), Outcome::failed};
  LastRun last_run = last_run_of(result_with(Status::failed, {{"a"}, unnamed}));
  last_run.add(result_with(Status::passed, {{"a"}}, true), false);
  EXPECT_TRUE(last_run.stages.at(0).failed_as_whole);
}

}  // namespace
}  // namespace ci_driver::results
