#pragma once

#include <cstddef>

namespace ci_driver::observe {

/// Something that a process did to the repository. Nothing tells which process.
struct Activity {
  enum class Kind {
    opened_file,
    listed_folder,
    listed_state_folder,
    read_git_index,
    made_bytecode_folder,  ///< In the folder that `id` names.
    lost_folder,           ///< It was removed or moved.
    lost_events,
  };

  Kind kind = Kind::opened_file;
  std::size_t id = 0;      ///< Of the file or folder.
  bool is_nested = false;  ///< For a listing: whether one of the root was under way.
};

}  // namespace ci_driver::observe
