#include <pugixml.hpp>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/parallel.hpp"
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

void parse(pugi::xml_document& document, std::string_view xml) {
  if (const auto parsed = document.load_buffer(xml.data(), xml.size()); !parsed) {
    throw Mistake(
        "{}, near '{}'", lower_ascii(parsed.description()),
        printable(xml.substr(std::min(static_cast<std::size_t>(parsed.offset), xml.size()), 40)));
  }
}

/// A report with its `<class>` elements cut out. Parsed whole, it would take six times its size.
struct Pieces {
  std::string frame;
  std::vector<std::string_view> classes;
};

Pieces cut_out_classes(std::string_view xml) {
  constexpr std::string_view end_tag = "</class>";
  Pieces pieces;
  for (auto end = find_quickly(xml, end_tag); end != std::string_view::npos;
       end = find_quickly(xml, end_tag)) {
    const std::string_view stretch = xml.substr(0, end + end_tag.size());
    const std::size_t start = std::min(stretch.rfind("<class"), end);
    pieces.frame += stretch.substr(0, start);
    pieces.classes.push_back(stretch.substr(start));
    xml.remove_prefix(stretch.size());
  }
  pieces.frame += xml;
  return pieces;
}

}  // namespace

void read_cobertura(std::string_view xml, const FileSink& sink) {
  const Pieces pieces = cut_out_classes(xml);
  pugi::xml_document frame;
  parse(frame, pieces.frame);
  const pugi::xml_node root = frame.child("coverage");
  if (!root.child("packages")) {
    throw Mistake("it has no <coverage> with <packages>");
  }
  std::vector<std::pair<std::string, FileCoverage>> files(pieces.classes.size());
  in_parallel(files.size(), usable_cpus(), [&](std::size_t i) {
    pugi::xml_document document;
    parse(document, pieces.classes[i]);
    const pugi::xml_node node = document.child("class");
    files[i] = {node.attribute("filename").value(), read_class(node)};
  });
  for (auto& [name, marks] : files) {
    Strings candidates;
    for (const pugi::xml_node& source : root.child("sources").children("source")) {
      candidates.push_back(fs::path(trim(source.child_value())) / name);
    }
    candidates.push_back(name);
    sink(candidates, std::move(marks));
  }
}

}  // namespace ci_driver::results
