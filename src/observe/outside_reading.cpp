#include "ci_driver/observe/outside_reading.hpp"

#include <tuple>

#include <fcntl.h>
#include <unistd.h>

#include "ci_driver/base/find_files.hpp"

namespace ci_driver::observe {

// The run hears of the read as the start, and of the closing as the end.
OutsideReading::OutsideReading(const fs::path& workspace)
    : m_signal(::open((workspace / k_state_folder / k_signal_file).c_str(),
                      O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  char byte = 0;
  std::ignore = ::read(m_signal.get(), &byte, 1);
}

}  // namespace ci_driver::observe
