#include "ci_driver/results/manifest.hpp"

#include <gtest/gtest.h>

#include "ci_driver/base/hash.hpp"
#include "ci_driver/inputs/members.hpp"

namespace ci_driver::results {
namespace {

ResultFolder producer_in(const fs::path& folder, std::string outputs_digest) {
  ResultFolder producer{{}, folder};
  producer.result.outputs_digest = std::move(outputs_digest);
  return producer;
}

TEST(Manifests, KeepAnyBytes) {
  const TemporaryFolder folder;
  const Manifest saved{.digest = "d",
                       .files = {{"é", "1"}, {"\xFF", "2"}},
                       .links = {{"link", "\xFF"}},
                       .keys = {{"utf16", std::string("\xFF\xFE{\0", 4)}, {"crlf", "{}\r\n"}}};
  save_manifest(saved, folder.path());
  const Manifest loaded = load_manifest(producer_in(folder.path(), "d")).value();
  EXPECT_EQ(loaded.files, saved.files);
  EXPECT_EQ(loaded.links, saved.links);
  EXPECT_EQ(loaded.keys, saved.keys);
}

TEST(Manifests, AreNotLoadedIfMissingDamagedNewerOrOfOtherOutputs) {
  const TemporaryFolder folder;
  const ResultFolder producer = producer_in(folder.path(), "d");
  EXPECT_FALSE(load_manifest(producer));
  save_manifest({"d", {{"a", "1"}}}, folder.path());
  EXPECT_TRUE(load_manifest(producer));
  EXPECT_FALSE(load_manifest(producer_in(folder.path(), "other")));
  const std::string good = try_read_file(folder / k_manifest_file).value();
  for (const std::string& bad :
       {good.substr(0, good.size() - 1), replace_all(good, R"("schema":1)", R"("schema":2)"),
        replace_all(good, R"(,"1")", ""), replace_all(good, R"("a")", R"({"hex":"zz"})")}) {
    write_file(folder / k_manifest_file, bad);
    EXPECT_FALSE(load_manifest(producer)) << bad;
  }
}

TEST(Manifests, ListFilesAndLinksUnderTheDigestThatPassesWereRecordedWith) {
  const TemporaryFolder folder;
  write_file(folder / "out/sub/a", "text");
  fs::permissions(folder / "out/sub/a", fs::perms(0644));
  fs::create_symlink("../sub/", folder / "out/sub/link");
  const inputs::OutputManifest outputs(
      {{"out/sub/a", folder / "out/sub/a"}, {"out/sub/link", folder / "out/sub/link", "../sub/"}});
  EXPECT_EQ(outputs.digest(), Hasher()
                                  .add("out/sub/a", "100644 " + sha256("text"))
                                  .add("out/sub/link", "120777 ../sub/")
                                  .hex());
  EXPECT_EQ(outputs.files().size(), 2U);
  EXPECT_EQ(outputs.links(), (StringMap{{"out/sub/link", "out/sub"}}));
}

}  // namespace
}  // namespace ci_driver::results
