#include "constants.hpp"

#include "ci_driver/base/regex.hpp"

namespace ci_driver::importer {

std::optional<std::string> constant_output(const Node& job, const Term& output) {
  static const Regex echo(
      R"re(^echo "?([\w-]+=[\w./:@+,=-]*)"? *>> *"?\$\{?GITHUB_OUTPUT\}?"?$)re");
  const Strings& path = output.path();
  const std::vector<Node>& steps = member(job, "steps").items;
  const auto step = std::ranges::find_if(steps, [&](const Node& one) {
    return output.is_under(reference_to(one) + ".outputs") && path.size() == 4;
  });
  if (step == steps.end() || step->find("if")) {
    return std::nullopt;
  }
  std::optional<std::string> value;
  for (const std::string& line : lines_of(member(*step, "run").text)) {
    const auto setting = echo.capture(line);
    if (!setting && !line.starts_with('#')) {
      return std::nullopt;
    }
    if (setting && setting->starts_with(path.back() + "=")) {
      value = setting->substr(path.back().size() + 1);
    }
  }
  return value;
}

}  // namespace ci_driver::importer
