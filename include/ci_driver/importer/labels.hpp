#pragma once

#include <optional>
#include <string>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::importer {

struct Gpu {
  std::string name;  ///< For a platform that has it.
  std::string target;
  std::size_t count = 1;
};

/// What a runner's labels tell of it.
struct Machine {
  bool is_hosted = false;   ///< It is one of GitHub's standard Ubuntu runners.
  bool is_foreign = false;  ///< It is not Linux on x86-64.

  std::optional<Gpu> gpu = {};
};

[[nodiscard]] Machine machine_of(const Strings& labels);

}  // namespace ci_driver::importer
