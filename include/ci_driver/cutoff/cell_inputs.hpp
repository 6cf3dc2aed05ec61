#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "ci_driver/base/strings.hpp"
#include "ci_driver/results/manifest.hpp"

namespace ci_driver::cutoff {

/// All that a job's cell reads, file by file, so that it can be divided among its tests.
struct CellInputs {
  struct File {
    std::string digest = {};
    bool is_output = false;  ///< A need delivers it.
  };
  using Files = std::map<std::string, File, std::less<>>;
  /// Gives the bytes of one of the repository's files, or nothing if they cannot be had.
  using SourceReader = std::function<std::optional<std::string>(const std::string& path)>;

  std::string definition = {};  ///< A digest of it, without `select`.
  /// By cell: the fingerprint of a need without outputs, or a digest of another's output values.
  StringMap needs = {};
  Files files = {};  ///< Without the keys files.
  /// The learnt paths that are no files, each with a digest: listed folders, and missing files.
  StringMap learnt = {};
  StringMap links = {};  ///< As in a manifest.
  StringMap keys = {};   ///< As in a manifest.
  SourceReader read_source = {};

  void add_outputs(results::Manifest manifest);
  /// The files that `path` stands for: itself, those below it, a submodule or link on the way to
  /// it, and what the links among those lead to.
  [[nodiscard]] std::set<std::string> files_at(const std::string& path) const;
  /// Of everything but the keys files.
  [[nodiscard]] std::string digest() const;
};

}  // namespace ci_driver::cutoff
