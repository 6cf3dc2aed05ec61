#include "ci_driver/core/cell_id.hpp"

#include <gtest/gtest.h>

namespace ci_driver {
namespace {

TEST(CellId, PrintsItsParts) {
  const CellId id("test", "mi325", {{"opt", "2"}, {"lto", "ON"}}, 3);
  EXPECT_EQ(id.text(), "test@mi325/opt=2/lto=ON/shard=3");
  EXPECT_EQ(id.variant(), "opt=2/lto=ON/shard=3");
  EXPECT_EQ(id.unsharded().text(), "test@mi325/opt=2/lto=ON");
  EXPECT_EQ(CellId("docs", "").text(), "docs");
}

TEST(CellId, ReadsValuesThatHoldSeparators) {
  for (const char* value : {"", "tests/unit/", "-DX=1", "llvm@20", "a=b/c", "/", "-I/a b=c"}) {
    const CellId::Axes axes{{"first", value}, {"last", value}};
    const CellId read = CellId::parse(CellId("test", "cpu", axes, 2).text());
    EXPECT_EQ(read.job(), "test") << value;
    EXPECT_EQ(read.platform(), "cpu") << value;
    EXPECT_EQ(read.axes(), axes);
    EXPECT_EQ(read.shard(), 2U) << value;
  }
}

TEST(CellId, PrintsAnyTextAsItWasRead) {
  for (const char* text : {"", "@", "a@", "@b", "a/b", "/x=", "a@b/=", "a@b/x=1/shard=01",
                           "a@b/x=1/shard=two", "a@b/shard=1/x=2"}) {
    EXPECT_EQ(CellId::parse(text).text(), text);
    EXPECT_FALSE(CellId::parse(text).shard()) << text;
  }
}

}  // namespace
}  // namespace ci_driver
