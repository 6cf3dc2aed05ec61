#pragma once

#include "ci_driver/matrix/stage.hpp"

// An expression takes any text but the empty one for true, where a person may well mean "off".
namespace ci_driver::matrix {

/// Whether `value` is text such as `OFF`, `no` or `0`.
[[nodiscard]] bool spells_false(const expr::Value& value);

/// Whether a stage of the recipe takes this input as true or false.
[[nodiscard]] bool is_switch(const Recipe& recipe, std::string_view input);

}  // namespace ci_driver::matrix
