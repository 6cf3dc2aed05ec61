#include "ci_driver/plan/name_table.hpp"

namespace ci_driver::plan {

void NameTable::add(const std::string& path, Reach reach, std::size_t group) {
  const auto add_to = [&](GroupIds& groups) {
    if (groups.empty() || groups.back() != group) {
      groups.push_back(group);
    }
  };
  Entry& entry = m_entries[path];
  add_to(entry.itself);
  if (reach == Reach::file_or_folder) {
    add_to(entry.contents);
  }
  for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    add_to(m_entries[path.substr(0, end)].below);
  }
  enter("");
}

void NameTable::enter(std::string_view folder) {
  m_folder = folder;
  m_folder_groups.clear();
  m_folder_has_names = true;
  for (auto end = folder.find('/'); end != std::string_view::npos && m_folder_has_names;
       end = folder.find('/', end + 1)) {
    const auto found = m_entries.find(folder.substr(0, end));
    m_folder_has_names = found != m_entries.end() && !found->second.below.empty();
    if (found != m_entries.end()) {
      const GroupIds& contents = found->second.contents;
      m_folder_groups.insert(m_folder_groups.end(), contents.begin(), contents.end());
    }
  }
}

void NameTable::find(std::string_view path, GroupIds& groups) {
  if (const std::string_view folder = path.substr(0, path.rfind('/') + 1); folder != m_folder) {
    enter(folder);
  }
  groups.insert(groups.end(), m_folder_groups.begin(), m_folder_groups.end());
  const auto found = m_folder_has_names ? m_entries.find(path) : m_entries.end();
  if (found != m_entries.end()) {
    groups.insert(groups.end(), found->second.itself.begin(), found->second.itself.end());
    groups.insert(groups.end(), found->second.below.begin(), found->second.below.end());
  }
}

std::map<std::string, GroupIds> NameTable::paths() const {
  std::map<std::string, GroupIds> named;
  for (const auto& [path, entry] : m_entries) {
    if (!entry.itself.empty()) {
      named.emplace(path, entry.itself);
    }
  }
  return named;
}

}  // namespace ci_driver::plan
