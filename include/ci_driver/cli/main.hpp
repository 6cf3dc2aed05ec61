#pragma once

namespace ci_driver::cli {

/// The whole program. Returns its exit code.
[[nodiscard]] int main(int argc, const char* const* argv, const char* const* environment);

}  // namespace ci_driver::cli
