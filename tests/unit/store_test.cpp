#include "ci_driver/store/store.hpp"

#include <set>

#include <fcntl.h>
#include <sys/stat.h>

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/parallel.hpp"
#include "ci_driver/store/eviction.hpp"
#include "ci_driver/store/gc.hpp"
#include "ci_driver/store/index.hpp"
#include "generators.hpp"
#include "helpers.hpp"

namespace ci_driver::store {
namespace {

using Kind = Node::Kind;

Store store_in(const TemporaryFolder& folder) {
  return Store({folder / "home", {"local", "branch/main"}, std::uint64_t{1} << 40U});
}

void grow_some_tree(const fs::path& root) {
  std::vector<fs::path> folders{root};
  std::vector<fs::path> files;
  fs::create_directories(root);
  for (std::size_t left = some_number(0, 12); left > 0; --left) {
    const fs::path path =
        folders[some_number(0, folders.size() - 1)] /
        (some_text({"a", " ", "é", "\xFF", "\n", "."}, 0, 3) + std::to_string(left));
    const std::size_t kind = some_number(0, 4);
    if (kind == 0) {
      fs::create_directory(folders.emplace_back(path));
    } else if (kind == 1) {
      fs::create_symlink(one_of({"..", "/etc/passwd", "gone"}), path);
    } else if (kind == 2 && !files.empty()) {
      fs::create_hard_link(files.back(), path);
    } else {
      append_file(files.emplace_back(path), some_text({"x", std::string(5000, '\0')}, 0, 3));
      fs::permissions(path, static_cast<fs::perms>(0400 | some_number(0, 0777)));
    }
  }
}

RC_GTEST_PROP(Stores, GiveBackAnyTree, ()) {
  const TemporaryFolder folder;
  grow_some_tree(folder / "saved");
  std::ignore = store_in(folder).save("key", folder / "saved");
  RC_ASSERT(store_in(folder).restore("key", {folder / "restored"}).has_value());
  const Index index = scan(folder / "saved");
  RC_ASSERT(encode(scan(folder / "restored")) == encode(index));
  for (const Node& node : index) {
    RC_ASSERT(node.kind != Kind::file || try_read_file(node.in(folder / "saved")) ==
                                             try_read_file(node.in(folder / "restored")));
  }
}

TEST(Indexes, NeverLeaveTheirRoot) {
  const Node root{Kind::folder};
  const Node link{.kind = Kind::symlink, .path = "link", .target = "..", .content = 1};
  const auto file = [](const char* path, std::uint64_t size = 0) {
    return Node{.path = path, .size = size, .content = 2};
  };
  EXPECT_EQ(decode(encode({root, link, file("fine")})).size(), 3);
  for (const Node& node :
       {file("../out"), file("/out"), file(".."), file("."), file(""), file("link"),
        file("link/out"), file("none/out"), file("large", k_largest_tree + 1),
        Node{.path = "setuid", .mode = 04755, .content = 2},
        Node{.kind = Kind::hard_link, .path = "hard", .content = 1}}) {
    EXPECT_THROW(std::ignore = decode(encode({root, link, node})), Damaged) << node.path;
  }
}

TEST(Stores, OpenVersion1) {
  const TemporaryFolder folder;
  const Store store({folder / "home",
                     {"local", "branch/main"},
                     k_largest_tree,
                     open_remote(CI_DRIVER_GOLDEN "/version-1/remote")});
  ASSERT_TRUE(store.download("sample", {folder / "tree"}));
  EXPECT_EQ(try_read_file(folder / "tree/link"), "content\n");

  fs::create_directories(folder / "old");
  fs::copy(CI_DRIVER_GOLDEN "/version-1/store", folder / "old/store", fs::copy_options::recursive);
  ASSERT_TRUE(Store({folder / "old", {"local", "branch/main"}, k_largest_tree})
                  .restore("sample", {folder / "other"}));
  EXPECT_EQ(scan(folder / "other"), scan(folder / "tree"));
}

class StoredRecords : public testing::Test {
protected:
  Entry save(const std::string& key, std::string_view text = "record") {
    write_file(m_folder / "record", text);
    return m_store.save(key, m_folder / "record");
  }

  [[nodiscard]] fs::path description_of(const std::string& key) const {
    for (const fs::directory_entry& slot : fs::directory_iterator(m_store.folder())) {
      if (contains(try_read_file(slot.path() / "entry.json").value_or(""), key)) {
        return slot.path() / "entry.json";
      }
    }
    return {};
  }

  TemporaryFolder m_folder;
  Store m_store{
      {m_folder / "home", {"local", "local"}, k_largest_tree, open_remote(m_folder / "remote")}};
};

TEST_F(StoredRecords, AreForgottenHereAndInTheRemote) {
  ASSERT_TRUE(m_store.upload(save("pass-1")));
  m_store.forget("pass-1");
  EXPECT_TRUE(m_store.find_here("pass-1").empty());
  EXPECT_TRUE(m_store.find_in_remote("pass-1").empty());
}

TEST_F(StoredRecords, OutliveASaveOverThemThatFails) {
  const Entry first = save("failure-1");
  ::mkfifo((m_folder / "pipe").c_str(), S_IRWXU);
  EXPECT_THROW(std::ignore = m_store.save("failure-1", m_folder / "pipe"), InfraError);
  EXPECT_TRUE(m_store.copy(first, m_folder / "copy"));
}

TEST_F(StoredRecords, AreNotTakenForDamagedOnceReplaced) {
  const Entry stale = save("pass-1", "first");
  const Entry current = save("pass-1", "second");
  ASSERT_TRUE(m_store.upload(stale));
  ASSERT_TRUE(m_store.copy(stale, m_folder / "copy"));
  EXPECT_EQ(try_read_file(m_folder / "copy"), "second");
  EXPECT_EQ(m_store.find_here("pass-1"), std::vector{current});
  EXPECT_EQ(m_store.find_in_remote("pass-1"), std::vector{current});
}

TEST_F(StoredRecords, AreAlwaysThereWhileOthersReplaceThem) {
  save("pass-1");
  in_parallel(40, 4, [&](std::size_t turn) {
    const fs::path own = m_folder / std::to_string(turn);
    write_file(own, own.native(), Durability::checked_by_digest);
    const Entry entry = m_store.save("pass-1", own);
    EXPECT_EQ(m_store.find_here("pass-1").size(), 1);
    EXPECT_TRUE(m_store.restore(entry.key, {own}));
  });
}

TEST_F(StoredRecords, NeverLoseAFailureAndKeepItsPass) {
  save("pass-1");
  save("pass-2");
  save("failure-1");
  fs::last_write_time(description_of("failure-1"),
                      fs::file_time_type::clock::now() - std::chrono::days(400));
  Store::Options tight = m_store.options();
  tight.budget = list(m_store).disk;
  evict(Store(tight));
  EXPECT_TRUE(m_store.find_here("failure-1").empty());
  EXPECT_TRUE(m_store.find_here("pass-1").empty());
  EXPECT_FALSE(m_store.find_here("pass-2").empty());
}

TEST_F(StoredRecords, ExpireAtTheAgeThatTheirWriterAskedFor) {
  save("pass-of-another-project");
  Store::Options brief = m_store.options();
  brief.record_age = std::chrono::days(2);
  for (const char* key : {"pass-1", "failure-1", "outputs-1", "failure-2", "pass-2", "llvm"}) {
    std::ignore = Store(brief).save(key, m_folder / "record");
  }
  for (const char* key :
       {"pass-of-another-project", "pass-1", "failure-1", "outputs-1", "failure-2", "llvm"}) {
    fs::last_write_time(description_of(key),
                        fs::file_time_type::clock::now() - std::chrono::days(3));
  }
  evict(Store(brief));
  std::set<std::string> kept;
  for (const EntryUsage& usage : list(m_store).entries) {
    kept.insert(usage.entry.key);
  }
  EXPECT_EQ(kept,
            (std::set<std::string>{"failure-2", "llvm", "pass-2", "pass-of-another-project"}));
}

TEST_F(StoredRecords, CountADamagedFailureUntilItsPassHasGone) {
  save("pass-1");
  save("failure-1");
  write_file(description_of("failure-1"), "{");
  EXPECT_TRUE(m_store.find_here("failure-1").at(0).is_unreadable);
  EXPECT_EQ(verify(m_store).dropped.size(), 1);
  EXPECT_TRUE(m_store.find_here("pass-1").empty());
}

TEST_F(StoredRecords, AreNotReadToSaveAnother) {
  save("pass-1");
  const fs::path leftover = m_store.folder() / std::string(32, 'a');
  fs::create_directory(leftover);
  fs::last_write_time(leftover, fs::file_time_type::clock::now() - std::chrono::days(2));
  save("pass-2");
  EXPECT_TRUE(fs::exists(leftover));
  evict(m_store);
  EXPECT_FALSE(fs::exists(leftover));
}

TEST(Stores, LiftOlderTimesWithoutUnpackingAgain) {
  const TemporaryFolder folder;
  write_file(folder / "saved/old", "content");
  const Store store = store_in(folder);
  std::ignore = store.save("key", folder / "saved");
  const auto restored_times = [&](std::optional<double> not_before) {
    EXPECT_TRUE(store.restore("key", {.path = folder / "tree", .not_before = not_before}));
    const Index index = scan(folder / "tree");
    return std::pair(index.front().modified, index.back().modified);
  };
  const auto saved = restored_times({});
  const Fd file(::open((folder / "tree/old").c_str(), O_RDONLY | O_CLOEXEC));
  constexpr std::int64_t later = 4'000'000'000'000'000'000;
  EXPECT_EQ(restored_times(4e9), std::pair(later, later));
  EXPECT_EQ(restored_times(1), saved);
  EXPECT_EQ(restored_times({}), saved);
  EXPECT_TRUE(fs::equivalent(fmt::format("/proc/self/fd/{}", file.get()), folder / "tree/old"));
}

TEST(S3, SignsAsBotocoreDoes) {
  const S3Access access{
      .region = "eu-west-1", .key_id = "id", .secret = "secret", .session_token = "token"};
  EXPECT_EQ(sign_for_s3(access, "PUT", "https://bucket.example:8443/a%20b/c~d", "body",
                        "20260102T030405Z")
                .back(),
            "Authorization: AWS4-HMAC-SHA256 Credential=id/20260102/eu-west-1/s3/aws4_request, "
            "SignedHeaders=content-type;host;x-amz-content-sha256;x-amz-date;x-amz-security-token, "
            "Signature=aee13a61bb6d42c030913333425412b614cca7f6ce5568b32649ea91175a745b");
}

TEST(PathWords, DifferWhereScopesDo) {
  const Strings scopes{"branch/a/b",
                       "branch/a.b",
                       "branch/a_b",
                       "branch/a b",
                       "/..",
                       "..",
                       "branch/" + std::string(200, 'a'),
                       "branch/" + std::string(201, 'a')};
  Strings all;
  for (const std::string& scope : scopes) {
    add_unique(all, path_word(scope));
    EXPECT_TRUE(is_word(all.back(), "._-~") && all.back() != "..");
  }
  EXPECT_EQ(all.size(), scopes.size());
}

}  // namespace

}  // namespace ci_driver::store
