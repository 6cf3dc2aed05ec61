#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace ci_driver::cutoff {

/// What a test used of the traced and covered files, by path.
struct Trace {
  std::map<std::string, std::set<std::size_t>> ran = {};  ///< The first line of each function.
  std::set<std::string> loaded = {};                      ///< Their code outside functions counts.
  std::set<std::string> whole = {};
  bool is_blind = false;                ///< It may have used any of them unseen.
  std::optional<std::string> key = {};  ///< From its notes.
};

/// What the `pytest` recipe's plug-in saw in a real run.
struct Traces {
  Trace shared = {};  ///< Counts for every test. It is blind if the plug-in wrote none.
  std::map<std::string, Trace, std::less<>> tests = {};
  std::set<std::string> test_modules = {};  ///< Those that nothing imports.
};

inline constexpr std::string_view k_traces_file = "traces.jsonl";
/// Starts a key that was made from a test's notes.
inline constexpr std::string_view k_notes_prefix = "notes:";

/// A line that cannot be read makes `shared` blind.
[[nodiscard]] Traces parse_traces(std::string_view bytes);

}  // namespace ci_driver::cutoff
