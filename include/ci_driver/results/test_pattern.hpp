#pragma once

#include <string>
#include <string_view>

// Reads what a user writes to choose tests.
namespace ci_driver::results {

/// Whether `text` has a `*` or a `?`. Brackets are common in tests' names, and so are plain text.
[[nodiscard]] bool has_test_wildcard(std::string_view text);

/// Whether all of `name` matches `pattern`, in which `*` stands for any text and `?` for one
/// character.
[[nodiscard]] bool matches_test(std::string_view pattern, std::string_view name);

/// Translates a pytest node id, or lit's `SUITE :: PATH`, to the name that a report usually gives
/// that test. Any other text is returned as it is.
[[nodiscard]] std::string as_reported(std::string_view spelling);

/// Turns the "..." where a report has cut a long name into a `*`.
[[nodiscard]] std::string with_cut_as_wildcard(std::string_view name);

/// `name` without the "(2 of 3)" or "(gemm_test.cpp:40)" that tells it from its namesakes.
[[nodiscard]] std::string without_place(std::string_view name);

}  // namespace ci_driver::results
