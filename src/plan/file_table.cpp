#include "ci_driver/plan/file_table.hpp"

#include <algorithm>

namespace ci_driver::plan {

void FileTable::add(const TreeFile& file) {
  m_entries.push_back({m_bytes.size(), static_cast<std::uint32_t>(file.path.size()),
                       static_cast<std::uint32_t>(file.id.size()), file.mode, file.is_submodule,
                       file.is_leftover});
  m_bytes.append(file.path).append(file.id);
}

TreeFile FileTable::operator[](std::size_t position) const {
  const Entry& entry = m_entries[position];
  return {path_of(entry), entry.mode,
          std::string_view(m_bytes).substr(entry.start + entry.path_size, entry.id_size),
          entry.is_submodule, entry.is_leftover};
}

FileTable::Range FileTable::below(std::string_view folder) const {
  if (folder.empty()) {
    return {0, size()};
  }
  // In ASCII, '0' follows '/'.
  return {first_from(std::string(folder) + "/"), first_from(std::string(folder) + "0")};
}

std::optional<TreeFile> FileTable::at_or_above(std::string_view path) const {
  for (std::size_t end = path.size(); end != std::string_view::npos; end = path.rfind('/')) {
    path = path.substr(0, end);
    if (const std::size_t position = first_from(path);
        position < size() && path_of(m_entries[position]) == path) {
      return (*this)[position];
    }
  }
  return std::nullopt;
}

std::string_view FileTable::path_of(const Entry& entry) const {
  return std::string_view(m_bytes).substr(entry.start, entry.path_size);
}

std::size_t FileTable::first_from(std::string_view path) const {
  const auto found = std::ranges::lower_bound(m_entries, path, {},
                                              [&](const Entry& entry) { return path_of(entry); });
  return static_cast<std::size_t>(found - m_entries.begin());
}

}  // namespace ci_driver::plan
