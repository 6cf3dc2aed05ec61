#include "ci_driver/plan/learnt_table.hpp"

#include <charconv>
#include <iterator>

#include "ci_driver/base/unicode.hpp"

namespace ci_driver::plan {

void LearntTable::add(const OpenedPaths& opened, std::size_t group) {
  const auto add_all = [&](const OpenedPaths::Paths& paths, Groups& table) {
    auto next = table.begin();
    for (const std::string& learnt : paths) {
      const auto entry = table.try_emplace(next, path_in_tree(learnt));
      entry->second.push_back(group);
      next = std::next(entry);
      if (entry->first != learnt) {  // A name may really have `\xff` in it.
        table[learnt].push_back(group);
      }
    }
  };
  add_all(opened.files, m_files);
  add_all(opened.folders, m_folders);
}

void LearntTable::visit_at_or_below(std::string_view path, const Visitor& visit) const {
  const std::string inside = std::string(path) + "/";
  for (const Groups* table : {&m_files, &m_folders}) {
    const auto visit_entry = [&](const Groups::value_type& entry) {
      visit(table == &m_files ? entry.first : any_file_in(entry.first), entry.second);
    };
    if (const auto entry = table->find(path); entry != table->end()) {
      visit_entry(*entry);
    }
    for (auto entry = table->lower_bound(inside);
         entry != table->end() && entry->first.starts_with(inside); ++entry) {
      visit_entry(*entry);
    }
  }
}

void LearntTable::visit_above(std::string_view path, const Visitor& visit) const {
  for (auto end = path.find('/'); end != std::string_view::npos; end = path.find('/', end + 1)) {
    if (const auto entry = m_files.find(path.substr(0, end)); entry != m_files.end()) {
      visit(entry->first, entry->second);
    }
  }
}

GroupIds LearntTable::listers_of(std::string_view folder) const {
  const auto entry = m_folders.find(folder);
  return entry == m_folders.end() ? GroupIds() : entry->second;
}

std::string path_in_tree(std::string_view learnt) {
  if (learnt.find('\\') == std::string_view::npos) {
    return std::string(learnt == k_root_folder ? "" : learnt);
  }
  constexpr std::size_t escape_size = 4;
  std::string path;
  for (std::string_view rest = learnt; !rest.empty();) {
    unsigned byte = 0;
    if (rest.starts_with("\\x") && rest.size() >= escape_size) {
      std::from_chars(&rest[2], std::next(&rest[3]), byte, 16);
    }
    const bool is_stray = byte >= 0x80;
    path += is_stray ? static_cast<char>(byte) : rest.front();
    rest.remove_prefix(is_stray ? escape_size : 1);
  }
  return valid_utf8(path) == learnt ? path : std::string(learnt);
}

std::string any_file_in(std::string_view folder) {
  return folder.empty() ? "*" : std::string(folder) + "/*";
}

}  // namespace ci_driver::plan
