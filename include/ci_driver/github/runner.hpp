#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

/// The Actions runner's protocol: workflow commands, and the files behind `GITHUB_OUTPUT` and kin.
namespace ci_driver::github {

/// How many annotations of each level GitHub shows for one step.
inline constexpr std::size_t k_most_annotations = 10;

/// Formats a workflow command, `::name key=value::data`, with its newline.
[[nodiscard]] std::string command(std::string_view name, std::string_view data = {},
                                  const StringMap& properties = {});

/// Formats an entry for `GITHUB_OUTPUT` or `GITHUB_ENV`.
[[nodiscard]] std::string format_variable(std::string_view name, std::string_view value);

/// Parses a `GITHUB_OUTPUT` or `GITHUB_ENV` file. Throws a UserError where the runner would fail
/// the step. The error does not quote the line, which may be a secret.
[[nodiscard]] StringMap parse_variables(std::string_view text);

/// Appends to a step summary, cutting the text at a line if it is too long: the runner discards an
/// oversized summary completely.
void append_summary(const fs::path& file, std::string_view markdown);

}  // namespace ci_driver::github
