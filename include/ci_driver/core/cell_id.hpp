#pragma once

#include <string>
#include <string_view>

namespace ci_driver {

/// A cell's id without its shard. Tests move between shards, so it is the whole that is compared.
[[nodiscard]] std::string_view unsharded(std::string_view cell_id);

/// A cell's id as a name for files and artifacts. No two ids share one.
[[nodiscard]] std::string slug(std::string_view cell_id);

}  // namespace ci_driver
