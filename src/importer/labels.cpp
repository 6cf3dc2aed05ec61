#include "ci_driver/importer/labels.hpp"

#include "ci_driver/base/regex.hpp"
#include "ci_driver/yaml/parse.hpp"

namespace ci_driver::importer {
namespace {

std::optional<Gpu> gpu_named_in(const std::string& labels) {
  static const auto known = [] {
    std::vector<std::pair<Regex, Gpu>> table;
    for (const auto& [name, span, gpu] : yaml::parse_template("importer/gpus.yaml").entries) {
      table.emplace_back(Regex(gpu.find("labels")->text), Gpu{name, gpu.find("gpu")->text});
    }
    return table;
  }();
  static const Regex target(R"(\b(gfx\d{2,3}[0-9a-fx]|sm_\d{2,3})\b)");
  for (const auto& [regex, gpu] : known) {
    if (regex.found_in(labels)) {
      return gpu;
    }
  }
  const auto spelled = target.capture(labels);
  if (!spelled) {
    return std::nullopt;
  }
  const bool is_family = spelled->ends_with('x');
  return Gpu{*spelled, is_family ? spelled->substr(0, spelled->size() - 1) + "X" : *spelled};
}

}  // namespace

Machine machine_of(const Strings& labels) {
  static const Regex hosted(R"(^ubuntu-(\d+\.04|latest|slim)$)");
  static const Regex foreign(
      R"(windows|macos|darwin|aarch64|graviton|g[hb][23]00|riscv|s390|ppc64|(^|[^a-z])(win|mac|osx|arm|[cmr]\dg)($|[^a-z]))");
  static const Regex only_builds(R"(\bcpu\b|build-only|no-?gpu)");
  static const Regex count(R"((\d+)[-_]?gpus?\b)");
  static const Regex final_count(R"((?:(?:gpu|mi\d\d\w+|[abh]\d00)[-_.]x?|\d\dx)([248])(?: |$))");
  const std::string all = lower_ascii(join(labels, " "));
  Machine machine{hosted.found_in(all), foreign.found_in(all),
                  only_builds.found_in(all) ? std::nullopt : gpu_named_in(all)};
  for (const Regex* regex : {&count, &final_count}) {
    const auto number = parse_unsigned(regex->capture(all).value_or(""));
    if (machine.gpu && number > 0U && number <= 16U) {
      machine.gpu->count = *number;
    }
  }
  return machine;
}

}  // namespace ci_driver::importer
