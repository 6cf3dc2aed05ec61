#include "tally.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "ci_driver/base/unicode.hpp"

namespace ci_driver::observe {
namespace {

constexpr std::string_view k_beside_driver = "beside ci-driver's own scan";

bool is_git_rules(std::string_view name) {
  return name == ".gitignore" || name == ".gitattributes" || name == ".gitmodules";
}

/// Says who but `cell` may have done something, or nothing.
std::string other_suspect(const Interest& cell, const Suspects& suspects, const auto& explains) {
  if (suspects.is_driver_reading) {
    return std::string(k_beside_driver);
  }
  const auto other = std::ranges::find_if(suspects.cells, [&](const Interest* suspect) {
    return suspect != &cell && explains(*suspect);
  });
  return other == suspects.cells.end() ? std::string() : "beside " + (*other)->cell();
}

/// One sure use outweighs any doubt. Returns whether this one is news.
bool add_use(auto& uses, std::size_t id, const std::string& doubt) {
  const auto [use, is_new] = uses.try_emplace(id, doubt);
  const bool ends_doubt = doubt.empty() && !use->second.empty();
  if (ends_doubt) {
    use->second.clear();
  }
  return is_new || ends_doubt;
}

/// The doubt about the surest use in the range, or null if there is no use.
const std::string* surest_use(const auto& uses, IdRange range) {
  const std::string* doubt = nullptr;
  for (auto use = uses.lower_bound(range.first); use != uses.end() && use->first < range.end;
       ++use) {
    doubt = &use->second;
    if (doubt->empty()) {
      break;
    }
  }
  return doubt;
}

}  // namespace

Tally::Tally(const FileTree& tree, const Interest& interest)
    : m_tree(tree),
      m_interest(interest),
      m_is_surely_opened(tree.files().paths.size()),
      m_listings{std::vector<ListingCount>(tree.folders().size())},
      m_listings_by_cells(m_listings),
      m_explained(tree.folders().size()) {}

void Tally::expect_of_git(WouldGitOpen would_open) {
  m_would_git_open.push_back(std::move(would_open));
}

void Tally::note(const Activity& activity, const Suspects& suspects) {
  switch (activity.kind) {
    case Activity::Kind::opened_file: note_opening(activity.id, suspects); break;
    case Activity::Kind::listed_folder: note_listing(activity, suspects); break;
    case Activity::Kind::listed_state_folder:
      if (!suspects.is_driver_reading) {
        m_listings.of_state_folder.add(is_by_git(activity));
        m_listings_by_cells.of_state_folder.add(is_by_git(activity));
      }
      break;
    case Activity::Kind::read_git_index:
      m_has_used_git = m_has_used_git || !suspects.is_driver_reading;
      break;
    case Activity::Kind::lost_events: m_has_lost_events = true; break;
    case Activity::Kind::made_bytecode_folder:
    case Activity::Kind::lost_folder: break;
  }
}

void Tally::note_opening(FileId file, const Suspects& suspects) {
  if (!m_interest.wants(file) || m_is_surely_opened[file]) {
    return;
  }
  std::string doubt = other_suspect(m_interest, suspects,
                                    [&](const Interest& other) { return other.declares(file); });
  if (is_git_rules(m_tree.name_of(file))) {
    // Whether the command uses git may show only later. Every scan reads these files.
    if (!suspects.is_driver_reading) {
      add_use(m_opened_git_rules, file, doubt);
    }
    return;
  }
  const auto would_open = [&](const WouldGitOpen& test) { return test(m_tree.path_of(file)); };
  // No refresh stops git from opening an edited file, so a doubt about that one would never end.
  if (m_has_used_git && doubt.empty() && !m_tree.files().edited.contains(m_tree.path_of(file)) &&
      std::ranges::any_of(m_would_git_open, would_open)) {
    doubt = "git";
  }
  add_opening(file, doubt);
}

void Tally::add_opening(FileId file, const std::string& doubt) {
  if (doubt.empty()) {
    m_is_surely_opened[file] = true;
  } else {
    m_perhaps_opened.try_emplace(file, doubt);
  }
}

void Tally::note_listing(const Activity& activity, const Suspects& suspects) {
  const FolderId folder = activity.id;
  m_listings.of_folders[folder].add(is_by_git(activity));
  const std::string doubt = other_suspect(
      m_interest, suspects, [&](const Interest& other) { return other.may_list(folder); });
  if (!doubt.empty()) {
    m_other_listers.try_emplace(folder, doubt);
  }
  if (suspects.is_driver_reading) {
    m_listings.own_scans += folder == k_root ? 1 : 0;
  } else {
    m_listings_by_cells.of_folders[folder].add(is_by_git(activity));
    m_explained[folder] += doubt.empty() ? 0 : 1;
  }
}

void Tally::settle() {
  if (!m_has_used_git) {
    for (const auto& [file, doubt] : m_opened_git_rules) {
      add_opening(file, doubt);
    }
  }
  m_opened_git_rules.clear();
  m_would_git_open.clear();
  m_has_used_git = false;
}

Tally::Uses Tally::listed_folders(const std::vector<FolderId>& witnesses) const {
  // A cell's walk may straddle the edge of ci-driver's reading, so it is whole only among all.
  const auto among_all = listings_beyond_walks(m_tree, m_listings, witnesses);
  const auto by_cells = listings_beyond_walks(m_tree, m_listings_by_cells, witnesses);
  Uses listed;
  for (FolderId folder = 0; folder < among_all.size(); ++folder) {
    if (among_all[folder] == 0) {
      continue;
    }
    const auto other = m_other_listers.find(folder);
    const bool is_sure = other == m_other_listers.end() || by_cells[folder] > m_explained[folder];
    listed.emplace(folder, is_sure ? std::string() : other->second);
  }
  return listed;
}

Tally::Uses Tally::opened_with_links(const Uses& listed) const {
  Uses opened = m_perhaps_opened;
  for (FileId file = 0; file < m_is_surely_opened.size(); ++file) {
    if (m_is_surely_opened[file]) {
      opened.insert_or_assign(opened.end(), file, std::string());
    }
  }
  // A link may lead to a folder that holds another.
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (const auto& [link, target] : m_tree.links()) {
      if (!m_interest.wants(link)) {
        continue;
      }
      for (const std::string* doubt :
           {surest_use(opened, target.files), surest_use(listed, target.folders)}) {
        has_grown = (doubt != nullptr && add_use(opened, link, *doubt)) || has_grown;
      }
    }
  }
  return opened;
}

Sighting Tally::sighting(const std::vector<FolderId>& witnesses) const {
  Sighting seen;
  if (m_has_lost_events) {
    seen.gap = "files were opened faster than inotify could report them";
  }
  const auto add = [&](OpenedPaths::Paths& paths, std::string path, const std::string& doubt,
                       std::string_view verb) {
    if (doubt.empty()) {
      paths.insert(paths.end(), std::move(path));
    } else if (seen.gap.empty()) {
      seen.gap = fmt::format("it ran {}, which {} {}", doubt, verb, printable(path));
    }
  };
  const Uses listed = listed_folders(witnesses);
  for (const auto& [file, doubt] : opened_with_links(listed)) {
    if (!m_interest.declares(file)) {
      add(seen.opened.files, valid_utf8(m_tree.path_of(file)), doubt, "reads");
    }
  }
  for (const auto& [folder, doubt] : listed) {
    if (m_interest.has_undeclared_below(folder)) {
      add(seen.opened.folders, m_tree.spell_folder(folder), doubt,
          folder == k_root ? "lists the folder" : "lists");
    }
  }
  for (FolderId folder = k_root + 1; folder < m_tree.folders().size(); ++folder) {
    seen.has_walked |=
        m_listings_by_cells.of_folders[folder].apart() > 0 && !listed.contains(folder);
  }
  return seen;
}

}  // namespace ci_driver::observe
