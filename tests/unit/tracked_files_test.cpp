#include "ci_driver/git/tracked_files.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ci_driver/process/command.hpp"

namespace ci_driver::git {
namespace {

using testing::ElementsAre;

class TrackedFilesTest : public testing::Test {
protected:
  void shell(const std::string& script) const {
    const process::Command command{
        {"sh", "-ec", script}, m_folder.path(), {{"PATH", "/usr/bin:/bin"}}};
    ASSERT_TRUE(process::run(command, [](std::string_view /*output*/) {}).ok()) << script;
  }

  [[nodiscard]] std::shared_ptr<const std::set<std::string>> now() { return m_tracked.now(); }

private:
  TemporaryFolder m_folder;
  TrackedFiles m_tracked{m_folder.path()};
};

TEST_F(TrackedFilesTest, AreReadAgainOnlyIfTheIndexChanges) {
  shell("git init; touch a b; git add a");
  const auto first = now();
  shell("echo edit > a");
  EXPECT_EQ(now(), first);

  shell("git add b");
  EXPECT_THAT(*now(), ElementsAre("a", "b"));
  EXPECT_THAT(*first, ElementsAre("a"));
}

TEST_F(TrackedFilesTest, FollowASubmoduleThatIsCheckedOutLater) {
  shell("git init; git update-index --add --cacheinfo 160000," + std::string(40, '1') + ",lib");
  EXPECT_THAT(*now(), ElementsAre("lib"));

  shell("git init lib");
  EXPECT_THAT(*now(), ElementsAre("lib/.git"));

  shell("cd lib; touch c; git add c");
  EXPECT_THAT(*now(), ElementsAre("lib/.git", "lib/c"));
}

}  // namespace
}  // namespace ci_driver::git
