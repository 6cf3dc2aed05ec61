#pragma once

#include <string_view>

#include "ci_driver/base/files.hpp"

namespace ci_driver::observe {

/// The file in the state folder that an `OutsideReading` holds open. Every run makes it.
inline constexpr std::string_view k_signal_file = ".gitignore";

/// While it lasts, a run in the workspace does not take a read of the matrix for its cell's doing.
/// So a `plan` in another terminal teaches that run nothing.
class OutsideReading {
public:
  explicit OutsideReading(const fs::path& workspace);

private:
  Fd m_signal;
};

}  // namespace ci_driver::observe
