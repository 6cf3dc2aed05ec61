#include "pyproject.hpp"

// toml++ 3.3 asserts things that invalid input breaks, such as that a key follows `[`, and goes on
// to report the error properly if let. With NDEBUG it would make them the optimiser's assumptions.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)  // NOLINT(cppcoreguidelines-macro-usage)
#define TOML_ENABLE_FORMATTERS 0                     // NOLINT(cppcoreguidelines-macro-usage)
#include <toml++/toml.h>

namespace ci_driver::starter {

Pyproject parse_pyproject(std::string_view text) {
  try {
    const toml::table file = toml::parse(text);
    Pyproject pyproject{.uses_uv = file["tool"]["uv"].is_table()};
    if (const toml::table* extras = file["project"]["optional-dependencies"].as_table()) {
      for (const auto& [name, packages] : *extras) {
        pyproject.extras.emplace_back(name.str());
      }
    }
    return pyproject;
  } catch (const toml::parse_error& error) {
    return {.error = "line " + std::to_string(error.source().begin.line) + ": " + error.what()};
  }
}

}  // namespace ci_driver::starter
