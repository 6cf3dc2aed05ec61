#include <gmock/gmock.h>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/file_status.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/suggest.hpp"
#include "ci_driver/base/terminal.hpp"
#include "ci_driver/base/unicode.hpp"
#include "ci_driver/github/runner.hpp"
#include "ci_driver/http/client.hpp"
#include "helpers.hpp"

namespace ci_driver {
namespace {

using namespace std::string_literals;

TEST(Text, ReadsTheSameHoweverItWasSaved) {
  EXPECT_EQ(decode_text("\xEF\xBB\xBFx\r\ny\r\n"), "x\ny\n");
  EXPECT_EQ(decode_text("x\ry\r"), "x\ny\n");
  EXPECT_EQ(decode_text("\xFF\xFE\xE9\0\r\0\n\0\x3D\xD8\x00\xDE"s), "é\n😀");
  EXPECT_EQ(decode_text("\xFE\xFF\0x"s), "x");
  EXPECT_EQ(decode_text("\xFE\xFF"), "");
  EXPECT_EQ(decode_text("Icon\r\0"s), "Icon\r\0"s);
  const std::string half_a_pair = "\xFF\xFE\x3D\xD8x\0"s;
  EXPECT_EQ(decode_text(half_a_pair), half_a_pair);
}

TEST(Text, StrayBytesAndControlsAreSpelledOut) {
  EXPECT_EQ(valid_utf8("caf\xE9 é\n"), "caf\\xe9 é\n");
  EXPECT_EQ(printable("a\x1b[0m\n"), "a\\x1b[0m\\x0a");
  EXPECT_EQ(abbreviate("ééééé", 6), "é...");
}

TEST(Text, MarkdownStaysText) {
  EXPECT_EQ(escape_markdown("a|b <i> @me"), "a\\|b \\<i\\> @&#8203;me");
}

TEST(Shell, QuotesOnlyWhatNeedsIt) {
  EXPECT_EQ(shell_join({"-DA=b,c", "two words", "it's", ""}),
            R"(-DA=b,c 'two words' 'it'\''s' '')");
}

TEST(Suggest, FindsSwapsAndPrefixesButNotStrangers) {
  EXPECT_EQ(closest("biuld", {"lint", "build"}), "build");
  EXPECT_EQ(closest("timeout-minutes", {"tags", "timeout"}), "timeout");
  EXPECT_EQ(closest("banana", {"lint", "build"}), std::nullopt);
}

TEST(Durations, NeedAUnit) {
  EXPECT_EQ(parse_duration("90s"), Duration(90));
  EXPECT_EQ(parse_duration("1h30m"), Duration(5400));
  for (const char* bad : {"", "90", "0s", "-1s", "h", "5 m", "1e3s"}) {
    EXPECT_EQ(parse_duration(bad), std::nullopt) << bad;
  }
  EXPECT_EQ(format_duration(Duration(412.7)), "6m 53s");
}

TEST(Hash, IsSha256AndFramesItsFields) {
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_NE(Hasher().add("a", "bc").hex(), Hasher().add("ab", "c").hex());
}

TEST(Files, AnUnfinishedWriteLeavesNothing) {
  const TemporaryFolder folder;
  write_file(folder / "file", "old");
  AtomicFile(folder / "file").write("new");
  EXPECT_EQ(try_read_file(folder / "file"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / ""), {}), 1);
}

TEST(Files, AFarDateDoesNotWrapAround) {
  const timespec in_2200{7'258'118'400, 0};
  const timespec in_2400{13'569'465'600, 999'999'999};
  EXPECT_EQ(nanoseconds(in_2200), 7'258'118'400'000'000'000);
  EXPECT_GT(nanoseconds(in_2400), nanoseconds(in_2200));
  EXPECT_GE(nanoseconds_at_least(13'569'465'600.0), nanoseconds(in_2400));
  EXPECT_LT(nanoseconds({-in_2400.tv_sec, 0}), 0);
}

TEST(Files, ALockHasOneHolder) {
  const TemporaryFolder folder;
  auto first = try_lock(folder / "lock");
  EXPECT_TRUE(first);
  EXPECT_FALSE(try_lock(folder / "lock"));
  first.reset();
  EXPECT_TRUE(try_lock(folder / "lock"));
}

TEST(RunnerProtocol, EscapesCommands) {
  EXPECT_EQ(github::command("error", "50%\n", {{"title", "a:b,c"}}),
            "::error title=a%3Ab%2Cc::50%25%0A\n");
}

TEST(RunnerProtocol, ReadsVariablesAsTheRunnerDoes) {
  const StringMap expected{{"a", "x<<y"}, {"b", "one\n\ntwo"}, {"c", " 2 "}};
  EXPECT_EQ(github::parse_variables("a=x<<y\n\nb<<E=F\none\n\ntwo\nE=F\nc=1\nc= 2 \n"), expected);
  EXPECT_EQ(github::parse_variables(github::format_variable("b", "x\nEOF\n")).at("b"), "x\nEOF\n");
  EXPECT_THROW(std::ignore = github::parse_variables("words\n"), UserError);
  EXPECT_THROW(std::ignore = github::parse_variables("a<<END\nnever\n"), UserError);
}

TEST(RunnerProtocol, ASummaryStaysUnderTheLimit) {
  const TemporaryFolder folder;
  for (int i = 0; i < 4; ++i) {
    github::append_summary(folder / "summary", std::string(400'000, 'x') + "\n");
  }
  EXPECT_LE(fs::file_size(folder / "summary"), k_mebibyte);
  EXPECT_THAT(*try_read_file(folder / "summary"), testing::HasSubstr("Cut at"));
}

TEST(Urls, AreShownWithoutTheirSecrets) {
  EXPECT_EQ(http::redact("https://me:pass@example.invalid/a@b?sig=1"),
            "https://example.invalid/a@b");
}

}  // namespace
}  // namespace ci_driver
