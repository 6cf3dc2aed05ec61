#include "ci_driver/app/check.hpp"

#include <unistd.h>

#include "ci_driver/base/json.hpp"
#include "session.hpp"

namespace ci_driver::cli {
namespace {

std::string to_json(const Diagnostics& diagnostics) {
  Json findings = Json::array();
  for (const Diagnostic& finding : diagnostics.all()) {
    findings.push_back({{"severity", finding.severity == Severity::error ? "error" : "warning"},
                        {"file", finding.span.source->name},
                        {"line", finding.span.line()},
                        {"column", finding.span.column()},
                        {"message", finding.message},
                        {"hint", finding.hint}});
  }
  return pretty({{"schema", 1}, {"ok", !diagnostics.has_errors()}, {"findings", findings}});
}

}  // namespace

int execute(const Session& session, const CheckOptions& /*options*/) {
  const MatrixFile file = session.matrix_file();
  Diagnostics diagnostics;
  const auto matrix = app::check_matrix(session.workspace(), file.shown, file.read(), diagnostics);
  const int code = exit_with(matrix ? ExitCode::good : ExitCode::user_error);
  if (session.options().json) {
    session.print(to_json(diagnostics));
    return code;
  }
  for (const Diagnostic& finding : diagnostics.all()) {
    if (finding.severity == Severity::error || !session.options().quiet) {
      write_all(STDERR_FILENO, render(finding, session.painter(STDERR_FILENO)));
    }
  }
  const std::size_t warnings = diagnostics.count(Severity::warning);
  session.print(fmt::format("{}: {}{}\n", file.shown,
                            matrix ? "good, with " + count_of(matrix->cells.size(), "cell")
                                   : count_of(diagnostics.count(Severity::error), "error"),
                            warnings > 0 ? " and " + count_of(warnings, "warning") : ""));
  return code;
}

}  // namespace ci_driver::cli
