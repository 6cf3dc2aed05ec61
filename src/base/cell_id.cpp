#include "ci_driver/base/cell_id.hpp"

#include "ci_driver/base/strings.hpp"

namespace ci_driver {

std::string_view unsharded(std::string_view cell_id) {
  const std::size_t at = cell_id.rfind("/shard=");
  return at != std::string_view::npos && parse_unsigned(cell_id.substr(cell_id.rfind('=') + 1))
             ? cell_id.substr(0, at)
             : cell_id;
}

}  // namespace ci_driver
