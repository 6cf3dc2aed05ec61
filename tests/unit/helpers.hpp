#pragma once

#include <cstdlib>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "ci_driver/base/files.hpp"

namespace ci_driver {

/// The folder of conformance data, or an empty path.
inline fs::path shared_data() {
  const char* folder =
      std::getenv("CI_DRIVER_SHARED");  // NOLINT(concurrency-mt-unsafe): no test sets it.
  return folder != nullptr && *folder != '\0' ? fs::path(folder) / "data" : fs::path();
}

}  // namespace ci_driver
