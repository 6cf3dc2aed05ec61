#pragma once

#include <cstddef>

#include "ci_driver/base/files.hpp"

namespace ci_driver::run {

/// Where one try of a command ran, where its output is, and how long it took.
struct Trace {
  fs::path folder;
  fs::path log;
  std::size_t log_start;  ///< The bytes before it are from earlier tries.
  double seconds;
};

}  // namespace ci_driver::run
