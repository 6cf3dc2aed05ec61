#pragma once

#include "ci_driver/matrix/stage.hpp"

// In an expression, any non-empty text is true, even `OFF`. These help to warn about that.
namespace ci_driver::matrix {

/// Whether `value` is text such as `OFF`, `no` or `0`.
[[nodiscard]] bool spells_false(const expr::Value& value);

/// Whether a stage of the recipe takes this input as true or false.
[[nodiscard]] bool is_switch(const Recipe& recipe, std::string_view input);

}  // namespace ci_driver::matrix
