#pragma once

#include <memory>

#include "ci_driver/base/deadline.hpp"
#include "ci_driver/base/error.hpp"
#include "ci_driver/base/files.hpp"

// Files that may lie on a network share, where any call can hang in the kernel.
namespace ci_driver {

/// How long to wait for a share. It is the same as for a stalled web server.
inline constexpr Duration k_share_timeout = std::chrono::minutes(1);

/// Runs `call` and returns its result. It runs on a thread that can be abandoned, so it must own
/// all that it uses. Throws an InfraError if the share does not answer in time, or Interrupted.
template <typename Call>
auto ask_share(Call call) {
  const auto answer = std::make_shared<std::invoke_result_t<Call>>();
  if (!call_or_abandon([answer, call = std::move(call)] { *answer = call(); }, k_share_timeout)) {
    throw InfraError("the share has not answered for {}", format_duration(k_share_timeout));
  }
  return std::move(*answer);
}

/// Copies a file's bytes. Throws an InfraError if `source` cannot be read, a `system_error` if
/// `file` cannot be written, or Interrupted.
void copy_from_share(const fs::path& source, const fs::path& file);

}  // namespace ci_driver
