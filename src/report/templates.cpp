#include "ci_driver/report/templates.hpp"

#include "ci_driver/base/log.hpp"
#include "ci_driver/base/mustache.hpp"
#include "ci_driver/base/templates.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::report {
namespace {

std::string load_one(const fs::path& folder, const std::string& name) {
  try {
    if (fs::exists(folder / name)) {
      std::string text = decode_text(read_input(folder / name, "the template", k_mebibyte));
      std::ignore = fill_template(text, Json::object());
      return text;
    }
  } catch (const UserError& error) {
    log::warning("{}: {}; using the built-in one", (folder / name).string(), error.what());
  }
  return std::string(embedded_template("report/" + name));
}

}  // namespace

Templates Templates::load(const fs::path& folder) {
  return {load_one(folder, "summary.md"), load_one(folder, "coverage.md"),
          load_one(folder, "page.html")};
}

}  // namespace ci_driver::report
