#pragma once

#include "ci_driver/report/report.hpp"

namespace ci_driver::report {

/// The Mustache templates of the two comments and the page.
struct Templates {
  std::string summary;
  std::string coverage;
  std::string page;

  /// Loads the built-in templates, overridden by the files in `folder`. An unusable file only
  /// causes a warning, since a template must not decide the gate.
  [[nodiscard]] static Templates load(const fs::path& folder);
};

// Markdown of at most `limit` bytes. Lists are shortened until it fits, and totals are kept.
[[nodiscard]] std::string render_summary(const Report& report, const Templates& templates,
                                         std::size_t limit);
/// The summary as a comment, which has only a line on undeclared inputs.
[[nodiscard]] std::string render_comment(const Report& report, const Templates& templates,
                                         std::size_t limit);
[[nodiscard]] std::string render_coverage(const Report& report, const Templates& templates,
                                          std::size_t limit);

/// One HTML file that needs nothing else. It reads the ends of the failed stages' logs.
[[nodiscard]] std::string render_page(const Report& report, const Templates& templates);

}  // namespace ci_driver::report
