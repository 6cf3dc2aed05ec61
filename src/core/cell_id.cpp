#include "ci_driver/core/cell_id.hpp"

#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/strings.hpp"

namespace ci_driver {

std::string_view unsharded(std::string_view cell_id) {
  const std::size_t at = cell_id.rfind("/shard=");
  return at != std::string_view::npos && parse_unsigned(cell_id.substr(cell_id.rfind('=') + 1))
             ? cell_id.substr(0, at)
             : cell_id;
}

std::string slug(std::string_view cell_id) {
  constexpr std::size_t longest = 64;
  // `@` comes once, then `/` and `=` in turn, so one dot can stand for each of them.
  std::string name;
  bool is_lossy = cell_id.size() > longest;
  char expected = '@';
  for (const char c : cell_id.substr(0, longest)) {
    if (c == expected) {
      name += '.';
      expected = c == '/' ? '=' : '/';
    } else {
      const bool is_safe = is_word({&c, 1}, "_-");
      name += is_safe ? c : '_';
      is_lossy |= !is_safe;
    }
  }
  return is_lossy ? name + "+" + sha256(cell_id).substr(0, 8) : name;
}

}  // namespace ci_driver
