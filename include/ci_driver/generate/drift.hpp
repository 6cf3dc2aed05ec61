#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ci_driver/base/names.hpp"
#include "ci_driver/generate/workflows.hpp"

namespace ci_driver::generate {

/// How one file in the workflows' folder compares with what the matrix generates.
struct Drift {
  enum class Kind {
    current,
    missing,
    changed,
    obsolete,  ///< Once generated from this matrix, and no longer.
    foreign,   ///< In the way, and not ours to overwrite.
  };

  Kind kind;
  std::string name;
  std::string present;
  std::string wanted;
};

inline constexpr Names<Drift::Kind, 5> k_drifts{
    {"current", "missing", "changed", "obsolete", "foreign"}};

/// Compares the generated files, `wanted`, with those in the folder. `is_gone(source)` says whether
/// the matrix that a present file names no longer exists. If so, this matrix may be that one
/// renamed, so it takes over its files.
[[nodiscard]] std::vector<Drift> find_drift(const std::vector<File>& wanted,
                                            const std::vector<File>& present,
                                            const std::function<bool(const std::string&)>& is_gone);

}  // namespace ci_driver::generate
