#include "ci_driver/plan/name_table.hpp"

namespace ci_driver::plan {

void NameTable::add(const std::string& path, Reach reach, std::size_t zone) {
  const auto add_to = [&](Zones& zones) {
    if (zones.empty() || zones.back() != zone) {
      zones.push_back(zone);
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
  m_folder_zones.clear();
  m_folder_has_names = true;
  for (auto end = folder.find('/'); end != std::string_view::npos && m_folder_has_names;
       end = folder.find('/', end + 1)) {
    const auto found = m_entries.find(folder.substr(0, end));
    m_folder_has_names = found != m_entries.end() && !found->second.below.empty();
    if (found != m_entries.end()) {
      const Zones& contents = found->second.contents;
      m_folder_zones.insert(m_folder_zones.end(), contents.begin(), contents.end());
    }
  }
}

void NameTable::find(std::string_view path, Zones& zones) {
  if (const std::string_view folder = path.substr(0, path.rfind('/') + 1); folder != m_folder) {
    enter(folder);
  }
  zones.insert(zones.end(), m_folder_zones.begin(), m_folder_zones.end());
  const auto found = m_folder_has_names ? m_entries.find(path) : m_entries.end();
  if (found != m_entries.end()) {
    zones.insert(zones.end(), found->second.itself.begin(), found->second.itself.end());
    zones.insert(zones.end(), found->second.below.begin(), found->second.below.end());
  }
}

std::map<std::string, Zones> NameTable::paths() const {
  std::map<std::string, Zones> named;
  for (const auto& [path, entry] : m_entries) {
    if (!entry.itself.empty()) {
      named.emplace(path, entry.itself);
    }
  }
  return named;
}

}  // namespace ci_driver::plan
