#include "ci_driver/run/reservation.hpp"

#include <gtest/gtest.h>

namespace ci_driver::run {
namespace {

TEST(Paths, OverlapWhereOneFileCouldLieAtBoth) {
  const std::vector<std::tuple<std::string, std::string, bool>> cases{
      {"build", "build/lib", true},        {"build", "build2", false},
      {"**/*.so", "build", true},          {"build/**/*.so", "dist", false},
      {"dist/*.whl", "dist", true},        {"dist/*.whl", "dist/a.txt", false},
      {"dist/*.whl", "dist/a-*", true},    {"dist/a-*.whl", "dist/b-*.whl", false},
      {"out/*/k.bin", "out/gfx942", true}, {"out/[ab].bin", "out/a.bin", true}};
  for (const auto& [one, other, overlap] : cases) {
    EXPECT_EQ(may_overlap(one, other), overlap) << one << " and " << other;
    EXPECT_EQ(may_overlap(other, one), overlap) << other << " and " << one;
  }
}

}  // namespace
}  // namespace ci_driver::run
