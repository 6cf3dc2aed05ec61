#include <pugixml.hpp>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/unicode.hpp"
#include "coverage_formats.hpp"

namespace ci_driver::results {
namespace {

constexpr std::uint64_t k_most_branches = 1024;

/// `condition-coverage="50% (1/2)"` says how many branches ran, but not which.
void add_branches(std::string_view conditions, std::uint32_t line, Marks& branches) {
  const Strings numbers = words(conditions, "% (/)");
  const std::uint64_t hit = numbers.size() == 3 ? parse_unsigned(numbers[1]).value_or(0) : 0;
  const std::uint64_t total = numbers.size() == 3 ? parse_unsigned(numbers[2]).value_or(0) : 0;
  for (std::uint32_t i = 0; i < std::min(total, k_most_branches); ++i) {
    branches.push_back({line, i, i < hit});
  }
}

Mark mark_of(const pugi::xml_node& line) {
  return {line.attribute("number").as_uint(), 0, is_some(line.attribute("hits").value())};
}

FileCoverage read_class(const pugi::xml_node& node) {
  FileCoverage file;
  for (const pugi::xml_node& line : node.child("lines").children("line")) {
    file.lines.push_back(mark_of(line));
    if (const pugi::xml_attribute conditions = line.attribute("condition-coverage")) {
      add_branches(conditions.value(), file.lines.back().line, file.branches);
    }
  }
  for (const pugi::xml_node& method : node.child("methods").children("method")) {
    Marks lines;
    for (const pugi::xml_node& line : method.child("lines").children("line")) {
      lines.push_back(mark_of(line));
    }
    if (!lines.empty()) {
      file.functions.push_back({lines.front().line, 0, ratio_of(lines).hit > 0});
    }
  }
  return file;
}

}  // namespace

void read_cobertura(std::string bytes, const FileSink& sink) {
  pugi::xml_document document;
  if (const auto parsed = document.load_buffer_inplace(bytes.data(), bytes.size()); !parsed) {
    throw Mistake("{}, at byte {}", lower_ascii(parsed.description()), parsed.offset);
  }
  const pugi::xml_node root = document.child("coverage");
  if (!root.child("packages")) {
    throw Mistake("it has no <coverage> with <packages>");
  }
  for (const pugi::xml_node& package : root.child("packages").children("package")) {
    for (const pugi::xml_node& node : package.child("classes").children("class")) {
      const std::string_view name = node.attribute("filename").value();
      Strings candidates;
      for (const pugi::xml_node& source : root.child("sources").children("source")) {
        candidates.push_back(fs::path(trim(source.child_value())) / name);
      }
      candidates.emplace_back(name);
      sink(candidates, read_class(node));
    }
  }
}

}  // namespace ci_driver::results
