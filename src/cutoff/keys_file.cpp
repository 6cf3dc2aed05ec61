#include "ci_driver/cutoff/keys_file.hpp"

#include <array>
#include <set>

#include "ci_driver/base/unicode.hpp"
#include "ci_driver/matrix/named_files.hpp"
#include "test_lines.hpp"

namespace ci_driver::cutoff {
namespace {

/// The last three say what pytest's dry run called, and are only for its plug-in.
constexpr std::array<std::string_view, 6> k_known_fields{"test",  "files",     "key",
                                                         "calls", "functions", "shared"};

/// What the lines that name one test say.
struct ListedTest {
  Strings files;
  std::set<std::string> keys;
  std::string other_fields;
  bool has_bare_line = false;  ///< With neither, it depends on all that is covered.

  [[nodiscard]] KeyLine merged() && {
    std::ranges::sort(files);
    files.erase(std::ranges::unique(files).begin(), files.end());
    return has_bare_line ? KeyLine{.other_fields = std::move(other_fields)}
                         : KeyLine{std::move(files), merge_keys(keys), std::move(other_fields)};
  }
};

std::string listed_path(const Json& entry) {
  if (!entry.is_string()) {
    throw UserError(R"("files" must hold paths, not {})", entry.type_name());
  }
  const auto& written = entry.get_ref<const std::string&>();
  std::string path = matrix::path_from_root(written);
  if (path.empty()) {
    throw UserError("'{}' must be a relative path to something inside the workspace",
                    printable(abbreviate(written, 200)));
  }
  return path;
}

void add_listed_test(const Json& line, std::map<std::string, ListedTest>& tests) {
  if (!line.is_object()) {
    throw UserError(R"(expected an object like {{"test": NAME, "files": [PATH], "key": TEXT}})");
  }
  ListedTest& test = tests[test_named_by(line)];
  const Json& files = json_at(line, "/files");
  if (!files.is_array() && !files.is_null()) {
    throw UserError(R"("files" must be a list of paths, not {})", files.type_name());
  }
  std::ranges::transform(files, std::back_inserter(test.files), listed_path);
  if (auto key = key_in(line)) {
    test.keys.insert(std::move(*key));
  } else if (files.empty()) {
    test.has_bare_line = true;
  }
  for (const auto& [field, value] : line.items()) {
    if (!has(k_known_fields, field)) {
      test.other_fields += compact(Json::array({field, value}));
    }
  }
}

}  // namespace

KeyLines parse_keys(std::string_view bytes, std::string_view path) {
  const std::string text = decode_text(std::string(bytes));
  std::map<std::string, ListedTest> tests;
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    try {
      if (!trim(line).empty()) {
        add_listed_test(parse_json(line, "the line"), tests);
      }
    } catch (const UserError& error) {
      // The JSON parser counts from the one line that it was given.
      throw UserError("{}:{}: {}", path, number, replace_all(error.what(), "at line 1, ", "at "));
    }
  }
  if (tests.empty()) {
    throw UserError("{}:1: the file lists no test", path);
  }
  KeyLines lines;
  for (auto& [name, test] : tests) {
    lines.emplace_hint(lines.end(), name, std::move(test).merged());
  }
  return lines;
}

}  // namespace ci_driver::cutoff
