#include "ci_driver/base/path_matcher.hpp"

#include <algorithm>
#include <limits>
#include <unordered_set>

namespace ci_driver {
namespace {

using Kind = Pattern::Token::Kind;

constexpr std::uint32_t k_start = 0;
constexpr std::uint32_t k_not_built = std::numeric_limits<std::uint32_t>::max();
/// Past this the automaton is forgotten and built again, which bounds its memory.
constexpr std::size_t k_most_states = 50'000;

}  // namespace

PathMatcher::PathMatcher(const std::vector<Patterns>& lists) {
  std::size_t pattern_number = 0;
  for (std::size_t list = 0; list < lists.size(); ++list) {
    for (const Pattern& pattern : lists[list]) {
      for (const Pattern::Sequence& tokens : pattern.alternatives()) {
        const auto first = static_cast<std::uint32_t>(m_places.size());
        for (const Pattern::Token& token : tokens) {
          m_places.push_back({token, list, pattern_number, pattern.subtracts(), false});
        }
        m_places.push_back({{}, list, pattern_number, pattern.subtracts(), true});
        reach(m_starts, first);
      }
      ++pattern_number;
    }
  }
  group_bytes();
  restart();
}

/// Bytes that no token tells apart share a column of the transition table.
void PathMatcher::group_bytes() {
  std::unordered_set<std::bitset<256>> seen;
  for (const Place& place : m_places) {
    if (!seen.insert(place.token.bytes).second) {
      continue;
    }
    std::array<int, 512> renumbered{};
    renumbered.fill(-1);
    m_group_count = 0;
    for (std::size_t byte = 0; byte < m_byte_group.size(); ++byte) {
      int& group = renumbered.at((m_byte_group.at(byte) * 2U) + (place.token.bytes[byte] ? 1 : 0));
      if (group < 0) {
        group = static_cast<int>(m_group_count++);
      }
      m_byte_group.at(byte) = static_cast<std::uint8_t>(group);
    }
  }
}

void PathMatcher::restart() {
  m_state_ids.clear();
  m_states.clear();
  m_transitions.clear();
  m_folder.clear();
  m_folder_state = k_start;
  state_of(m_starts);
}

/// Adds `place`, and the places that follow from it without reading a byte.
void PathMatcher::reach(Places& places, std::uint32_t place) const {
  for (;; ++place) {
    const Kind kind = m_places[place].token.kind;
    if (kind == Kind::folders) {
      places.insert(places.end(), {place + 1, place + 2});
      place += 2;
      continue;
    }
    places.push_back(place);
    if (kind == Kind::one) {
      return;
    }
  }
}

PathMatcher::Places PathMatcher::ends_among(const Places& places) const {
  Places ends;
  std::ranges::copy_if(places, std::back_inserter(ends),
                       [&](std::uint32_t place) { return m_places[place].is_end; });
  return ends;
}

PathMatcher::Lists PathMatcher::last_match_wins(Places matched) const {
  std::ranges::sort(matched);  // Places are in the order of their patterns.
  Lists lists;
  for (const std::uint32_t index : matched) {
    const Place& place = m_places[index];
    if (!lists.empty() && lists.back() == place.list) {
      lists.pop_back();
    }
    if (!place.subtracts) {
      lists.push_back(place.list);
    }
  }
  return lists;
}

std::uint32_t PathMatcher::state_of(Places places) {
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  const auto [state, is_new] =
      m_state_ids.try_emplace(std::move(places), static_cast<std::uint32_t>(m_states.size()));
  if (is_new) {
    const auto [path_class, is_new_class] =
        m_class_ids.try_emplace(last_match_wins(ends_among(state->first)), m_classes.size());
    if (is_new_class) {
      m_classes.push_back(path_class->first);
    }
    m_states.push_back({&state->first, path_class->second});
    m_transitions.resize(m_transitions.size() + m_group_count, k_not_built);
  }
  return state->second;
}

std::uint32_t PathMatcher::add_transition(std::uint32_t from, unsigned char byte) {
  Places next;
  for (const std::uint32_t place : *m_states[from].places) {
    const Pattern::Token& token = m_places[place].token;
    if (token.bytes[byte]) {
      reach(next, token.kind == Kind::many ? place : place + 1);
    }
  }
  const std::uint32_t to = state_of(std::move(next));
  m_transitions[(from * m_group_count) + m_byte_group.at(byte)] = to;
  return to;
}

std::uint32_t PathMatcher::walk(std::uint32_t state, std::string_view text) {
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const std::uint32_t next = m_transitions[(state * m_group_count) + m_byte_group[byte]];
    state = next != k_not_built ? next : add_transition(state, byte);
  }
  return state;
}

std::size_t PathMatcher::classify(std::string_view path) {
  if (m_states.size() > k_most_states) {
    restart();
  }
  if (!path.starts_with(m_folder)) {
    m_folder.clear();
    m_folder_state = k_start;
  }
  const std::string_view rest = path.substr(m_folder.size());
  const std::string_view deeper = rest.substr(0, rest.rfind('/') + 1);
  m_folder_state = walk(m_folder_state, deeper);
  m_folder += deeper;
  const std::uint32_t state = walk(m_folder_state, rest.substr(deeper.size()));
  return m_states[state].path_class;
}

PathMatcher::Below PathMatcher::below(std::string_view folder) {
  return judge_below(walk(k_start, folder), {});
}

PathMatcher::Below PathMatcher::below_submodule(std::string_view path) {
  const std::uint32_t itself = walk(k_start, path);
  return judge_below(itself, ends_among(*m_states[itself].places));
}

PathMatcher::Below PathMatcher::judge_below(std::uint32_t folder_state,
                                            const Places& matched_whole) {
  const std::uint32_t inside = walk(folder_state, "/");
  Places for_some = matched_whole;
  Places for_all = matched_whole;
  for (const std::uint32_t index : *m_states[inside].places) {
    const Place& place = m_places[index];
    const bool takes_all = place.token.bytes.all() && m_places[index + 1].is_end;
    // A pattern that takes only some of the files can add to "some" and subtract from "all".
    if (takes_all || !place.subtracts) {
      for_some.push_back(index);
    }
    if (takes_all || place.subtracts) {
      for_all.push_back(index);
    }
  }
  return {last_match_wins(std::move(for_some)), last_match_wins(std::move(for_all))};
}

}  // namespace ci_driver
