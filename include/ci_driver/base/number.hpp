#pragma once

#include <string>
#include <vector>

// These functions round numbers for people to read. JSON is given the numbers themselves.
//
// Rounding must not change what a number says. So each function shows more digits where the number
// would otherwise reach or cross zero or one of `limits`: 3.004 with a limit of 3 is "3.004".

namespace ci_driver {

/// `value` to this many significant `digits`, but with its whole integer part: "3.41", "0.000123",
/// "123456".
[[nodiscard]] std::string format_number(double value, int digits = 3,
                                        const std::vector<double>& limits = {});

/// `value` with one decimal: "87.5", "2.0", "0.03".
[[nodiscard]] std::string format_decimal(double value, const std::vector<double>& limits = {});

/// A difference with its sign and one decimal: "+12.5", "-0.03".
[[nodiscard]] std::string format_change(double change);

}  // namespace ci_driver
