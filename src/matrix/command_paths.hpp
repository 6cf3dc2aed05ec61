#pragma once

#include <string>
#include <string_view>

#include "ci_driver/matrix/named_files.hpp"

// Any word may be a path, as in `cd docs && python check.py --config="$PWD/ci.toml"`. A word that
// is taken for one wrongly costs a needless run, and a path that is missed lets a stale pass stand.
// In each of these, `dir` is the folder that relative paths start from.
namespace ci_driver::matrix {

void add_paths_in_script(NamedFiles& named, std::string_view script, const std::string& dir);

/// For a variable's value, an input, or a script that is not a shell's.
void add_paths_in_text(NamedFiles& named, std::string_view text, const std::string& dir);

/// The same, for the value of a variable that may be pip's.
void add_paths_in_variable(NamedFiles& named, const std::string& name, std::string_view value,
                           const std::string& dir);

}  // namespace ci_driver::matrix
