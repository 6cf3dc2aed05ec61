#pragma once

#include <string>

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "ci_driver/base/strings.hpp"

namespace ci_driver {

/// For use inside a property: a number from `least` to `most`.
inline std::size_t some_number(std::size_t least, std::size_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

inline std::string one_of(const Strings& choices) {
  return choices[some_number(0, choices.size() - 1)];
}

/// Few, well-chosen pieces meet in far more ways than random bytes do.
inline std::string some_text(const Strings& pieces, std::size_t least, std::size_t most) {
  std::string text;
  for (std::size_t left = some_number(least, most); left > 0; --left) {
    text += one_of(pieces);
  }
  return text;
}

}  // namespace ci_driver
