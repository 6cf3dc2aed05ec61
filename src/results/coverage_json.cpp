#include <charconv>

#include <fmt/format.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/results/coverage.hpp"

namespace ci_driver::results {
namespace {

constexpr int k_coverage_schema = 1;

std::string encode(const Marks& marks) {
  std::string text;
  text.reserve(marks.size());
  std::uint32_t line = 0;
  for (const Mark& mark : marks) {
    if (const std::uint32_t step = mark.line - std::exchange(line, mark.line); step != 1) {
      text += fmt::format_int(step).c_str();
    }
    if (mark.branch != 0) {
      (text += '.') += fmt::format_int(mark.branch).c_str();
    }
    text += mark.is_hit ? 'h' : 'm';
  }
  return text;
}

std::uint32_t take_number(const char*& at, const char* end) {
  std::uint32_t number = 0;
  const auto [rest, error] = std::from_chars(at, end, number);
  if (error != std::errc()) {
    throw UserError("a list of marks has a bad number");
  }
  at = rest;
  return number;
}

Marks decode(const Json& json) {
  const auto& text = json.get_ref<const std::string&>();
  Marks marks;
  marks.reserve(text.size());
  const char* const end = text.data() + text.size();
  std::uint32_t line = 0;
  // Text that ends after a number fails by its final NUL, which is no letter.
  for (const char* at = text.data(); at != end; ++at) {
    const std::uint32_t step = is_digit(*at) ? take_number(at, end) : 1;
    const std::uint32_t branch = *at == '.' ? take_number(++at, end) : 0;
    const bool is_in_order =
        step == 0 ? marks.empty() || marks.back().branch < branch : line + step > line;
    if ((*at != 'h' && *at != 'm') || !is_in_order) {
      throw UserError("a list of marks is wrong at character {}", at - text.data() + 1);
    }
    line += step;
    marks.push_back({line, branch, *at == 'h'});
  }
  return marks;
}

}  // namespace

std::string to_json(const Coverage& coverage) {
  Json files = Json::array();
  for (const auto& [path, file] : coverage) {
    files.push_back({{"path", path},
                     {"lines", encode(file.lines)},
                     {"functions", encode(file.functions)},
                     {"branches", encode(file.branches)}});
  }
  return compact({{"schema", k_coverage_schema}, {"files", std::move(files)}});
}

Coverage coverage_from_json(std::string_view bytes, std::string_view what) {
  return read_versioned(bytes, k_coverage_schema, what, [](const Json& json) {
    Coverage coverage;
    for (const Json& file : json.at("files")) {
      coverage[file.at("path")] = {decode(file.at("lines")), decode(file.at("functions")),
                                   decode(file.at("branches"))};
    }
    return coverage;
  });
}

}  // namespace ci_driver::results
