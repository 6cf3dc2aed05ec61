#pragma once

#include <string>
#include <string_view>

namespace ci_driver::inputs {

/// The path in `file:PATH` or `file://HOST/PATH`, with its `%XX` escapes decoded.
[[nodiscard]] std::string path_of_file_url(std::string_view url);

}  // namespace ci_driver::inputs
