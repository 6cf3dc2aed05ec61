#include "ci_driver/store/store.hpp"

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/store/index.hpp"
#include "ci_driver/store/upkeep.hpp"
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

TEST(S3, SignsAsBotocoreDoes) {
  const S3Access access{
      .region = "eu-west-1", .key_id = "id", .secret = "secret", .session_token = "token"};
  EXPECT_EQ(sign_for_s3(access, "PUT", "https://bucket.example:8443/a%20b/c~d", "body",
                        "20260102T030405Z")
                .back(),
            "Authorization: AWS4-HMAC-SHA256 Credential=id/20260102/eu-west-1/s3/aws4_request, "
            "SignedHeaders=host;x-amz-content-sha256;x-amz-date;x-amz-security-token, "
            "Signature=b4d659995de086a2f7810a99712b5600eecfca2547cf74e3ff3a9927678126e8");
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
