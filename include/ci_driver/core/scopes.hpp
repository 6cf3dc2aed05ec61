#pragma once

#include <string>
#include <string_view>

#include "ci_driver/base/strings.hpp"

namespace ci_driver {

/// The scope of all that is stored outside Actions.
inline constexpr std::string_view k_local_scope = "local";

/// The trust scopes whose stored entries a reader accepts.
struct Scopes {
  std::string own;             ///< Where it writes: `branch/NAME`, `pull/OWNER/REPO/N` or `local`.
  std::string default_branch;  ///< The default branch's scope.

  [[nodiscard]] Strings readable() const {
    return own == default_branch ? Strings{own} : Strings{own, default_branch};
  }
};

}  // namespace ci_driver
