#include "ci_driver/facts/clean_checkout.hpp"

#include <gtest/gtest.h>

#include "ci_driver/facts/gather.hpp"
#include "ci_driver/facts/own_files.hpp"
#include "ci_driver/matrix/load.hpp"
#include "repository_fixture.hpp"

namespace ci_driver::facts {
namespace {

constexpr std::string_view k_matrix_with_needs = R"(
version: 1
platforms: {cpu: {runs-on: x}}
areas: {src: src/**, lib: [lib, lib/**]}
caches:
  tools: {path: tools, key: src/a, stages: [run: make]}
jobs:
  build: {areas: lib, outputs: out/*.so, stages: [run: make]}
  test: {needs: [build, tools], areas: src, outputs: logs, stages: [run: make]}
  lint: {areas: src, stages: [run: make]}
)";

class CleanCheckoutTest : public RepositoryFixture {
protected:
  void SetUp() override {
    shell(
        "git init; mkdir src; echo a > src/a; echo b > src/b; ln -s a src/link; "
        "printf '%s\\n' __pycache__ out tools logs > .gitignore; git add .; git commit -m.");
  }

  void add_submodule() const {
    shell(
        "git init lib; (cd lib; echo c > c; echo '*.o' > .gitignore; git add .; git commit -m.); "
        "git submodule add ./lib lib; git submodule absorbgitdirs; git commit -m.");
  }

  /// As in Actions, the snapshot is of the commit.
  [[nodiscard]] Snapshot snapshot(const fs::path& workspace, bool uses_work_tree = false) const {
    return take_snapshot(matrix, Tier::presubmit,
                         {.workspace = workspace, .context = {.uses_work_tree = uses_work_tree}});
  }

  [[nodiscard]] bool is_clean(const Snapshot& taken, std::string_view job = "test") const {
    const auto cell = std::ranges::find_if(
        matrix.cells, [&](const matrix::Cell& each) { return each.job->name == job; });
    return is_clean_checkout(taken, matrix, static_cast<std::size_t>(cell - matrix.cells.begin()));
  }

  /// Makes `change` in a new copy of the repository, once the snapshot has been taken.
  [[nodiscard]] bool is_clean_after(const std::string& change,
                                    std::string_view job = "test") const {
    const TemporaryFolder copy;
    shell(fmt::format("cp -a . {0}; git -C {0} status", shell_quote(copy.path().native())));
    const Snapshot taken = snapshot(copy.path());
    shell(fmt::format("cd {}; {}", shell_quote(copy.path().native()), change));
    return is_clean(taken, job);
  }

  Diagnostics diagnostics;
  matrix::Matrix matrix = matrix::load("test", k_matrix_with_needs, diagnostics).value();
};

TEST_F(CleanCheckoutTest, MayHaveWhatHidesNoSource) {
  for (const char* change :
       {"true", "touch src/a; touch -h src/link", "mkdir -p empty/too src/__pycache__",
        "mkdir .ci-driver; touch .ci-driver/x",
        "mkdir -p out tools/bin; touch out/a.so tools/bin/cc",
        "git rm --cached src/a; git add src/a", "git update-index --index-version 4",
        "git config core.autocrlf true; rm src/a; git checkout src/a; touch src/a"}) {
    EXPECT_TRUE(is_clean_after(change)) << change;
  }
}

TEST_F(CleanCheckoutTest, HasNoOtherFile) {
  for (const char* change :
       {"touch new", "mkdir -p src/__pycache__/x; touch src/__pycache__/x/a.pyc",
        "mkdir out; touch out/a.so out/a.o", "mkdir logs; touch logs/own", "ln -s src elsewhere",
        "git init src/other"}) {
    EXPECT_FALSE(is_clean_after(change)) << change;
  }
  EXPECT_FALSE(is_clean_after("mkdir out; touch out/a.so", "lint"));
}

TEST_F(CleanCheckoutTest, HasNoEditAndLacksNothing) {
  for (const char* change :
       {"echo A > src/a", "echo longer > src/a", "chmod +x src/a", "rm src/a", "rm -r src",
        "ln -sf b src/link", "echo A > src/a; git add src/a", "git rm src/b",
        "echo A > src/a; git commit -am.", "touch new; git add -N new",
        "git update-index --assume-unchanged src/a; echo A > src/a", "git sparse-checkout set docs",
        "git sparse-checkout set --sparse-index docs", "echo damaged > .git/index"}) {
    EXPECT_FALSE(is_clean_after(change)) << change;
  }
}

TEST_F(CleanCheckoutTest, IncludesSubmodules) {
  add_submodule();
  EXPECT_TRUE(is_clean_after("true"));
  for (const char* change :
       {"touch lib/c.o", "echo C > lib/c", "echo C > lib/c; git -C lib commit -am."}) {
    EXPECT_FALSE(is_clean_after(change)) << change;
  }
}

TEST_F(CleanCheckoutTest, MayLackASubmoduleOnlyIfTheCellHasNoUseForIt) {
  add_submodule();
  shell("git submodule deinit lib");
  EXPECT_TRUE(is_clean(snapshot(path()), "lint"));
  EXPECT_FALSE(is_clean(snapshot(path()), "build"));
  matrix.learnt[matrix.cells.back().id].files = {"lib/c"};
  EXPECT_FALSE(is_clean(snapshot(path()), "lint"));
}

TEST_F(CleanCheckoutTest, MayHaveOwnFiles) {
  shell("mkdir results; touch results/result.json");
  EXPECT_FALSE(is_clean(snapshot(path(), true)));
  note_own_files(path(), {path() / "results"});
  EXPECT_TRUE(is_clean(snapshot(path(), true)));
}

TEST_F(CleanCheckoutTest, EndsAtTheWorkspace) {
  shell("touch outside; git add outside; mkdir src/out; touch src/out/a.so");
  EXPECT_TRUE(is_clean(snapshot(path() / "src")));
  shell("touch src/inside");
  EXPECT_FALSE(is_clean(snapshot(path() / "src")));
}

}  // namespace
}  // namespace ci_driver::facts
