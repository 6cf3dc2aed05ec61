#include <charconv>
#include <unordered_map>

#include <fmt/format.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/base/hash.hpp"
#include "ci_driver/base/unicode.hpp"
#include "coverage_formats.hpp"

namespace ci_driver::results {
namespace {

/// The text before the next `separator`, which `rest` then follows.
std::string_view take(std::string_view& rest, char separator) {
  const std::size_t end = std::min(rest.find(separator), rest.size());
  const std::string_view piece = rest.substr(0, end);
  rest.remove_prefix(std::min(end + 1, rest.size()));
  return piece;
}

/// For `block,branch`. Either may be a text, and the second may itself have commas.
std::uint32_t branch_number(std::string_view name) {
  constexpr std::uint32_t per_block = 1000;
  std::string_view rest = name;
  const std::uint64_t block = parse_unsigned(take(rest, ',')).value_or(per_block);
  const std::uint64_t branch = parse_unsigned(rest).value_or(per_block);
  if (std::max(block, branch) < per_block) {
    return static_cast<std::uint32_t>((block * per_block) + branch);
  }
  // Results of other builds are merged by this number, which std::hash does not promise to keep.
  return static_cast<std::uint32_t>(*parse_unsigned(sha256(name).substr(0, 8), 16));
}

/// Whether a record starts on this line. After a part that was cut short, it may start anywhere.
bool starts_record(std::string_view line) {
  const std::size_t at = line.rfind("SF:");
  return at != std::string_view::npos && !line.substr(at).starts_with("SF::");  // A C++ name.
}

class LcovReader {
public:
  explicit LcovReader(const FileSink& sink) : m_sink(sink) {}

  void read(std::string_view text) {
    bool has_any = false;
    while (!text.empty()) {
      ++m_number;
      if (take_plain_line(text)) {
        continue;
      }
      std::string_view line = take(text, '\n');
      line = !line.empty() && (line.front() <= ' ' || line.back() <= ' ') ? trim(line) : line;
      if (m_path && starts_record(line)) {
        throw UserError("the record before line {} is cut short", m_number);
      }
      const std::string_view tag = take(line, ':');
      has_any |= tag == "SF";
      read_line(tag, line);
    }
    if (m_path) {
      throw UserError("it ends in the middle of a record");
    }
    if (!has_any) {
      throw UserError("it has no 'SF:' line");
    }
  }

private:
  /// Nearly all of a report is `DA:line,count`, so that is read in one pass over its bytes.
  bool take_plain_line(std::string_view& text) {
    if (!m_path || !text.starts_with("DA:")) {
      return false;
    }
    std::uint32_t line = 0;
    const auto [comma, error] = std::from_chars(text.begin() + 3, text.end(), line);
    if (error != std::errc() || comma == text.end() || *comma != ',') {
      return false;
    }
    bool is_hit = false;
    const char* at = comma + 1;
    for (; at != text.end() && is_digit(*at); ++at) {
      is_hit |= *at != '0';
    }
    if (at == text.end() || *at != '\n') {
      return false;
    }
    m_marks.lines.push_back({line, 0, is_hit});
    text = {at + 1, text.end()};
    return true;
  }

  void read_line(std::string_view tag, std::string_view rest) {
    if (tag == "DA") {
      const std::uint32_t line = take_line(rest);
      m_marks.lines.push_back({line, 0, is_some(take(rest, ','))});
    } else if (tag == "BRDA") {
      const std::uint32_t line = take_line(rest);
      const std::size_t last = rest.rfind(',');
      m_marks.branches.push_back(
          {line, branch_number(rest.substr(0, last)), is_some(rest.substr(last + 1))});
    } else if (tag.starts_with("FN")) {
      read_function(tag, rest);
    } else if (tag == "SF" || tag == "end_of_record") {
      end_record();
      m_path = tag == "SF" ? std::optional(std::string(trim(rest))) : std::nullopt;
    }
  }

  /// `FN:line[,end],name` with `FNDA:count,name`; or since LCOV 2.2, `FNL:index,line[,end]` with
  /// `FNA:index,count,name`.
  void read_function(std::string_view tag, std::string_view rest) {
    if (tag == "FN") {
      const std::uint32_t line = take_line(rest);
      if (has(rest, ',') && is_digit(rest.front())) {
        take(rest, ',');
      }
      m_functions[rest].line = line;
    } else if (tag == "FNDA") {
      const bool is_hit = is_some(take(rest, ','));
      m_functions[rest].is_hit |= is_hit;
    } else if (tag == "FNL") {
      const std::string_view index = take(rest, ',');
      m_functions[index].line = take_line(rest);
    } else if (tag == "FNA") {
      const std::string_view index = take(rest, ',');
      m_functions[index].is_hit |= is_some(take(rest, ','));
    }
  }

  std::uint32_t take_line(std::string_view& rest) const {
    const std::string_view field = take(rest, ',');
    std::uint32_t line = 0;
    if (const auto [end, error] = std::from_chars(field.begin(), field.end(), line);
        error != std::errc() || end != field.end() || !m_path) {
      throw UserError("line {} {}", m_number, m_path ? "has no line number" : "is in no record");
    }
    return line;
  }

  void end_record() {
    for (const auto& [name, mark] : std::exchange(m_functions, {})) {
      m_marks.functions.push_back(mark);
    }
    if (m_path) {
      m_sink({*m_path}, m_marks);  // The copy has no room to spare, and this keeps its own.
    }
    for (Marks* marks : {&m_marks.lines, &m_marks.functions, &m_marks.branches}) {
      marks->clear();
    }
  }

  const FileSink& m_sink;
  std::size_t m_number = 0;
  std::optional<std::string> m_path;
  FileCoverage m_marks;
  std::unordered_map<std::string_view, Mark> m_functions;
};

}  // namespace

void read_lcov(std::string_view text, const FileSink& sink) {
  LcovReader(sink).read(text);
}

}  // namespace ci_driver::results
