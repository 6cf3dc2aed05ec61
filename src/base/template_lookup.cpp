#include <algorithm>
#include <stdexcept>
#include <string>

#include "ci_driver/base/templates.hpp"

namespace ci_driver {

std::string_view embedded_template(std::string_view path) {
  const auto all = embedded_templates();
  const auto found = std::ranges::find(all, path, &Embedded::path);
  if (found == all.end()) {
    throw std::logic_error("there is no template " + std::string(path));
  }
  return found->text;
}

}  // namespace ci_driver
