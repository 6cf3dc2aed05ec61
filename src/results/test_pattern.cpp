#include "ci_driver/results/test_pattern.hpp"

#include <fmt/core.h>

#include "ci_driver/base/regex.hpp"
#include "ci_driver/base/strings.hpp"
#include "ci_driver/base/unicode.hpp"

namespace ci_driver::results {
namespace {

std::size_t after_character(std::string_view text, std::size_t at) {
  ++at;
  while (at < text.size() && is_continuation_byte(text[at])) {
    ++at;
  }
  return at;
}

/// `tests/test_a.py::Class::test_b[x]` is reported as `tests.test_a.Class::test_b[x]`.
std::string pytest_report_name(std::string_view address, std::string_view parameters) {
  const std::size_t file_end = address.find(".py::");
  const std::size_t function = address.rfind("::");
  const std::string_view file = address.substr(0, file_end);
  const std::size_t classes = file_end + std::string_view(".py").size();
  return fmt::format("{}{}{}{}", replace_all(file.substr(file.starts_with("./") ? 2 : 0), "/", "."),
                     replace_all(address.substr(classes, function - classes), "::", "."),
                     address.substr(function), parameters);
}

/// `MLIR :: Dialect/ops.mlir` is reported as `MLIR.Dialect::ops.mlir`.
std::string lit_report_name(std::string_view suite_name, std::string_view path) {
  const std::string suite = replace_all(suite_name, ".", "-");
  const std::size_t slash = path.rfind('/');
  const std::string folder =
      slash == std::string_view::npos ? suite : replace_all(path.substr(0, slash), ".", "_");
  return fmt::format("{}.{}::{}", suite, folder, path.substr(slash + 1));
}

}  // namespace

bool has_test_wildcard(std::string_view text) {
  return text.find_first_of("*?") != std::string_view::npos;
}

bool matches_test(std::string_view pattern, std::string_view name) {
  // Only the latest `*` ever has to take more, so no pattern takes exponential time.
  std::size_t after_star = std::string_view::npos;
  std::size_t star_end = 0;
  std::size_t next = 0;
  for (std::size_t at = 0; at < name.size();) {
    const bool has_next = next < pattern.size();
    if (has_next && pattern[next] == '*') {
      after_star = ++next;
      star_end = at;
    } else if (has_next && (pattern[next] == '?' || pattern[next] == name[at])) {
      at = pattern[next++] == '?' ? after_character(name, at) : at + 1;
    } else if (after_star != std::string_view::npos) {
      next = after_star;
      at = star_end = after_character(name, star_end);
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', next) == std::string_view::npos;
}

std::string as_reported(std::string_view spelling) {
  const std::string_view address = spelling.substr(0, spelling.find('['));
  if (contains(address, ".py::")) {
    return pytest_report_name(address, spelling.substr(address.size()));
  }
  constexpr std::string_view separator = " :: ";
  if (const std::size_t at = address.find(separator); at != std::string_view::npos) {
    return lit_report_name(spelling.substr(0, at), spelling.substr(at + separator.size()));
  }
  return std::string(spelling);
}

std::string with_cut_as_wildcard(std::string_view name) {
  constexpr std::string_view cut = "...";
  constexpr std::size_t shortest_cut = 200;
  if (name.size() < shortest_cut || !name.ends_with(cut)) {
    return std::string(name);
  }
  return fmt::format("{}*", name.substr(0, name.size() - cut.size()));
}

std::string without_place(std::string_view name) {
  static const Regex k_placed(R"(^(.+) \((?:(?:[^()]*, )?\d+ of \d+|[^()]+:\d+)\)$)");
  return k_placed.capture(name).value_or(std::string(name));
}

}  // namespace ci_driver::results
