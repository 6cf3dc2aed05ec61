#pragma once

#include <functional>

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::report {

// These functions show untrusted text literally: no markup, link or mention in it takes effect.

/// A code span on one line, cut to a sane length.
[[nodiscard]] std::string code(std::string_view text, bool in_table = false);
/// A code span that is never cut, since half a command may run something else. Empty if the text is
/// too long to show.
[[nodiscard]] std::string command(std::string_view text);
/// Returns one of ci-driver's own sentences unchanged, unless a character in it could be markup.
[[nodiscard]] std::string prose(const std::string& text);
[[nodiscard]] std::string code_list(const Strings& texts, std::size_t most);
/// A fenced block of the most telling lines.
[[nodiscard]] std::string code_block(std::string_view text, std::size_t most_lines);

/// `text` must be Markdown already. With no `url` it is left as it is.
[[nodiscard]] std::string link(const std::string& text, const std::string& url);

/// `{count, items, more}` for a template, with at most `most` items; null if there are none.
[[nodiscard]] Json listing(std::size_t count, std::size_t most,
                           const std::function<Json(std::size_t)>& item);

/// Fills the template `text` with `values(most)`, lowering `most` until the result has at most
/// `limit` bytes. Returns `fallback` if it never fits.
[[nodiscard]] std::string fill_within(const std::string& text, std::size_t limit,
                                      const std::function<Json(std::size_t most)>& values,
                                      const std::string& fallback);

}  // namespace ci_driver::report
