#include <charconv>
#include <unordered_map>

#include <fmt/format.h>

#include "ci_driver/base/error.hpp"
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

class LcovReader {
public:
  explicit LcovReader(const FileSink& sink) : m_sink(sink) {}

  void read(std::string_view text) {
    bool has_any = false;
    while (!text.empty()) {
      ++m_number;
      std::string_view line = take(text, '\n');
      line = !line.empty() && (line.front() <= ' ' || line.back() <= ' ') ? trim(line) : line;
      const std::string_view tag = take(line, ':');
      has_any |= tag == "SF";
      read_line(tag, line);
    }
    if (m_path) {
      throw Mistake("it ends in the middle of a record");
    }
    if (!has_any) {
      throw Mistake("it has no 'SF:' line");
    }
  }

private:
  void read_line(std::string_view tag, std::string_view rest) {
    if (tag == "DA") {
      const std::uint32_t line = take_line(rest);
      m_marks.lines.push_back({line, 0, is_some(take(rest, ','))});
    } else if (tag == "BRDA") {
      // The branch is a number or a text, which may itself have commas.
      const std::uint32_t line = take_line(rest);
      const std::size_t last = rest.rfind(',');
      const auto branch =
          static_cast<std::uint32_t>(std::hash<std::string_view>()(rest.substr(0, last)));
      m_marks.branches.push_back({line, branch, is_some(rest.substr(last + 1))});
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
      throw Mistake("line {} {}", m_number, m_path ? "has no line number" : "is in no record");
    }
    return line;
  }

  void end_record() {
    for (const auto& [name, mark] : std::exchange(m_functions, {})) {
      m_marks.functions.push_back(mark);
    }
    if (m_path) {
      m_sink({*m_path}, std::move(m_marks));
    }
    m_marks = {};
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

std::string to_lcov(const Coverage& coverage) {
  std::string text;
  const auto put = [&](std::string_view before, std::uint32_t number, std::string_view after) {
    const fmt::format_int digits(number);
    text.append(before).append(digits.data(), digits.size()).append(after);
  };
  for (const auto& [path, file] : coverage) {
    text += fmt::format("SF:{}\n", replace_all(path, "\n", " "));
    for (const Mark& function : file.functions) {
      text += fmt::format("FN:{0},at_{0}\nFNDA:{1:d},at_{0}\n", function.line, function.is_hit);
    }
    for (const Mark& branch : file.branches) {
      put("BRDA:", branch.line, ",0,");
      put("", branch.branch, branch.is_hit ? ",1\n" : ",0\n");
    }
    for (const Mark& line : file.lines) {
      put("DA:", line.line, line.is_hit ? ",1\n" : ",0\n");
    }
    text += "end_of_record\n";
  }
  return text;
}

}  // namespace ci_driver::results
