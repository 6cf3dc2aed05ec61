#pragma once

#include <sys/resource.h>

namespace ci_driver::process {

/// The limit on open files that this process inherited, and that commands get back: `select` cannot
/// cope with a higher one. The first call raises the process's own.
[[nodiscard]] rlimit inherited_file_limit();

/// Reserves one command's file descriptors under this process's limit.
class Seat {
public:
  /// Waits while too many commands run. A signal ends those commands, and so this wait.
  Seat();
  Seat(const Seat&) = delete;
  Seat& operator=(const Seat&) = delete;
  ~Seat();
};

}  // namespace ci_driver::process
