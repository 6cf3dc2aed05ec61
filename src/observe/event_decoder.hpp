#pragma once

#include <functional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "activity.hpp"
#include "file_tree.hpp"
#include "inotify.hpp"

namespace ci_driver::observe {

/// Why a folder is watched. One may have several roles.
struct Role {
  enum class Kind { repository, bytecode, git, state };

  Kind kind = Kind::repository;
  FolderId folder = k_root;  ///< The folder itself, or the one whose bytecode it holds.

  bool operator==(const Role&) const = default;
};

inline constexpr std::string_view k_bytecode_folder = "__pycache__";

/// Turns the events of one inotify instance into activities.
class EventDecoder {
public:
  EventDecoder(const FileTree& tree, std::function<void(const Activity&)> on_activity);

  /// The events that a watch needs for this role.
  [[nodiscard]] static std::uint32_t mask_for(Role role);

  /// Returns whether the watch is a new one.
  bool assign(int watch, Role role);
  void forget(int watch);
  void decode(const Event& event);

private:
  void decode_for_folder(FolderId folder, std::uint32_t mask);
  void decode_for_subfolder(FolderId parent, const Event& event);
  void decode_for_file(FileId file, std::uint32_t mask);
  void decode_for_bytecode(FolderId folder, const Event& event);
  void decode_listing(Activity::Kind kind, FolderId folder, std::uint32_t mask);

  const FileTree& m_tree;
  std::function<void(const Activity&)> m_on_activity;
  std::unordered_map<int, std::vector<Role>> m_roles;
  std::vector<bool> m_is_watched;
  std::vector<bool> m_is_being_listed;  ///< For each folder, and last for the state folder.
  std::vector<bool> m_is_being_written;
  bool m_is_read_from_outside = false;  ///< Whether an `OutsideReading` lasts.
};

}  // namespace ci_driver::observe
