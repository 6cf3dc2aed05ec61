#include "ci_driver/base/error.hpp"

#include <cerrno>
#include <system_error>

namespace ci_driver {

std::string errno_text() {
  return std::generic_category().message(errno);
}

}  // namespace ci_driver
