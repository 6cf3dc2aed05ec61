#include "file_url.hpp"

#include "ci_driver/base/strings.hpp"

namespace ci_driver::inputs {

std::string path_of_file_url(std::string_view url) {
  url.remove_prefix(url.starts_with("file://") ? std::min(url.find('/', 7), url.size()) : 5);
  std::string path;
  for (std::size_t at = 0; at < url.size(); ++at) {
    const bool may_be_escape = url[at] == '%' && at + 2 < url.size();
    const auto byte = may_be_escape ? parse_unsigned(url.substr(at + 1, 2), 16) : std::nullopt;
    path += byte ? static_cast<char>(*byte) : url[at];
    at += byte ? 2U : 0U;
  }
  return path;
}

}  // namespace ci_driver::inputs
