#pragma once

#include "translator.hpp"

// The script of a `run` step, and the shell that runs it.
namespace ci_driver::importer {

struct Script {
  std::string text;
  std::optional<std::string> shell = {};  ///< Nothing if the default runs it as GitHub did.
  Node env = {};                          ///< The variables that it now takes values from.
};

/// GitHub pastes each value into a script. A matrix does that only with its own text, so other
/// values go into variables, which the script reads where they were pasted. Throws an Inexact.
[[nodiscard]] Script translate_script(const Step& step, const Site& site, const Outline& outline,
                                      Translator& translator, const Parameters& parameters,
                                      Strings& notes);

/// A script that appends each variable's value, under its name in the map, to a file such as
/// `GITHUB_ENV`.
[[nodiscard]] std::string script_to_pass_on(const StringMap& variables_by_name,
                                            std::string_view file);

}  // namespace ci_driver::importer
