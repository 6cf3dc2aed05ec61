#include <atomic>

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
  const std::uint64_t kept = std::min(total, k_most_branches);
  const std::uint64_t kept_hit = kept == total || hit >= total ? hit : hit * kept / total;
  for (std::uint32_t i = 0; i < kept; ++i) {
    branches.push_back({line, i, i < kept_hit});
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

struct Report {
  Strings sources;
  std::vector<std::pair<std::string, FileCoverage>> files;
};

Report read_document(const pugi::xml_document& document) {
  const pugi::xml_node root = document.child("coverage");
  if (!root.child("packages")) {
    throw UserError("it has no <coverage> with <packages>");
  }
  Report report;
  for (const pugi::xml_node& source : root.child("sources").children("source")) {
    report.sources.emplace_back(trim(source.child_value()));
  }
  for (const pugi::xpath_node& found : root.select_nodes(".//class")) {
    report.files.emplace_back(found.node().attribute("filename").value(), read_class(found.node()));
  }
  return report;
}

Report read_whole(std::string_view xml) {
  pugi::xml_document document;
  if (const auto parsed = document.load_buffer(xml.data(), xml.size()); !parsed) {
    throw UserError(
        "{}, near '{}'", lower_ascii(parsed.description()),
        printable(xml.substr(std::min(static_cast<std::size_t>(parsed.offset), xml.size()), 40)));
  }
  return read_document(document);
}

/// A report split up for parsing: its `<class>` elements, and the rest with a `<cut/>` in place of
/// each. Parsing a large report whole takes six times its size in memory, and cannot use more than
/// one core. A streaming parser such as Expat takes several times as long.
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
    pieces.frame.append(stretch.substr(0, start)).append("<cut/>");
    pieces.classes.push_back(stretch.substr(start));
    xml.remove_prefix(stretch.size());
  }
  pieces.frame += xml;
  return pieces;
}

/// Returns nothing if the report must be parsed whole: a cut may have hit a comment, for example.
std::optional<Report> read_in_pieces(std::string_view xml) {
  const Pieces pieces = cut_out_classes(xml);
  pugi::xml_document frame;
  const auto parsed = frame.load_buffer(pieces.frame.data(), pieces.frame.size());
  if (!parsed || parsed.encoding != pugi::encoding_utf8 ||
      frame.select_nodes("/coverage/packages/package/classes/cut").size() !=
          pieces.classes.size()) {
    return std::nullopt;
  }
  Report report = read_document(frame);
  const std::size_t first = report.files.size();
  report.files.resize(first + pieces.classes.size());
  std::atomic<bool> is_sound = true;
  in_parallel(pieces.classes.size(), usable_cpus(), [&](std::size_t i) {
    pugi::xml_document document;
    if (!document.load_buffer(pieces.classes[i].data(), pieces.classes[i].size())) {
      is_sound = false;
    }
    const pugi::xml_node node = document.child("class");
    report.files[first + i] = {node.attribute("filename").value(), read_class(node)};
  });
  return is_sound ? std::optional(std::move(report)) : std::nullopt;
}

}  // namespace

void read_cobertura(std::string_view xml, const FileSink& sink) {
  auto in_pieces = read_in_pieces(xml);
  Report report = in_pieces ? std::move(*in_pieces) : read_whole(xml);
  for (auto& [name, marks] : report.files) {
    if (marks.lines.empty() && report.sources.size() > 1) {
      continue;  // Each source has its `__init__.py`, and it matters not which this is.
    }
    Strings candidates;
    for (const std::string& source : report.sources) {
      candidates.push_back(fs::path(source) / name);
    }
    candidates.push_back(name);
    sink(candidates, std::move(marks));
  }
}

}  // namespace ci_driver::results
