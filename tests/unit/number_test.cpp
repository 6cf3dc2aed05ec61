#include "ci_driver/base/number.hpp"

#include <gtest/gtest.h>

#include "ci_driver/base/duration.hpp"
#include "ci_driver/base/size.hpp"
#include "ci_driver/results/metric_text.hpp"

namespace ci_driver {
namespace {

std::string describe_metric(double value, const char* unit, std::optional<double> min = {},
                            std::optional<double> max = {}) {
  return results::Metric{"m", value, unit, min, max}.describe();
}

TEST(Numbers, AreRoundedButKeepTheirIntegerPart) {
  EXPECT_EQ(describe_metric(3.408043652, "s"), "m is 3.4 s");
  EXPECT_EQ(describe_metric(3.408043652, "ms"), "m is 3.41 ms");
  EXPECT_EQ(describe_metric(-1234.56, "J"), "m is -1235 J");
  EXPECT_EQ(describe_metric(123456789012, ""), "m is 123456789012");
  EXPECT_EQ(describe_metric(9437184, "bytes"), "m is 9437184 bytes (9.0 MiB)");
  EXPECT_EQ(format_number(0.1 + 0.2), "0.3");
}

TEST(Numbers, NeverReachOrCrossALimitByRounding) {
  EXPECT_EQ(describe_metric(3.00412, "s", {}, 3), "m is 3.004 s, over its limit of 3");
  EXPECT_EQ(describe_metric(999.96, "", 1000), "m is 999.96, under its limit of 1000");
  EXPECT_EQ(describe_metric(0.1 + 0.2, "", {}, 0.3),
            "m is 0.30000000000000004, over its limit of 0.3");
  EXPECT_EQ(describe_metric(3.4612, "s", {}, 3.47), "m is 3.46 s");
  EXPECT_EQ(describe_metric(3.125, "s", {}, 3.125), "m is 3.125 s");
  EXPECT_EQ(describe_metric(99.9612, "%"), "m is 99.96 %");
  EXPECT_EQ(format_decimal(84.9612, {85}), "84.96");
  EXPECT_EQ(format_limits(results::Metric{"m", 0, "", 0.1234567, 12345678}),
            "≥ 0.1234567, ≤ 12345678");
}

TEST(Numbers, DoNotBecomeZero) {
  EXPECT_EQ(describe_metric(0.00012345, "s"), "m is 0.00012 s");
  EXPECT_EQ(describe_metric(1.2345e-30, ""), "m is 1.23e-30");
  EXPECT_EQ(format_change(-0.0312), "-0.03");
  EXPECT_EQ(format_change(1.2e-30), "+1e-30");
  EXPECT_EQ(format_change(-0.0), "+0.0");
}

TEST(Durations, AreShownInTheUnitsThatFit) {
  for (const auto& [seconds, text] : {std::pair(0.0, "0s"),
                                      {0.00042, "0.4ms"},
                                      {0.0421, "42ms"},
                                      {3.408, "3.4s"},
                                      {59.7, "1m"},
                                      {108'000.0, "30h"},
                                      {900'000.0, "10d 10h"}}) {
    EXPECT_EQ(format_duration(Duration(seconds)), text);
  }
}

TEST(Sizes, AreShownInTheUnitsThatFit) {
  EXPECT_EQ(format_size(0), "0 bytes");
  EXPECT_EQ(format_size(1'500'000), "1.4 MiB");
  EXPECT_EQ(format_size(1'048'575), "1.0 MiB");
  EXPECT_EQ(format_size(*parse_size("256M")), "256 MiB");
  EXPECT_EQ(format_size(*parse_size("2T")), "2.0 TiB");
  EXPECT_EQ(format_size(*parse_size("192G") - 1, Rounding::down), "191.9 GiB");
  EXPECT_EQ(format_size(*parse_size("192G") + 1, Rounding::up), "192.1 GiB");
}

}  // namespace
}  // namespace ci_driver
