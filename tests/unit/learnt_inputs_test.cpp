#include "ci_driver/plan/learnt_inputs.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ci_driver/core/differences.hpp"
#include "ci_driver/facts/gather.hpp"
#include "ci_driver/facts/made_files.hpp"
#include "ci_driver/facts/opened_files.hpp"
#include "ci_driver/facts/sources_of_cells.hpp"
#include "ci_driver/facts/writes.hpp"
#include "ci_driver/matrix/load.hpp"
#include "ci_driver/plan/planner.hpp"
#include "ci_driver/process/command.hpp"

namespace ci_driver::facts {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Pair;

constexpr std::string_view k_learning_matrix = R"(
version: 1
platforms: {{cpu: {{runs-on: x}}}}
ignore: [docs]
areas: {{own: [src, {}], rest: [data, water, lib, "*.*"]}}
caches:
  llvm: {{path: out, key: water/pin, stages: [run: "true"], {}}}
jobs:
  test: {{areas: own, stages: [run: "true"], {}}}
  after: {{areas: own, needs: test, stages: [run: "true"]}}
  rest: {{areas: rest, needs: llvm, stages: [run: "true"]}}
)";

/// A repository in which the job `test` reads only `src`, until it learns more.
class LearntInputsTest : public testing::Test {
protected:
  void SetUp() override {
    shell(R"(git init; mkdir -p src data/sub water docs
             for f in src/a data/a data/sub/b water/env.sh water/pin docs/a ci.yaml; do
               echo $f > $f
             done)");
    commit();
  }

  void shell(const std::string& script) const {
    const process::Command command{
        {"sh", "-ec", "git() { command git -c user.name=a -c user.email=a@b \"$@\"; }\n" + script},
        m_folder.path(),
        {{"PATH", "/usr/bin:/bin"}}};
    ASSERT_TRUE(process::run(command, [](std::string_view /*output*/) {}).ok()) << script;
  }
  void commit() const { shell("git add -A; git commit -m change"); }
  void add_submodule() const {
    shell("git init lib; cd lib; mkdir in; touch in/a b; git add -A; git commit -m a");
    commit();
  }

  [[nodiscard]] matrix::Matrix load() const {
    Diagnostics diagnostics;
    matrix::Matrix matrix =
        matrix::load("test", fmt::format(k_learning_matrix, area, cache_keys, job_keys),
                     diagnostics)
            .value();
    matrix.learnt = learnt;
    matrix.is_learnt_unknown = is_learnt_unknown;
    return matrix;
  }
  [[nodiscard]] std::size_t index_of(std::string_view cell) const {
    const matrix::Matrix matrix = load();
    return static_cast<std::size_t>(matrix.find_cell(cell) - matrix.cells.data());
  }
  [[nodiscard]] Sources sources() const {
    Sources sources{.workspace = m_folder.path(),
                    .matrix_file = "ci.yaml",
                    .base = base,
                    .changed_files = changed_files,
                    .keeps_listings = true};
    sources.context.uses_work_tree = uses_work_tree;
    return sources;
  }
  [[nodiscard]] Snapshot snapshot() const {
    return take_snapshot(load(), Tier::presubmit, sources());
  }

  [[nodiscard]] plan::PlannedCell planned(std::string_view cell = "test@cpu") const {
    const matrix::Matrix matrix = load();
    Snapshot files = empty_snapshot(matrix, Tier::presubmit, sources());
    const plan::Facts facts = gather(matrix, sources(), files);
    return *make_plan(matrix, facts, files.input_sets).find(cell);
  }
  [[nodiscard]] std::string fingerprint(std::string_view cell = "test@cpu") const {
    return planned(cell).fingerprint.value();
  }
  [[nodiscard]] bool is_as_if_nothing_learnt() {
    const std::string with = fingerprint();
    const LearntInputs saved = std::exchange(learnt, {});
    const std::string without = fingerprint();
    learnt = saved;
    return with == without;
  }
  void learn(OpenedPaths opened) { learnt = {{"test@cpu", std::move(opened)}}; }

  /// Makes and commits a change. Returns why it selects `test`, or nothing. The work tree and the
  /// commit must agree on that, and so must the fingerprint.
  std::string reason_after(const std::string& script) {
    const std::string before = fingerprint();
    shell(script);
    const plan::PlannedCell edited = planned();
    commit();
    base = "HEAD~";
    uses_work_tree = false;
    const plan::PlannedCell committed = planned();
    base = "HEAD";
    uses_work_tree = true;
    EXPECT_EQ(edited.reason, committed.reason) << script;
    EXPECT_EQ(edited.fingerprint, committed.fingerprint) << script;
    EXPECT_EQ(edited.action == plan::Action::run, edited.fingerprint != before) << script;
    return edited.action == plan::Action::run ? edited.reason : "";
  }

  [[nodiscard]] Strings undeclared_files(std::string_view cell = "test@cpu") const {
    const Snapshot now = snapshot();
    const observe::RepositoryFiles files = repository_files(now);
    const std::vector<bool> declared = declared_among(files, now, load(), index_of(cell));
    Strings paths;
    for (std::size_t i = 0; i < declared.size(); ++i) {
      if (!declared[i]) {
        paths.push_back(files.paths[i]);
      }
    }
    return paths;
  }

  // NOLINTBEGIN(*-non-private-member-variables-in-classes): the tests' settings.
  std::string area = "none";
  std::string job_keys;
  std::string cache_keys;
  LearntInputs learnt;
  bool is_learnt_unknown = false;
  std::string base = "HEAD";
  bool uses_work_tree = true;
  std::optional<std::string> changed_files;
  // NOLINTEND(*-non-private-member-variables-in-classes)

private:
  TemporaryFolder m_folder;
};

TEST_F(LearntInputsTest, AFileSelectsItsCellAndItsDependants) {
  learn({{"water/env.sh", "docs/a"}});
  EXPECT_EQ(reason_after("echo >> data/a"), "");
  EXPECT_EQ(reason_after("echo >> water/env.sh"),
            "water/env.sh changed, which it opened in an earlier run");
  EXPECT_THAT(reason_after("chmod +x docs/a"), HasSubstr("docs/a changed"));

  const std::string dependant = fingerprint("after@cpu");
  shell("echo >> docs/a");
  EXPECT_EQ(planned("after@cpu").reason, "it needs test@cpu, which the change touches");
  EXPECT_NE(fingerprint("after@cpu"), dependant);
}

TEST_F(LearntInputsTest, WhatIsGoneStillCounts) {
  learn({{"water/env.sh"}});
  EXPECT_NE(reason_after("rm water/env.sh"), "");
  EXPECT_FALSE(is_as_if_nothing_learnt());
  EXPECT_NE(reason_after("mkdir water/env.sh; touch water/env.sh/a"), "");
  EXPECT_NE(reason_after("echo > water/env.sh/a"), "");

  learn({{}, {"data/sub"}});
  EXPECT_NE(reason_after("rm -r data/sub"), "");
  EXPECT_FALSE(is_as_if_nothing_learnt());
}

TEST_F(LearntInputsTest, WhatIsDeclaredDropsOut) {
  learn({{"water/env.sh", "water/gone"}, {"data", "data/gone"}});
  area = "water";
  EXPECT_FALSE(is_as_if_nothing_learnt());
  area = "water, data";
  EXPECT_TRUE(is_as_if_nothing_learnt());
  area = "water";
  job_keys = "not-inputs: data";
  EXPECT_TRUE(is_as_if_nothing_learnt());
  EXPECT_EQ(reason_after("touch data/new"), "");
}

TEST_F(LearntInputsTest, NotInputsAreInTheDefinitionAndSpareWhatIsDeclared) {
  const std::string job = fingerprint();
  const std::string cache = fingerprint("llvm@cpu");
  job_keys = cache_keys = "not-inputs: []";
  EXPECT_EQ(fingerprint(), job);
  EXPECT_EQ(fingerprint("llvm@cpu"), cache);

  job_keys = cache_keys = "not-inputs: src";
  EXPECT_NE(fingerprint(), job);
  EXPECT_NE(fingerprint("llvm@cpu"), cache);
  EXPECT_EQ(reason_after("echo >> src/a"), "src/a is in area own");
}

TEST_F(LearntInputsTest, AFolderCountsByTheNamesInIt) {
  learn({{}, {"data"}});
  EXPECT_EQ(reason_after("echo >> data/a"), "");
  EXPECT_EQ(reason_after("touch data/sub/c; rm data/sub/b"), "");
  EXPECT_EQ(reason_after("touch data/new.txt"),
            "data/new.txt was added to data, which it listed in an earlier run");
  EXPECT_THAT(reason_after("mkdir -p data/x/y; touch data/x/y/z"),
              HasSubstr("data/x was added to data,"));
  EXPECT_THAT(reason_after("rm -r data/sub"), HasSubstr("data/sub was removed from data,"));

  learn({{}, {"."}});
  EXPECT_EQ(reason_after("touch data/b"), "");
  EXPECT_THAT(reason_after("touch b.txt"), HasSubstr("b.txt was added to the root folder,"));
}

TEST_F(LearntInputsTest, AListOfChangedFilesSelectsWhereItCannotTell) {
  learn({{}, {"data"}});
  changed_files = "data/sub/b";
  EXPECT_THAT(planned().reason, HasSubstr("data/sub may have been added to or removed from data"));
  shell("echo >> data/sub/b");
  EXPECT_EQ(planned().action, plan::Action::skip);
}

TEST_F(LearntInputsTest, ReplayKnowsWhichNamesChanged) {
  learn({{}, {"data"}});
  shell("touch data/sub/c; git add -A; git commit -m a; mkdir data/x; touch data/x/y");
  commit();
  const matrix::Matrix matrix = load();
  plan::Replay replay(matrix, "", "ci.yaml");
  for_each_commit(sources().workspace, "HEAD~2..HEAD",
                  [&](const plan::PastCommit& past, std::size_t /*count*/) { replay.add(past); });
  EXPECT_FALSE(has(replay.rows().at(0).running, "test@cpu"));
  EXPECT_TRUE(has(replay.rows().at(1).running, "test@cpu"));
}

TEST_F(LearntInputsTest, ALinkCountsWithTheFileThatItLeadsTo) {
  shell("ln -s ../data/a water/file; ln -s ../data/sub water/folder");
  commit();
  learn({{"water/file", "water/folder"}});
  EXPECT_NE(reason_after("echo >> data/a"), "");
  EXPECT_EQ(reason_after("echo >> data/sub/b"), "");
  EXPECT_NE(reason_after("ln -sfn ../docs water/folder"), "");

  learn({{"data/a"}});
  shell("ln -s ../data/a src/link");
  EXPECT_TRUE(is_as_if_nothing_learnt());
}

TEST_F(LearntInputsTest, APathInASubmoduleCountsByTheSubmodule) {
  add_submodule();
  const std::string edit = "cd lib; echo >> b; git commit -am b";
  for (const OpenedPaths& opened : {OpenedPaths{{"lib/in/a"}}, OpenedPaths{{}, {"lib/in"}}}) {
    learn(opened);
    EXPECT_EQ(reason_after(edit), "lib changed, which it opened in an earlier run");
    EXPECT_FALSE(planned().reads_submodule);
    job_keys = "not-inputs: lib/in";
    EXPECT_TRUE(is_as_if_nothing_learnt());
    EXPECT_EQ(reason_after(edit), "");
    job_keys = "";
  }
  area = "lib/b";
  EXPECT_TRUE(is_as_if_nothing_learnt());
}

TEST_F(LearntInputsTest, TheMatrixFileCountsByContent) {
  area = "ci.yaml";
  learn({{"ci.yaml"}});
  EXPECT_NE(reason_after("echo >> ci.yaml"), "");
}

TEST_F(LearntInputsTest, ANameThatIsNotUtf8Matches) {
  shell("mkdir data/\xff; touch data/\xff/\xfe 'data/\\xfd'");
  commit();
  learn({{"data/\\xff/\\xfe", "data/\\xfd"}, {"data/\\xff"}});
  EXPECT_NE(reason_after("echo > data/\xff/\xfe"), "");
  EXPECT_NE(reason_after("touch data/\xff/new"), "");
  EXPECT_NE(reason_after("echo > 'data/\\xfd'"), "");
}

TEST_F(LearntInputsTest, WhatACachesBuildLeavesBehindDoesNotChangeItsKey) {
  learnt = {{"llvm@cpu", {{"build/log"}, {".", "build"}}}};
  const matrix::Matrix matrix = load();
  const std::string before = fingerprint("llvm@cpu");
  Snapshot start = snapshot();
  const MadeFiles made(matrix, start);
  shell("mkdir build; touch build/log");
  made.note(*matrix.find_cell("llvm@cpu"));
  EXPECT_EQ(fingerprint("llvm@cpu"), before);
  EXPECT_FALSE(has(undeclared_files("llvm@cpu"), "build/log"));
  const Snapshot now = snapshot();
  EXPECT_EQ(rehash(now, matrix, Tier::presubmit, "ci.yaml").digests, now.digests);

  shell("touch build/mine");
  EXPECT_NE(fingerprint("llvm@cpu"), before);
}

TEST_F(LearntInputsTest, WithoutTheRecordsAnyOtherFileSelects) {
  is_learnt_unknown = true;
  job_keys = "not-inputs: data";
  EXPECT_EQ(planned().action, plan::Action::skip);
  shell("echo >> data/a; echo >> docs/a");
  EXPECT_EQ(planned().reason, "docs/a changed, and the record of what it opens could not be read");
}

TEST_F(LearntInputsTest, CellsShareAGroupOnlyIfTheyDeclareTheSame) {
  const OpenedPaths opened{{"src/a", "data/a"}};
  learnt = {{"test@cpu", opened}, {"after@cpu", opened}, {"rest@cpu", opened}};
  EXPECT_EQ(snapshot().input_sets.learnt_groups().size(), 2);
  shell("echo >> src/a");
  EXPECT_THAT(planned("rest@cpu").reason, HasSubstr("src/a changed, which it opened"));
}

TEST_F(LearntInputsTest, ListingsNameTheFileAndTheFolder) {
  learn({{"water/env.sh"}, {"data"}});
  const matrix::Matrix matrix = load();
  Blobs blobs;
  const auto list = [&] {
    Snapshot now = snapshot();
    plan::FingerprintLister lister(matrix, {}, now.input_sets, now.digests, {}, *now.listings);
    const Fingerprint listed = lister.of(index_of("test@cpu"));
    blobs.merge(lister.blobs());
    return listed;
  };
  const Fingerprint before = list();
  shell("echo >> water/env.sh; touch data/new");
  const Fingerprint after = list();
  ListingReader reader(blobs);
  const Differences differences = find_differences(before, after, reader, {}).value();
  Strings names;
  std::ranges::transform(differences, std::back_inserter(names), &Difference::what);
  EXPECT_THAT(names, ElementsAre("data/", "water/env.sh"));
}

TEST_F(LearntInputsTest, KeyedStagesSeeNoNewNameInADeclaredFile) {
  area = "'data/*.py'";
  learn({{"water/env.sh", "water/gone"}, {"data"}});
  const auto inputs = [&] {
    return sources_of_cells(load(), snapshot(), Tier::presubmit, "ci.yaml", {index_of("test@cpu")})
        .value();
  };
  const cutoff::CellInputs before = inputs();
  EXPECT_TRUE(before.files.contains("water/env.sh"));
  EXPECT_THAT(before.learnt, ElementsAre(Pair("data/", testing::_), Pair("water/gone", "")));
  shell("touch data/test.py");
  EXPECT_EQ(inputs().learnt, before.learnt);
  shell("touch data/new.txt");
  EXPECT_NE(inputs().learnt, before.learnt);
}

TEST_F(LearntInputsTest, CheckpointsSeeEditsAndNewNames) {
  learn({{"water/env.sh"}, {"data"}});
  const matrix::Matrix matrix = load();
  const Writes writes(matrix, Tier::presubmit, sources().workspace, "ci.yaml");
  const matrix::Cell& cell = *matrix.find_cell("test@cpu");
  EXPECT_EQ(writes.find_input(cell, {"data/a", "water/env.sh"}, {}), "water/env.sh");
  EXPECT_EQ(writes.find_input(cell, {"data/a", "water/new"}, {"water/new"}), std::nullopt);
  EXPECT_EQ(writes.find_input(cell, {"data/new"}, {"data/new"}), "data/new");
}

TEST_F(LearntInputsTest, TheUndeclaredPartIsWhatStillCounts) {
  area = "data/sub";
  job_keys = "not-inputs: docs";
  Snapshot now = snapshot();
  const OpenedPaths opened{{"src/a", "docs/a", "data/a", "water/gone"}, {"data", "data/sub"}};
  EXPECT_EQ(plan::undeclared_part(opened, now.input_sets, index_of("test@cpu"),
                                  list_files(now.workspace)),
            (OpenedPaths{{"data/a", "water/gone"}, {"data"}}));
}

TEST_F(LearntInputsTest, RepositoryFilesIncludeThoseOfSubmodules) {
  add_submodule();
  shell(
      "touch lib.txt; ln -s ../src water/link; rm -r data docs; echo '*.o' > .gitignore; touch "
      "a.o");
  commit();
  const Strings expected{".gitignore", "ci.yaml",      "lib.txt",    "lib/b",    "lib/in/a",
                         "src/a",      "water/env.sh", "water/link", "water/pin"};
  for (const bool is_work_tree : {false, true}) {
    uses_work_tree = is_work_tree;
    const observe::RepositoryFiles files = repository_files(snapshot());
    EXPECT_EQ(files.paths, expected);
    EXPECT_THAT(files.links, ElementsAre(Pair("water/link", "src")));
  }
  shell("touch lib/new src/new");
  EXPECT_THAT(repository_files(snapshot()).paths, IsSupersetOf({"lib/new", "src/new"}));
}

TEST_F(LearntInputsTest, DeclaredIsWhatTheCellsOwnFingerprintCovers) {
  add_submodule();
  shell("ln -s ../data/sub src/link; mkdir out; touch out/kept");
  commit();
  learn({{"data/a"}});
  area = "lib/b, ci.yaml";
  job_keys = "not-inputs: docs";
  EXPECT_THAT(undeclared_files(), ElementsAre("ci.yaml", "data/a", "water/env.sh", "water/pin"));
  EXPECT_THAT(undeclared_files("rest@cpu"), ElementsAre("ci.yaml", "docs/a", "src/a", "src/link"));
  cache_keys = "not-inputs: ['**', '!out', '!water']";
  EXPECT_THAT(undeclared_files("llvm@cpu"), ElementsAre("water/env.sh"));

  job_keys = "env: {A: ./ci.yaml}, setup: [run: pip install -r src/needs.txt]";
  shell("echo '-r ../water/pin' > src/needs.txt");
  EXPECT_THAT(undeclared_files(), ElementsAre("data/a", "docs/a", "water/env.sh"));
}

TEST_F(LearntInputsTest, RehashingGivesWhatTheNextPlanWill) {
  add_submodule();
  shell("ln -s ../data/sub src/link");
  commit();
  const OpenedPaths opened{{"data/a", "data/sub/b", "lib/b", "water/gone"}, {".", "data"}};
  for (const bool is_work_tree : {false, true}) {
    uses_work_tree = is_work_tree;
    learnt = {{"rest@cpu", {{"src/a"}}}, {"llvm@cpu", {{"docs/a"}}}};
    const Snapshot start = snapshot();
    learn(opened);
    const Strings expected = snapshot().digests;
    EXPECT_EQ(rehash(start, load(), Tier::presubmit, "ci.yaml").digests, expected);
    const auto digest_of = [&](const OpenedPaths& paths) {
      return digest_of_opened(start, load(), index_of("test@cpu"), paths, Tier::presubmit,
                              "ci.yaml");
    };
    EXPECT_EQ(digest_of(opened), expected.back());
    EXPECT_THAT(digest_of({{"src/a"}}), IsEmpty());

    const Snapshot bare{start.workspace, {load(), Tier::presubmit, "ci.yaml"}, start.checkout};
    EXPECT_EQ(
        digest_of_opened(bare, load(), index_of("test@cpu"), opened, Tier::presubmit, "ci.yaml"),
        expected.back());
  }
}

}  // namespace
}  // namespace ci_driver::facts
