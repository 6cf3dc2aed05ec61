#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ci_driver/yaml/node.hpp"

namespace ci_driver::yaml {

/// Reads a file's one document, with aliases and merge keys expanded. A repeated key is reported
/// and dropped. Gives nothing if the bytes are not YAML.
[[nodiscard]] std::optional<Node> parse(std::string name, std::string_view bytes,
                                        Diagnostics& diagnostics);

/// One of the files under `templates/`.
[[nodiscard]] Node parse_template(std::string_view path);

}  // namespace ci_driver::yaml
