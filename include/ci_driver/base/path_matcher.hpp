#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "ci_driver/base/pattern.hpp"

namespace ci_driver {

/// Finds which of many pattern lists match a path. It takes one table look-up for each byte,
/// however many lists there are. It builds its automaton lazily, so it is not safe to share between
/// threads.
class PathMatcher {
public:
  /// Positions in the lists given to the constructor, ascending.
  using Lists = std::vector<std::size_t>;

  explicit PathMatcher(const std::vector<Patterns>& lists);

  /// Returns the path's class: a number, counted from 0, that two paths share exactly when the same
  /// lists match them.
  [[nodiscard]] std::size_t classify(std::string_view path);
  [[nodiscard]] const Lists& lists_of(std::size_t path_class) const {
    return m_classes[path_class];
  }
  [[nodiscard]] bool any_holds(std::string_view path) { return !lists_of(classify(path)).empty(); }

  /// Which lists can match the files below a folder, judged from the folder's path alone.
  struct Below {
    Lists some;  ///< The lists that may match some file there.
    Lists all;   ///< The lists that match every file there.
  };
  [[nodiscard]] Below below(std::string_view folder);
  /// Like `below`, for a submodule. Git lists a submodule as a file, so a pattern that matches its
  /// path matches everything in it.
  [[nodiscard]] Below below_submodule(std::string_view path);

private:
  /// A place in one alternative of one pattern. Its successor is the next in `m_places`.
  struct Place {
    Pattern::Token token;
    std::size_t list;
    std::size_t pattern;
    bool subtracts;
    bool is_end;
  };
  using Places = std::vector<std::uint32_t>;
  struct State {
    const Places* places;
    std::size_t path_class;
  };

  void group_bytes();
  void restart();
  void reach(Places& places, std::uint32_t place) const;
  std::uint32_t state_of(Places places);
  std::uint32_t add_transition(std::uint32_t from, unsigned char byte);
  std::uint32_t walk(std::uint32_t state, std::string_view text);
  [[nodiscard]] Places ends_among(const Places& places) const;
  [[nodiscard]] Lists last_match_wins(Places matched) const;
  Below judge_below(std::uint32_t folder_state, const Places& matched_whole);

  std::vector<Place> m_places;
  Places m_starts;
  std::array<std::uint8_t, 256> m_byte_group{};
  std::size_t m_group_count = 1;
  std::map<Places, std::uint32_t> m_state_ids;
  std::vector<State> m_states;
  std::vector<std::uint32_t> m_transitions;  ///< By state, then by byte group.
  std::map<Lists, std::size_t> m_class_ids;
  std::vector<Lists> m_classes;

  /// The folder of the last path, and the state after it. Paths come sorted, so it is often reused.
  std::string m_folder;
  std::uint32_t m_folder_state = 0;
};

}  // namespace ci_driver
