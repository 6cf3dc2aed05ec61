#include "ci_driver/base/handle.hpp"

#include <unistd.h>

namespace ci_driver {

void Fd::close() noexcept {
  if (m_fd >= 0) {
    ::close(std::exchange(m_fd, -1));
  }
}

}  // namespace ci_driver
