#pragma once

#include <vector>

#include "git_program.hpp"

namespace ci_driver::inputs {

struct Submodule {
  std::string name;
  std::string path;
  std::string commit;
  Strings urls;
};

/// The submodules that `git submodule update --init` would fetch in `checkout`, whose repository is
/// at each of `urls`. Throws a UserError if one has no URL that may be used.
[[nodiscard]] std::vector<Submodule> submodules_of(const GitProgram& git, const fs::path& checkout,
                                                   const Strings& urls);

}  // namespace ci_driver::inputs
