#include "ci_driver/store/garbage.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "ci_driver/store/entry.hpp"
#include "generators.hpp"

namespace ci_driver::store {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr double k_today = 2e9;

double days_before_today(double days) {
  return k_today - (days * 24 * 60 * 60);
}

/// A remote as a collection has read it. Each blob has 100 bytes, and records are kept for 90 days.
class Garbage : public testing::Test {
protected:
  ScopeContents& scope(const std::string& folder) {
    const auto found = std::ranges::find(m_scopes, folder, &ScopeContents::folder);
    return found == m_scopes.end() ? m_scopes.emplace_back(ScopeContents{folder}) : *found;
  }

  void write_blob(const std::string& folder, const std::string& digest, double days_ago) {
    const std::string name = fmt::format("{}/{}", folder, digest);
    std::erase_if(scope(folder).blobs, [&](const RemoteFile& blob) { return blob.name == name; });
    scope(folder).blobs.push_back({name, 100, days_before_today(days_ago)});
  }

  /// Its one blob is `blob`, or else is named after the key.
  void upload(const std::string& folder, const std::string& key, double days_ago,
              const std::string& blob = "") {
    const std::string digest = blob.empty() ? "of-" + key : blob;
    write_blob(folder, digest, days_ago);
    scope(folder).entries.push_back(
        {.file = {fmt::format("{}/{}", folder, key), 0, days_before_today(days_ago)},
         .key = key,
         .state = ListedEntry::State::whole,
         .blobs = {digest}});
  }

  void upload_unknown(const std::string& key, double days_ago, ListedEntry::State state) {
    upload("branch.main", key, days_ago);
    scope("branch.main").entries.back().state = state;
    scope("branch.main").entries.back().blobs.clear();
  }

  /// The names of what goes. Like a collection, it notes the unused blobs for the next call.
  Strings collect() {
    Strings names;
    const auto garbage = find_garbage(m_scopes, m_passes_elsewhere, m_retention);
    for (std::size_t i = 0; i < garbage.size(); ++i) {
      for (const GarbageEntry& chosen : garbage[i].entries) {
        names.push_back(chosen.entry->file.name);
      }
      for (const auto& files : {garbage[i].blobs, garbage[i].half_written}) {
        std::ranges::transform(files, std::back_inserter(names), &RemoteFile::name);
      }
      m_scopes[i].unused = garbage[i].unused;
    }
    return names;
  }

  std::vector<ScopeContents> m_scopes;
  std::set<std::string> m_passes_elsewhere;
  Retention m_retention{k_today, std::chrono::days(90)};
};

TEST_F(Garbage, IsTheOldRecordsWithTheirBlobs) {
  for (const std::string kind : {"pass", "outputs", "failure", "running"}) {
    upload("branch.main", kind + "-old", 91, "old");
    upload("branch.main", kind + "-new", 89, "new");
  }
  EXPECT_THAT(collect(), UnorderedElementsAre("branch.main/pass-old", "branch.main/outputs-old",
                                              "branch.main/failure-old", "branch.main/running-old",
                                              "branch.main/old"));
}

TEST_F(Garbage, IsNeverABranchsCacheOrBaselineForItsAge) {
  for (const std::string folder : {"branch.main", "branch.release", "branch.pull.7", "local"}) {
    upload(folder, "ci-driver-llvm-1", 1000);
    upload(folder, "baseline", 1000);
  }
  EXPECT_THAT(collect(), IsEmpty());
}

TEST_F(Garbage, IsAllOfAPullRequestOnceNothingInItIsNew) {
  upload("pull.o.r.1", "llvm", 91);
  upload("run.5", "llvm", 91);
  upload("pull.o.r.2", "llvm", 200);
  upload("pull.o.r.2", "pass-1", 89);
  upload("pull.o.r.3", "llvm", 200);
  write_blob("pull.o.r.3", "on-its-way-up", 0);
  EXPECT_THAT(collect(), UnorderedElementsAre("pull.o.r.1/llvm", "pull.o.r.1/of-llvm", "run.5/llvm",
                                              "run.5/of-llvm"));
  m_retention.empties_idle_scopes = false;
  EXPECT_THAT(collect(), IsEmpty());
}

TEST_F(Garbage, IsNotTheCacheOfARunInProgressHoweverShortTheAge) {
  m_retention.max_age = std::chrono::minutes(1);
  upload("pull.o.r.1", "llvm", 0.5);
  EXPECT_THAT(collect(), IsEmpty());
}

TEST_F(Garbage, IsNoFailureWhileAnyScopeHasItsPass) {
  upload("branch.main", "failure-1", 100);
  upload("pull.o.r.1", "pass-1", 10);
  upload("pull.o.r.2", "running-2", 100);
  upload("branch.main", "pass-2", 10);
  upload("branch.main", "failure-3", 100);
  m_passes_elsewhere = {"pass-3"};
  upload("branch.main", "failure-4", 100);
  upload_unknown("pass-4", 200, ListedEntry::State::damaged);
  EXPECT_THAT(collect(), IsEmpty());
}

TEST_F(Garbage, IsNoBlobThatAnotherEntryNames) {
  upload("branch.main", "llvm", 200, "shared");
  upload("branch.main", "outputs-1", 100, "shared");
  EXPECT_THAT(collect(), ElementsAre("branch.main/outputs-1"));
}

TEST_F(Garbage, IsNoBlobOfAnUploadInProgress) {
  upload("branch.main", "outputs-1", 100, "same");
  write_blob("branch.main", "same", 0.5);
  write_blob("branch.main", "new", 0.5);
  write_blob("branch.main", "killed", 2);
  scope("branch.main").half_written = {{".new.tmp", 1, days_before_today(0.5)},
                                       {".killed.tmp", 1, days_before_today(2)}};
  EXPECT_THAT(collect(),
              UnorderedElementsAre("branch.main/outputs-1", "branch.main/killed", ".killed.tmp"));
}

TEST_F(Garbage, IsAReplacedBlobOnlyADayAfterItWasSeenUnused) {
  write_blob("branch.main", "replaced", 30);
  write_blob("branch.main", "written-again", 30);
  upload("branch.main", "baseline", 0);
  EXPECT_THAT(collect(), IsEmpty());

  m_retention.now = days_before_today(-1.1);
  write_blob("branch.main", "written-again", -0.05);
  upload("branch.main", "pass-1", -1.1);
  EXPECT_THAT(collect(), ElementsAre("branch.main/replaced"));
}

TEST_F(Garbage, IsNoBlobInAScopeThatALaterVersionWrites) {
  upload_unknown("pass-1", 100, ListedEntry::State::too_new);
  upload("branch.main", "pass-2", 300);
  EXPECT_THAT(collect(), ElementsAre("branch.main/pass-2"));
}

TEST_F(Garbage, IsNeitherADamagedEntryNorWhatCameWithIt) {
  upload_unknown("pass-1", 200, ListedEntry::State::damaged);
  upload("branch.main", "pass-2", 100);
  EXPECT_THAT(collect(), ElementsAre("branch.main/pass-2", "branch.main/of-pass-2"));
}

TEST_F(Garbage, IsNothingThatAnUnreadEntryMayName) {
  upload("branch.main", "pass-1", 100);
  upload_unknown("pass-2", 50, ListedEntry::State::unread);
  write_blob("branch.main", "sent-before-it", 50.5);
  EXPECT_THAT(collect(), ElementsAre("branch.main/pass-1", "branch.main/of-pass-1"));
  upload_unknown("llvm", 5, ListedEntry::State::unread);
  EXPECT_THAT(collect(), ElementsAre("branch.main/pass-1"));
}

TEST_F(Garbage, IsTheOldestDownToASize) {
  upload("branch.main", "llvm-2", 20);
  upload("pull.o.r.1", "pass-1", 30);
  upload("branch.main", "llvm-1", 40);
  upload("branch.main", "failure-1", 50);
  upload("branch.main", "llvm-3", 0.5);
  m_retention.size = 400;
  EXPECT_THAT(collect(), ElementsAre("branch.main/llvm-1", "branch.main/of-llvm-1"));
  m_retention.size = 0;
  EXPECT_THAT(collect(), UnorderedElementsAre("branch.main/llvm-1", "branch.main/of-llvm-1",
                                              "branch.main/llvm-2", "branch.main/of-llvm-2",
                                              "pull.o.r.1/pass-1", "pull.o.r.1/of-pass-1"));
}

/// What an entry that stays cannot do without.
Strings needs_of(const ListedEntry& entry, const ScopeContents& own,
                 const std::vector<ScopeContents>& scopes) {
  Strings names{own.folder + "/" + entry.blobs.front()};
  for (const ScopeContents& scope : scopes) {
    for (const ListedEntry& other : scope.entries) {
      if (voided_key(other.key) == entry.key) {
        names.push_back(other.file.name);
      }
    }
  }
  return names;
}

RC_GTEST_FIXTURE_PROP(Garbage, LeavesEachEntryItsBlobsAndEachPassItsFailures, ()) {
  std::set<std::pair<std::string, std::string>> saved;
  for (std::size_t left = some_number(0, 20); left > 0; --left) {
    const std::string folder = one_of({"branch.main", "pull.o.r.1", "local"});
    const std::string key = one_of({"pass-1", "pass-2", "failure-1", "running-2", "llvm"});
    if (saved.emplace(folder, key).second) {
      upload(folder, key, static_cast<double>(some_number(0, 200)), one_of({"a", "b", "c"}));
    }
  }
  m_retention.size = some_number(0, 1000);
  const Strings removed = collect();
  for (const ScopeContents& contents : m_scopes) {
    for (const ListedEntry& entry : contents.entries) {
      const Strings needs = needs_of(entry, contents, m_scopes);
      RC_ASSERT(has(removed, entry.file.name) ||
                std::ranges::find_first_of(needs, removed) == needs.end());
    }
  }
}

}  // namespace
}  // namespace ci_driver::store
