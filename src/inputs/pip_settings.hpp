#pragma once

#include "ci_driver/base/files.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver::inputs {

/// An option that pip is given from outside its command line.
struct PipSetting {
  std::string source;  ///< `environment`, or a configuration file's section.
  std::string name;    ///< The long option's, without its dashes: `find-links`.
  std::string value;
};

/// The settings in pip's configuration files and `PIP_*` variables, for a pip that starts in `dir`.
/// Those that a later one overrides are among them.
[[nodiscard]] std::vector<PipSetting> pip_settings(const StringMap& env, const fs::path& dir,
                                                   const fs::path& home);

}  // namespace ci_driver::inputs
