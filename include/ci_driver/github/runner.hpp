#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

/// The Actions runner's protocol: workflow commands, and the files behind `GITHUB_OUTPUT` and kin.
namespace ci_driver::github {

/// Of each level, in one step.
inline constexpr std::size_t k_most_annotations = 10;

/// `::name key=value::data`, with its newline.
[[nodiscard]] std::string command(std::string_view name, std::string_view data = {},
                                  const StringMap& properties = {});

/// An entry for `GITHUB_OUTPUT` or `GITHUB_ENV`.
[[nodiscard]] std::string format_variable(std::string_view name, std::string_view value);

/// The entries of such a file. Throws a UserError where the runner would fail the step; it
/// quotes nothing, as the line may be a secret.
[[nodiscard]] StringMap parse_variables(std::string_view text);

/// Adds to a step summary, cut at a line if need be: the runner drops whole one that is too large.
void append_summary(const fs::path& file, std::string_view markdown);

}  // namespace ci_driver::github
