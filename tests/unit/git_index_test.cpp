#include "../../src/observe/git_index.hpp"

#include <array>
#include <cstring>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/git/index_file.hpp"
#include "repository_fixture.hpp"

namespace ci_driver::observe {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Commits `src/a` to `src/c`, and dates them and the index to one second long ago, as a checkout
/// would have left them.
constexpr auto k_racy_checkout =
    "git init; mkdir src; for f in a b c; do echo $f > src/$f; done; touch -d @1000 src/*; "
    "git add .; git commit -m.; touch -d @1000 .git/index";

class GitIndexTest : public RepositoryFixture {
protected:
  [[nodiscard]] GitIndex index_at(const fs::path& workspace) {
    return {workspace, [this] {
              ++readings;
              return std::shared_ptr<void>();
            }};
  }

  /// The files directly in `folder` that `script` really opens.
  [[nodiscard]] std::set<std::string> opened_by(const std::string& script,
                                                const std::string& folder = "src") const {
    const Fd events(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    EXPECT_GE(::inotify_add_watch(events.get(), (path() / folder).c_str(), IN_OPEN), 0);
    shell("export GIT_OPTIONAL_LOCKS=0; " + script);
    std::array<char, 16384> bytes{};
    const ssize_t size = ::read(events.get(), bytes.data(), bytes.size());
    std::set<std::string> names;
    inotify_event event{};
    for (const char* at = bytes.data(); at < bytes.data() + size; at += sizeof event + event.len) {
      std::memcpy(&event, at, sizeof event);
      if ((event.mask & IN_ISDIR) == 0) {
        names.emplace(at + sizeof event);
      }
    }
    return names;
  }

  [[nodiscard]] static std::set<std::string> foreseen(const FoundIndex& found,
                                                      const std::string& folder = "src") {
    std::set<std::string> names{"a", "b", "c", "untracked"};
    std::erase_if(names,
                  [&](const auto& name) { return !found.would_git_open(folder + "/" + name); });
    return names;
  }

  [[nodiscard]] static StringMap variables_with(const std::string& name, const std::string& value) {
    StringMap all = variables();
    all[name] = value;
    return all;
  }

  int readings = 0;
  GitIndex index = index_at(path());
};

TEST_F(GitIndexTest, ForeseesWhatGitOpens) {
  const std::vector<std::pair<std::string, std::set<std::string>>> cases{
      {"true", {}},
      {"touch -d @1000 .git/index", {"a", "b", "c"}},
      {"touch -d @2000 src/a src/untracked", {"a"}},
      {"cp -p src/b copy; mv copy src/b", {"b"}},
      {"echo longer > src/a; echo B > src/b; rm src/c", {"b"}},
      {"git read-tree HEAD", {"a", "b", "c"}},
      {"git update-index --assume-unchanged src/a; git update-index --skip-worktree src/b; "
       "touch -d @2000 src/*",
       {"c"}},
      {"git update-index --index-version 4; touch -d @2000 src/b", {"b"}},
  };
  for (const auto& [change, expected] : cases) {
    shell(fmt::format("rm -rf .git src; {}; touch .git/index; {}", k_racy_checkout, change));
    const FoundIndex found = index.refresh("make", variables_with("GIT_OPTIONAL_LOCKS", "0"));
    EXPECT_EQ(foreseen(found), expected) << change;
    EXPECT_EQ(opened_by("git status"), expected) << change;
  }
}

TEST_F(GitIndexTest, LeavesGitNothingToOpen) {
  for (const char* change : {"true", "touch .git/index; touch -d @2000 src/*"}) {
    shell(fmt::format("rm -rf .git src; {}; {}", k_racy_checkout, change));
    ASSERT_THAT(opened_by("git status"), ElementsAre("a", "b", "c"));
    EXPECT_THAT(foreseen(index.refresh("make", variables())), IsEmpty());
    EXPECT_THAT(opened_by("git status; git diff; git describe --always --dirty"), IsEmpty());
  }
}

TEST_F(GitIndexTest, WaitsForNewFilesIfTheScriptNamesGit) {
  shell("git init; mkdir src; echo a > src/a; git add .; git commit -m.");
  EXPECT_THAT(foreseen(index.refresh("v=$(/usr/bin/git status)", variables())), IsEmpty());
  EXPECT_THAT(opened_by("git status"), IsEmpty());
}

TEST_F(GitIndexTest, StagesNothingAndHidesNoEdit) {
  // With this setting, only the index's time tells git to look at the edit.
  shell(fmt::format("{}; git config core.trustctime false; echo A > src/a; touch -d @1000 src/a",
                    k_racy_checkout));
  shell("printf '#!/bin/sh\\ntouch hooked' > .git/hooks/post-index-change; chmod +x .git/hooks/*");
  const std::string before = output_of("ls .git; git ls-files --stage");
  std::ignore = index.refresh("make", variables());
  EXPECT_THAT(opened_by("git status"), ElementsAre("a"));
  EXPECT_EQ(output_of("ls .git; git ls-files --stage"), before);
  EXPECT_EQ(output_of("git status --short"), " M src/a\n");
}

TEST_F(GitIndexTest, DoesNothingForLaterCommands) {
  // The edit keeps the size, so git will always open that file.
  shell(fmt::format("{}; echo A > src/a; touch -d @2000 src/a", k_racy_checkout));
  std::ignore = index.refresh("make", variables());
  readings = 0;
  in_parallel(8, 4, [&](std::size_t i) {
    EXPECT_THAT(foreseen(index.refresh(i % 2 == 0 ? "make" : "git status", variables())),
                ElementsAre("a"));
  });
  EXPECT_EQ(readings, 0);

  shell("touch -d @2000 src/b");
  EXPECT_THAT(foreseen(index.refresh("git status", variables())), ElementsAre("a"));
}

TEST_F(GitIndexTest, RemembersTheIndexThatACommandFound) {
  shell(k_racy_checkout);
  const FoundIndex found = index.refresh("make", variables_with("PATH", "/nowhere"));
  shell("git update-index --force-write-index");
  EXPECT_THAT(foreseen(index.refresh("make", variables())), IsEmpty());
  EXPECT_THAT(foreseen(found), ElementsAre("a", "b", "c"));
}

TEST_F(GitIndexTest, LeavesALockedIndexAlone) {
  shell(fmt::format("{}; echo theirs > .git/index.lock", k_racy_checkout));
  EXPECT_THAT(foreseen(index.refresh("make", variables())), ElementsAre("a", "b", "c"));
  EXPECT_EQ(output_of("cat .git/index.lock"), "theirs\n");
}

TEST_F(GitIndexTest, GivesWayToAGitCommandThatRunsMeanwhile) {
  // The filter runs in the middle of the refresh.
  shell(
      fmt::format("{}; echo new > new; echo 'src/a filter=f' > .git/info/attributes; "
                  "git config filter.f.clean 'test -e once || {{ touch once; "
                  "env -u GIT_INDEX_FILE git add new </dev/null; }}; cat'",
                  k_racy_checkout));
  std::ignore = index.refresh("make", variables());
  EXPECT_EQ(output_of("test ! -e .git/index.lock; git diff --cached --name-only"), "new\n");
}

TEST_F(GitIndexTest, CoversSubmodulesOfAWorkspaceBelowTheRoot) {
  shell(
      fmt::format("git init; mkdir -p ws/lib; (cd ws/lib; {}); git submodule add ./ws/lib ws/lib; "
                  "git submodule absorbgitdirs; mkdir ws/src; echo a > ws/src/a; "
                  "touch -d @1000 ws/src/a; git add .; git commit -m.; "
                  "touch -d @1000 .git/index .git/modules/ws/lib/index",
                  k_racy_checkout));
  GitIndex below = index_at(path() / "ws");
  EXPECT_THAT(below.folders(), ElementsAre(path() / ".git", path() / ".git/modules/ws/lib"));
  const FoundIndex before = below.refresh("make", variables_with("GIT_OPTIONAL_LOCKS", "false"));
  EXPECT_THAT(foreseen(before), ElementsAre("a"));
  EXPECT_THAT(foreseen(before, "lib/src"), ElementsAre("a", "b", "c"));

  std::ignore = below.refresh("make", variables_with("GIT_DIR", path() / ".git"));
  EXPECT_THAT(opened_by("git status", "ws/src"), IsEmpty());
  EXPECT_THAT(opened_by("git status", "ws/lib/src"), IsEmpty());
}

TEST_F(GitIndexTest, CoversALinkedWorkTree) {
  shell(fmt::format("{}; git worktree add other; touch -d @1000 other/src/*", k_racy_checkout));
  GitIndex linked = index_at(path() / "other");
  EXPECT_THAT(linked.folders(), ElementsAre(path() / ".git/worktrees/other"));
  std::ignore = linked.refresh("make", variables());
  EXPECT_THAT(opened_by("git -C other status", "other/src"), IsEmpty());
}

TEST_F(GitIndexTest, DoubtsEveryFileOfAnIndexThatItCannotRead) {
  shell("git init");
  EXPECT_FALSE(index.refresh("make", variables()).would_git_open("src/a"));
  shell(fmt::format("{}; git update-index --split-index", k_racy_checkout));
  EXPECT_TRUE(index.refresh("make", variables()).would_git_open("src/a"));
}

TEST_F(GitIndexTest, SurvivesAnyDamageToTheIndex) {
  for (const char* version : {"2", "4"}) {
    shell(fmt::format("rm -rf .git src; {}; git update-index --index-version {}", k_racy_checkout,
                      version));
    const std::string whole = try_read_file(path() / ".git/index").value();
    std::size_t refused = 0;
    for (std::size_t at = 0; at < whole.size(); ++at) {
      for (const std::string& bytes :
           {whole.substr(0, at), std::string(whole).replace(at, 1, "\xFF")}) {
        write_file(path() / ".git/damaged", bytes, Durability::checked_by_digest);
        try {
          EXPECT_LE(git::IndexFile(path() / ".git/damaged").below("").size(), 3U);
        } catch (const InfraError&) {
          ++refused;
        }
      }
    }
    EXPECT_GT(refused, whole.size());
  }
}

}  // namespace
}  // namespace ci_driver::observe
