#include "ci_driver/archive/archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/inputs/members.hpp"
#include "helpers.hpp"

namespace ci_driver::archive {
namespace {

std::vector<Member> members_of(const fs::path& folder, const Strings& roots) {
  return inputs::list_members({folder, roots, nullptr, {}, 0});
}

struct Member {
  std::string path;
  std::string symlink = {};
  std::string hardlink = {};
};

void write_tar(const fs::path& file, const std::vector<Member>& members) {
  const Handle<::archive, archive_write_free> out(archive_write_new());
  archive_write_set_format_ustar(out.get());
  archive_write_open_filename(out.get(), file.c_str());
  for (const Member& member : members) {
    const Handle<archive_entry, archive_entry_free> entry(archive_entry_new());
    archive_entry_set_pathname(entry.get(), member.path.c_str());
    archive_entry_set_mode(entry.get(), (member.symlink.empty() ? S_IFREG : S_IFLNK) | 0644);
    archive_entry_set_symlink(entry.get(),
                              member.symlink.empty() ? nullptr : member.symlink.c_str());
    archive_entry_set_hardlink(entry.get(),
                               member.hardlink.empty() ? nullptr : member.hardlink.c_str());
    ASSERT_EQ(archive_write_header(out.get(), entry.get()), ARCHIVE_OK);
  }
}

TEST(Archives, KeepModesLinksTimesAndOddNames) {
  const TemporaryFolder folder;
  write_file(folder / "from/out/tool é\xFF", "content");
  fs::permissions(folder / "from/out/tool é\xFF", fs::perms(0751));
  fs::create_symlink("tool é\xFF", folder / "from/out/link");
  fs::create_directories(folder / "from/out/empty");
  write_file(folder / "to/out/link", "in the way");

  pack(members_of(folder / "from", {"out"}), folder / "archive");
  unpack(folder / "archive", folder / "to");

  EXPECT_EQ(try_read_file(folder / "to/out/link"), "content");
  EXPECT_TRUE(fs::is_symlink(folder / "to/out/link"));
  EXPECT_EQ(fs::status(folder / "to/out/link").permissions(), fs::perms(0751));
  EXPECT_TRUE(fs::last_write_time(folder / "to/out/link") ==
              fs::last_write_time(folder / "from/out/link"));
  EXPECT_TRUE(fs::is_directory(folder / "to/out/empty"));
}

TEST(Archives, NeverWriteOutsideTheirFolder) {
  const TemporaryFolder folder;
  fs::create_directories(folder / "to");
  write_file(folder / "neighbour", "mine");
  const std::vector<std::vector<Member>> attempts{{{"../escaped"}},
                                                  {{folder / "escaped"}},
                                                  {{"link", ".."}, {"link/escaped"}},
                                                  {{"hard", "", "../neighbour"}}};
  for (const auto& members : attempts) {
    write_tar(folder / "archive", members);
    EXPECT_THROW(unpack(folder / "archive", folder / "to"), InfraError) << members.back().path;
    EXPECT_FALSE(fs::exists(folder / "escaped"));
    EXPECT_EQ(fs::hard_link_count(folder / "neighbour"), 1);
  }
}

TEST(Archives, OneThatUnpacksPastTheLimitIsRefused) {
  const TemporaryFolder folder;
  write_file(folder / "from/a", std::string(600, 'a'));
  write_file(folder / "from/b", std::string(600, 'b'));
  pack(members_of(folder / "from", {"a", "b"}), folder / "archive");
  fs::create_directories(folder / "to");
  EXPECT_THROW(unpack(folder / "archive", folder / "to", 1199), InfraError);
  EXPECT_FALSE(fs::exists(folder / "to/b"));
  EXPECT_NO_THROW(unpack(folder / "archive", folder / "to", 1200));
}

TEST(Archives, ACutOneIsAFault) {
  const TemporaryFolder folder;
  std::string content;
  for (int i = 0; i < 200'000; ++i) {
    content += std::to_string(i * 7919 % 100'003);
  }
  write_file(folder / "from/file", content);
  pack(members_of(folder / "from", {"file"}), folder / "archive");
  fs::resize_file(folder / "archive", fs::file_size(folder / "archive") / 2);
  EXPECT_THROW(unpack(folder / "archive", folder / "from"), InfraError);
}

}  // namespace
}  // namespace ci_driver::archive
