#include "ci_driver/store/remote.hpp"

#include <mutex>
#include <set>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "ci_driver/base/parallel.hpp"
#include "ci_driver/store/remote_gc.hpp"
#include "ci_driver/store/store.hpp"
#include "generators.hpp"

namespace ci_driver::store {
namespace {

Strings names_below(const Remote& remote, const std::string& folder, const std::string& after = "",
                    std::size_t most = 1000) {
  Strings names;
  remote.list(folder, after, [&](const RemoteFile& file) {
    names.push_back(file.name);
    return names.size() < most;
  });
  return names;
}

TEST(S3, SignsQueriesAsInAmazonsExamples) {
  const auto signature = [](const std::string& query) {
    const S3Access access{.region = "us-east-1",
                          .key_id = "AKIAIOSFODNN7EXAMPLE",
                          .secret = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"};
    const std::string url = "https://examplebucket.s3.amazonaws.com/?" + query;
    return words(sign_for_s3(access, "GET", url, "", "20130524T000000Z").back(), "=").back();
  };
  EXPECT_EQ(signature("prefix=J&max-keys=2"),
            "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
  EXPECT_EQ(signature("lifecycle"),
            "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
}

RC_GTEST_PROP(FolderRemotes, ListInBytewiseOrderFromAnyName, ()) {
  const TemporaryFolder folder;
  const auto remote = open_remote(folder.path());
  const auto some_name = [] { return "top/a" + some_text({"a", "/a", "-", ".", "é"}, 0, 3); };
  std::set<std::string> names;
  for (std::size_t left = some_number(0, 6); left > 0; --left) {
    append_file(folder / *names.insert(some_name() + "z").first, "x");
  }
  append_file(folder / "top/.az.1f.tmp", "half");
  append_file(folder / "topmost", "outside");
  const std::string after = some_name() + one_of({"", "z", "/"});
  const std::size_t most = some_number(1, 6);
  Strings expected(names.upper_bound(after), names.end());
  expected.resize(std::min(expected.size(), most));
  RC_ASSERT(names_below(*remote, "top", after, most) == expected);
  RC_ASSERT(names_below(*remote, "top").size() == names.size());
}

TEST(FolderRemotes, DoNotLookAtWhatAListingSkips) {
  const TemporaryFolder folder;
  const auto remote = open_remote(folder.path());
  for (const std::string name : {"top/a", "top/b", "top/c"}) {
    remote->put(name + "/file", "x");
  }
  for (const char* loop : {"top/a/loop", "top/b/early", "top/c/loop"}) {
    fs::create_symlink(fs::path(loop).filename(), folder / loop);
  }
  EXPECT_THROW(names_below(*remote, "top"), InfraError);
  EXPECT_EQ(names_below(*remote, "top", "top/b/early", 1), Strings{"top/b/file"});
  EXPECT_EQ(remote->list_folders("top"), (Strings{"a", "b", "c"}));
  EXPECT_EQ(remote->list_folders("missing"), Strings());
}

TEST(FolderRemotes, RemoveEmptyFoldersWithoutHarmingWriters) {
  const TemporaryFolder folder;
  const auto remote = open_remote(folder.path());
  in_parallel(4, 4, [&](std::size_t writer) {
    const std::string name = fmt::format("top/a/b/{}", writer);
    for (int round = 0; round < 100; ++round) {
      remote->put(name, "x");
      remote->remove_all({name});
    }
  });
  EXPECT_TRUE(fs::is_empty(folder / "top"));
}

/// A folder remote that tells the test of each request before it is made.
class WatchedRemote : public Remote {
public:
  using Watcher = std::function<void(const std::string& request)>;

  WatchedRemote(const fs::path& root, Watcher watcher)
      : m_remote(open_remote(root)), m_watcher(std::move(watcher)) {}

  [[nodiscard]] std::string address() const override { return "watched"; }
  [[nodiscard]] std::optional<std::string> get(const std::string& name) const override {
    tell("get " + name);
    return m_remote->get(name);
  }
  void put(const std::string& name, std::string_view bytes) const override {
    m_remote->put(name, bytes);
  }
  void remove(const std::string& name) const override { remove_all({name}); }
  void remove_all(const Strings& names) const override {
    for (const std::string& name : names) {
      tell("remove " + name);
    }
    m_remote->remove_all(names);
  }
  void list(const std::string& folder, const std::string& after,
            const Visitor& visit) const override {
    tell("list " + folder);
    m_remote->list(folder, after, visit);
  }
  [[nodiscard]] Strings list_folders(const std::string& folder) const override {
    return m_remote->list_folders(folder);
  }

private:
  void tell(const std::string& request) const {
    const std::scoped_lock lock(m_mutex);
    m_watcher(request);
  }

  std::shared_ptr<const Remote> m_remote;
  Watcher m_watcher;
  mutable std::mutex m_mutex;
};

class RemoteGc : public testing::Test {
protected:
  [[nodiscard]] Store store_of(const std::string& scope) const {
    return Store({m_folder / "home", {scope, scope}, k_mebibyte * 1024, m_remote});
  }

  void upload(const std::string& scope, const std::string& key) const {
    if (!fs::exists(m_folder / "record")) {
      append_file(m_folder / "record", "always the same");
    }
    const Store store = store_of(scope);
    ASSERT_TRUE(store.upload(store.save(key, m_folder / "record")));
  }

  void let_a_year_pass() const {
    for (const std::string& name : names_below(*m_remote, "v1")) {
      fs::last_write_time(m_folder / "remote" / name,
                          fs::file_time_type::clock::now() - std::chrono::days(365));
    }
  }

  [[nodiscard]] bool holds(const std::string& scope, const std::string& key) const {
    return !store_of(scope).find_in_remote(key).empty();
  }

  RemoteGcResult collect(const WatchedRemote::Watcher& watcher = [](const std::string&) {}) {
    return collect_garbage(WatchedRemote(m_folder / "remote", watcher), m_request,
                           seconds_since_1970());
  }

  /// Collects, and calls `act` just before the second request that starts with `start`.
  void collect_and_meanwhile(const std::string& start, const std::function<void()>& act) {
    int seen = 0;
    collect([&](const std::string& request) {
      if (request.starts_with(start) && ++seen == 2) {
        act();
      }
    });
    EXPECT_GE(seen, 2);
  }

  TemporaryFolder m_folder;
  std::shared_ptr<const Remote> m_remote = open_remote(m_folder / "remote");
  RemoteGcRequest m_request{"ci", std::chrono::days(90)};
};

TEST_F(RemoteGc, KeepsAFailureIfItsPassCannotBeRemoved) {
  upload("branch/main", "failure-1");
  upload("pull/o/r/1", "pass-1");
  let_a_year_pass();
  const auto refuse = [](const std::string& request) {
    if (request.starts_with("remove ") && contains(request, "pass-1")) {
      throw InfraError("refused");
    }
  };
  EXPECT_THROW(collect(refuse), InfraError);
  EXPECT_TRUE(holds("branch/main", "failure-1"));
  EXPECT_EQ(collect().entries.size(), 2U);
  EXPECT_EQ(m_remote->list_folders("v1"), Strings());
}

TEST_F(RemoteGc, KeepsAFailureWhosePassIsOutOfReach) {
  upload("local", "failure-1");
  upload("local", "failure-2");
  upload("branch/main", "pass-1");
  let_a_year_pass();
  m_request.only_scope = "local";
  collect();
  EXPECT_TRUE(holds("local", "failure-1"));
  EXPECT_FALSE(holds("local", "failure-2"));
  EXPECT_TRUE(holds("branch/main", "pass-1"));
}

TEST_F(RemoteGc, KeepsAFailureThatIsWrittenAgainMeanwhile) {
  upload("local", "failure-1");
  let_a_year_pass();
  collect_and_meanwhile("get v1/local/entries/failure-1", [&] { upload("local", "failure-1"); });
  EXPECT_TRUE(holds("local", "failure-1"));
}

TEST_F(RemoteGc, KeepsAFailureThatIsWrittenAgainBeforeItIsRead) {
  upload("local", "failure-1");
  let_a_year_pass();
  int readings = 0;
  collect([&](const std::string& request) {
    if (request.starts_with("get v1/local/entries/failure-1") && ++readings == 1) {
      upload("local", "failure-1");
    }
  });
  EXPECT_TRUE(holds("local", "failure-1"));
}

TEST_F(RemoteGc, KeepsTheFailureOfAPassThatIsWrittenAgainMeanwhile) {
  upload("local", "failure-1");
  upload("local", "pass-1");
  let_a_year_pass();
  collect_and_meanwhile("get v1/local/entries/pass-1", [&] { upload("local", "pass-1"); });
  EXPECT_TRUE(holds("local", "failure-1"));
}

TEST_F(RemoteGc, KeepsABlobThatANewEntryWritesAgainMeanwhile) {
  upload("local", "outputs-1");
  let_a_year_pass();
  collect_and_meanwhile("list v1/local/blobs", [&] { upload("local", "llvm"); });
  fs::remove_all(m_folder / "home");
  EXPECT_FALSE(holds("local", "outputs-1"));
  EXPECT_TRUE(store_of("local").download("llvm", {m_folder / "copy"}));
}

TEST_F(RemoteGc, GoesByTheClockThatIsBehind) {
  upload("pull/o/r/1", "pass-1");
  EXPECT_EQ(collect_garbage(*m_remote, m_request, seconds_since_1970() + 1e9).bytes, 0U);
  EXPECT_TRUE(is_gc_due(*m_remote, m_request, std::chrono::days(1), seconds_since_1970()));
  let_a_year_pass();
  EXPECT_EQ(collect_garbage(*m_remote, m_request, seconds_since_1970() - 1e9).bytes, 0U);
}

TEST_F(RemoteGc, KeepsRecordsForTheLongestAgeOfTheMatricesThatShareTheRemote) {
  upload("branch/main", "pass-1");
  let_a_year_pass();
  std::ignore =
      collect_garbage(*m_remote, {"nightly", std::chrono::days(400)}, seconds_since_1970());
  collect();
  EXPECT_TRUE(holds("branch/main", "pass-1"));
}

TEST_F(RemoteGc, KeepsRecordsForAMatrixThatOnlyRunsLocally) {
  upload("local", "pass-1");
  let_a_year_pass();
  std::ignore = collect_garbage(*m_remote, {"nightly", std::chrono::days(400), "local"},
                                seconds_since_1970());
  collect();
  EXPECT_TRUE(holds("local", "pass-1"));
}

TEST_F(RemoteGc, IsDueDailyOrAfterATenthOfTheAge) {
  constexpr double hour = 60 * 60;
  const double now = seconds_since_1970();
  EXPECT_TRUE(is_gc_due(*m_remote, m_request, std::chrono::days(1), now));
  collect();
  EXPECT_FALSE(is_gc_due(*m_remote, m_request, std::chrono::days(1), now + (23 * hour)));
  EXPECT_TRUE(is_gc_due(*m_remote, m_request, std::chrono::days(1), now + (25 * hour)));
  EXPECT_TRUE(
      is_gc_due(*m_remote, m_request, gc_interval(std::chrono::days(5)), now + (13 * hour)));
  EXPECT_FALSE(is_gc_neglected(*m_remote, m_request, now + (6 * 24 * hour)));
  EXPECT_TRUE(is_gc_neglected(*m_remote, m_request, now + (8 * 24 * hour)));
}

TEST_F(RemoteGc, GoesOnAfterAScopeThatTookAllItsTime) {
  upload("branch/main", "pass-1");
  upload("local", "pass-1");
  let_a_year_pass();
  m_request.time_limit = Duration(0);
  collect();
  EXPECT_TRUE(is_gc_due(*m_remote, m_request, std::chrono::days(1), seconds_since_1970()));

  m_request.time_limit = std::chrono::hours(1);
  collect();
  EXPECT_TRUE(holds("branch/main", "pass-1"));
  EXPECT_FALSE(holds("local", "pass-1"));
  EXPECT_FALSE(is_gc_due(*m_remote, m_request, std::chrono::days(1), seconds_since_1970()));

  collect();
  EXPECT_FALSE(holds("branch/main", "pass-1"));
}

}  // namespace
}  // namespace ci_driver::store
