#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

namespace ci_driver {

/// How `OpenedPaths::folders` spells the workspace's root.
inline constexpr std::string_view k_root_folder = ".";

/// What a cell was seen to use of the repository, besides its declared inputs. Paths are from the
/// workspace's root, and spelled by `valid_utf8`.
struct OpenedPaths {
  using Paths = std::set<std::string, std::less<>>;

  Paths files = {};
  Paths folders = {};  ///< Those that it listed. Only the names in them count.

  [[nodiscard]] bool empty() const { return files.empty() && folders.empty(); }
  [[nodiscard]] bool includes(const OpenedPaths& other) const;
  void add(const OpenedPaths& other);
  bool operator==(const OpenedPaths&) const = default;
};

/// What earlier runs have seen, by the id of the cell that ran.
using LearntInputs = std::map<std::string, OpenedPaths, std::less<>>;

/// An object with the lists `undeclared` and `listed`.
[[nodiscard]] nlohmann::ordered_json to_json(const OpenedPaths& opened);
[[nodiscard]] OpenedPaths opened_paths_from_json(const nlohmann::ordered_json& json);

}  // namespace ci_driver
