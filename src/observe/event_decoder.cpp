#include "event_decoder.hpp"

#include <string>
#include <utility>

#include <sys/inotify.h>

#include "ci_driver/base/find_files.hpp"
#include "ci_driver/observe/outside_reading.hpp"

namespace ci_driver::observe {
namespace {

/// An opening does not say what it is for, but its closing does. A file that is mapped or empty
/// raises no IN_ACCESS.
constexpr std::uint32_t k_reading = IN_ACCESS | IN_CLOSE_NOWRITE;
constexpr std::uint32_t k_arriving = IN_CREATE | IN_MOVED_TO;

}  // namespace

EventDecoder::EventDecoder(const FileTree& tree, std::function<void(const Activity&)> on_activity)
    : m_tree(tree),
      m_on_activity(std::move(on_activity)),
      m_is_watched(tree.folders().size()),
      m_is_being_listed(tree.folders().size() + 1),
      m_is_being_written(tree.files().paths.size()) {}

std::uint32_t EventDecoder::mask_for(Role role) {
  return role.kind == Role::Kind::repository
             ? k_reading | k_arriving | IN_MODIFY | IN_CLOSE_WRITE | IN_MOVED_FROM | IN_MOVE_SELF
             : k_reading;
}

bool EventDecoder::assign(int watch, Role role) {
  const auto [entry, is_new] = m_roles.try_emplace(watch);
  add_unique(entry->second, role);
  if (role.kind == Role::Kind::repository) {
    m_is_watched[role.folder] = true;
  }
  return is_new;
}

void EventDecoder::forget(int watch) {
  if (const auto entry = m_roles.extract(watch)) {
    for (const Role role : entry.mapped()) {
      if (role.kind == Role::Kind::repository) {
        m_is_watched[role.folder] = false;
      }
    }
  }
}

void EventDecoder::decode(const Event& event) {
  if (event.mask & IN_Q_OVERFLOW) {
    m_is_being_written.assign(m_is_being_written.size(), false);
    m_is_read_from_outside = false;
    m_on_activity({Activity::Kind::lost_events});
  }
  const auto entry = m_roles.find(event.watch);
  if (entry == m_roles.end()) {
    return;
  }
  for (const Role role : entry->second) {
    if (role.kind == Role::Kind::git) {
      if (event.name == "index" && (event.mask & k_reading)) {
        m_on_activity({Activity::Kind::read_git_index});
      }
    } else if (role.kind == Role::Kind::state) {
      if (event.name == k_signal_file) {
        m_is_read_from_outside = (event.mask & IN_ACCESS) != 0;
      }
    } else if (role.kind == Role::Kind::bytecode) {
      decode_for_bytecode(role.folder, event);
    } else if (event.name.empty()) {
      decode_for_folder(role.folder, event.mask);
    } else if (event.mask & IN_ISDIR) {
      decode_for_subfolder(role.folder, event);
    } else if (const auto file = m_tree.find_file(role.folder, event.name)) {
      decode_for_file(*file, event.mask);
    }
  }
  if (event.mask & IN_IGNORED) {
    forget(event.watch);
  }
}

void EventDecoder::decode_for_folder(FolderId folder, std::uint32_t mask) {
  if (mask & (IN_IGNORED | IN_MOVE_SELF)) {
    m_on_activity({Activity::Kind::lost_folder, folder});
  }
  decode_listing(Activity::Kind::listed_folder, folder, mask);
}

void EventDecoder::decode_for_subfolder(FolderId parent, const Event& event) {
  if (event.name == k_bytecode_folder && (event.mask & k_arriving)) {
    m_on_activity({Activity::Kind::made_bytecode_folder, parent});
  }
  if (parent != k_root) {
    return;
  }
  if (event.name == k_state_folder) {
    decode_listing(Activity::Kind::listed_state_folder, m_tree.folders().size(), event.mask);
  } else if (const auto folder = m_tree.find_folder(event.name); folder && !m_is_watched[*folder]) {
    decode_listing(Activity::Kind::listed_folder, *folder, event.mask);
  }
}

void EventDecoder::decode_for_file(FileId file, std::uint32_t mask) {
  // A file that is moved away may be read where nothing is watched.
  bool is_used = (mask & (k_reading | IN_MOVED_FROM)) != 0;
  if (mask & IN_MODIFY) {
    m_is_being_written[file] = true;
  } else if (mask & IN_CLOSE_WRITE) {
    // If nothing was written, it may have been mapped.
    is_used = !m_is_being_written[file];
    m_is_being_written[file] = false;
  }
  if (is_used && !(m_is_read_from_outside && m_tree.path_of(file) == m_tree.files().matrix_file)) {
    m_on_activity({Activity::Kind::opened_file, file});
  }
}

/// `m.cpython-311.pyc` and `m.cpython-311-pytest-8.0.pyc` stand for `m.py`, which Python then does
/// not open.
void EventDecoder::decode_for_bytecode(FolderId folder, const Event& event) {
  const std::string_view name = event.name;
  if (!name.ends_with(".pyc") || !(event.mask & k_reading)) {
    return;
  }
  for (std::size_t dot = 0; (dot = name.find('.', dot + 1)) != std::string_view::npos;) {
    const auto source = m_tree.find_file(folder, std::string(name.substr(0, dot)) + ".py");
    if (!source) {
      continue;
    }
    m_on_activity({Activity::Kind::opened_file, *source});
    if (const auto link = m_tree.links().find(*source); link != m_tree.links().end()) {
      m_on_activity({Activity::Kind::opened_file, link->second.files.first});
    }
  }
}

/// One listing raises any number of IN_ACCESS, and a folder is also opened for other ends.
void EventDecoder::decode_listing(Activity::Kind kind, FolderId folder, std::uint32_t mask) {
  if (mask & IN_ACCESS) {
    m_is_being_listed[folder] = true;
  } else if ((mask & IN_CLOSE_NOWRITE) && m_is_being_listed[folder]) {
    m_is_being_listed[folder] = false;
    m_on_activity({kind, folder, m_is_being_listed[k_root]});
  }
}

}  // namespace ci_driver::observe
