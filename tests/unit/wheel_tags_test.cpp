#include "ci_driver/inputs/wheel_tags.hpp"

#include <gtest/gtest.h>

#include "ci_driver/base/error.hpp"

namespace ci_driver::inputs {
namespace {

bool fits(const std::string& tags, const Python& python) {
  try {
    return !choose_wheels({"a-1-" + tags + ".whl"}, {}, python).empty();
  } catch (const UserError&) {
    return false;
  }
}

TEST(WheelTags, FollowThePythonAndTheLibc) {
  const Python python{.minor = 12, .glibc = 28};
  for (const char* tags :
       {"py3-none-any", "py2.py3-none-any", "py310-none-any", "cp312-cp312-linux_x86_64",
        "cp39-abi3-manylinux1_x86_64", "cp312-abi3-manylinux_2_28_x86_64.manylinux_2_34_x86_64",
        "1b-cp312-none-manylinux2014_x86_64"}) {
    EXPECT_TRUE(fits(tags, python)) << tags;
  }
  for (const char* tags :
       {"py2-none-any", "py313-none-any", "cp311-cp311-linux_x86_64", "cp313-abi3-linux_x86_64",
        "cp312-cp312t-linux_x86_64", "cp312-cp312-manylinux_2_29_x86_64",
        "cp312-cp312-manylinux_2_28_aarch64", "cp312-cp312-musllinux_1_2_x86_64",
        "cp312-cp312-macosx_11_0_x86_64", "py3-none"}) {
    EXPECT_FALSE(fits(tags, python)) << tags;
  }
  const Python free_threaded{.minor = 13, .is_free_threaded = true, .glibc = 28};
  EXPECT_TRUE(fits("cp313-cp313t-linux_x86_64", free_threaded));
  EXPECT_FALSE(fits("cp312-abi3-linux_x86_64", free_threaded));
  EXPECT_FALSE(fits("py3-none-manylinux1_x86_64", {.minor = 12}));
}

TEST(WheelTags, TheClosestFitWins) {
  const Strings files{"d/A.b-1+g-py3-none-any.whl",
                      "d/a_b-1+g-cp312-cp312-manylinux_2_17_x86_64.whl",
                      "d/a_b-1+g-cp312-cp312-manylinux_2_28_x86_64.whl",
                      "d/a_b-1+g-cp312-abi3-manylinux_2_31_x86_64.whl"};
  EXPECT_EQ(choose_wheels(files, {"a-B"}, {.minor = 12, .glibc = 35}), Strings{files[2]});
  EXPECT_EQ(choose_wheels(files, {}, {.minor = 13, .glibc = 35}), Strings{files[3]});
  EXPECT_EQ(choose_wheels(files, {}, {.minor = 10, .glibc = 35}), Strings{files[0]});
}

}  // namespace

}  // namespace ci_driver::inputs
