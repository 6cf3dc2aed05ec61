#include "ci_driver/report/advice.hpp"

#include <map>
#include <string>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "ci_driver/base/unicode.hpp"
#include "ci_driver/matrix/load.hpp"
#include "ci_driver/plan/input_sets.hpp"
#include "ci_driver/report/undeclared.hpp"

namespace ci_driver::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A matrix whose lists of patterns can be added to, as text.
struct AdvisedMatrix {
  Strings ignore{"'**.md'", "docs"};
  std::map<std::string, Strings> areas{{"common", {"cmake"}},
                                       {"cpp", {"src", "'**.cpp'"}},
                                       {"python", {"py", "'!py/vendor'"}},
                                       {"tools", {"tools/**"}}};
  Strings areas_of_test{"common", "python"};
  Strings key{"llvm.txt"};

  [[nodiscard]] matrix::Matrix load() const {
    std::string text = "version: 1\nplatforms: {cpu: {runs-on: any}}\nareas:\n";
    for (const auto& [name, patterns] : areas) {
      text += fmt::format("  {}: [{}]\n", name, join(patterns, ", "));
    }
    text += fmt::format(
        "ignore: [{}]\n"
        "caches:\n"
        "  llvm: {{path: out, key: [{}], stages: [run: 'true']}}\n"
        "jobs:\n"
        "  test: {{platforms: cpu, areas: [{}], stages: [run: 'true']}}\n"
        "  build: {{platforms: cpu, needs: llvm, areas: [common, cpp, tools], "
        "stages: [run: 'true']}}\n"
        "  lint: {{platforms: cpu, stages: [run: 'true']}}\n",
        join(ignore, ", "), join(key, ", "), join(areas_of_test, ", "));
    Diagnostics diagnostics;
    auto matrix = matrix::load("matrix.yaml", text, diagnostics);
    if (!matrix) {
      throw UserError("{} in\n{}", diagnostics.all().front().message, text);
    }
    return std::move(*matrix);
  }

  [[nodiscard]] plan::Declarations declarations() const { return plan::declarations_of(load()); }

  void follow(const Advice& advice) {
    for (const MatrixEdit& edit : advice.edits) {
      if (edit.kind == MatrixEdit::Kind::job_area) {
        areas_of_test.push_back(edit.area);
      }
      for (const std::string& pattern : edit.patterns) {
        list_of(edit).push_back(as_yaml(pattern));
      }
    }
  }

  Strings& list_of(const MatrixEdit& edit) {
    if (edit.kind == MatrixEdit::Kind::area) {
      return areas.at(edit.area);
    }
    return edit.kind == MatrixEdit::Kind::key ? key : ignore;
  }
};

/// Those of the files that the planner does not count as the cell's inputs, as a result spells
/// them.
OpenedPaths::Paths undeclared_in(const matrix::Matrix& matrix, const CellId& cell,
                                 const Strings& files) {
  const auto index = static_cast<std::size_t>(matrix.find_cell(cell.text()) - matrix.cells.data());
  plan::InputSets sets(matrix, Tier::presubmit, std::nullopt, index);
  OpenedPaths::Paths left;
  for (const std::string& file : files) {
    if (!sets.is_declared(index, file, false)) {
      left.insert(valid_utf8(file));
    }
  }
  return left;
}

Advice advice_for(const OpenedPaths::Paths& files, const std::string& cell = "test@cpu") {
  return advise(AdvisedMatrix().declarations(), CellId::parse(cell), files);
}

Strings patterns_for(const OpenedPaths::Paths& files) {
  return advice_for(files).edits.back().patterns;
}

std::string advice_in_words(const OpenedPaths::Paths& files, const std::string& cell = "test@cpu") {
  return render_observed(
      {group_undeclared(AdvisedMatrix().declarations(), {{CellId::parse(cell), {files}}})},
      Painter(false), 10);
}

TEST(Advice, NamesAFewFilesAndTheFolderOfMany) {
  EXPECT_THAT(patterns_for({"src/a/x", "src/a/y"}), ElementsAre("src/a/x", "src/a/y"));
  EXPECT_THAT(patterns_for({"src/a/x", "src/a/y", "src/a/z"}), ElementsAre("src/a/*"));
  EXPECT_THAT(patterns_for({"src/a/b/w", "src/a/x", "src/a/y", "src/a/z", "src/main"}),
              ElementsAre("src/main", "src/a/**"));
  EXPECT_THAT(patterns_for({"src/a/x", "src/b/x", "src/c/x", "src/d/x", "src/e/x"}),
              ElementsAre("src/**"));
}

TEST(Advice, LeavesOtherJobsTheFilesThatNoAreaClaims) {
  EXPECT_THAT(patterns_for({"lib/a.cpp", "lib/b.cpp", "lib/c.cpp"}), ElementsAre("lib/*.cpp"));
  EXPECT_THAT(patterns_for({"lib/a.cpp", "lib/b.cpp", "lib/c.cpp", "lib/d/e.cpp"}),
              ElementsAre("lib/**/*.cpp"));
}

TEST(Advice, NeverTakesTheWholeRepository) {
  OpenedPaths::Paths files{"src/x"};
  for (int i = 0; i < 20; ++i) {
    files.insert(fmt::format("{}.cpp", i));
  }
  EXPECT_THAT(patterns_for(files), ElementsAre("*.cpp", "src/x"));
}

TEST(Advice, PrefersAnAreaThatNoOtherJobHas) {
  EXPECT_THAT(advice_in_words({"src/env.sh"}), HasSubstr("add it to the end of area python\n"));
}

TEST(Advice, GivesTheJobAnAreaThatHoldsLittleElse) {
  EXPECT_THAT(advice_in_words({"tools/a", "tools/b", "tools/c"}),
              HasSubstr("give the job area tools\n"));
  EXPECT_THAT(patterns_for({"tools/a"}), ElementsAre("tools/a"));
}

TEST(Advice, TakesAFileOutOfIgnore) {
  const std::string out = "take it out of `ignore` by ending that list with '!py/a.md'";
  EXPECT_THAT(advice_in_words({"py/a.md"}), HasSubstr(out + "\n"));
  EXPECT_THAT(advice_in_words({"py/a.md"}, "lint@cpu"), HasSubstr(out + "\n"));
  EXPECT_THAT(advice_in_words({"py/a.md"}, "build@cpu"), HasSubstr(out + ", and add it to area "));
  EXPECT_THAT(advice_in_words({"py/a.md"}, "llvm@cpu"),
              HasSubstr(": add it to its `key`, which builds it once more\n"));
}

TEST(Advice, DoesWithoutUsableDeclarations) {
  const CellId cell = CellId::parse("test@cpu");
  const std::vector<MatrixEdit> plain{{MatrixEdit::Kind::area, "", {"a"}}};
  EXPECT_EQ(advise({}, cell, {"a"}).edits, plain);
  EXPECT_EQ(advise({{"[oops"}, {}, {{"test@cpu", {Strings{"gone"}}}}}, cell, {"a"}).edits, plain);
}

TEST(Advice, CopesWithAPathOfAnyDepth) {
  EXPECT_EQ(patterns_for({std::string(1'000'000, '/')}).size(), 1U);
}

RC_GTEST_PROP(Advice, DeclaresEveryFileOnceItIsPasted, ()) {
  const auto folder = rc::gen::element<std::string>("", "src/", "py/", "py/vendor/", "docs/",
                                                    "tools/", "!x/", "[a]/", "a b/", "\xff/");
  const auto piece = rc::gen::element<std::string>(
      "a", "b", ".md", ".cpp", "*", "?", "[", "]", "{", "}", ",", "!", "\\", "\\x41", "'", "\"",
      " ", "#", ": ", "- ", "&", "${{", "~", "null", "\n", "\t", "\xc2\x85", "é", "\x80");
  Strings files(*rc::gen::inRange<std::size_t>(1, 30));
  for (std::string& file : files) {
    file = *folder + *folder + *piece + *rc::gen::oneOf(piece, rc::gen::just<std::string>(""));
  }
  const CellId cell = CellId::parse(*rc::gen::element("test@cpu", "lint@cpu", "llvm@cpu"));
  static const matrix::Matrix before = AdvisedMatrix().load();
  const OpenedPaths opened{undeclared_in(before, cell, files)};
  RC_ASSERT(without_declared(plan::declarations_of(before), cell, opened) == opened);

  AdvisedMatrix text;
  text.follow(advise(plan::declarations_of(before), cell, opened.files));
  const matrix::Matrix after = text.load();
  RC_ASSERT(undeclared_in(after, cell, files).empty());
  RC_ASSERT(without_declared(plan::declarations_of(after), cell, opened).empty());
}

}  // namespace
}  // namespace ci_driver::report
