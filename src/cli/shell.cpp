#include "session.hpp"

namespace ci_driver::cli {

int execute(const Session& /*session*/, const ShellOptions& options) {
  throw UserError("cannot prepare {} for `{}` yet", options.cell, shell_join(options.command));
}

}  // namespace ci_driver::cli
