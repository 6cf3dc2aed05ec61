#include <gtest/gtest.h>

#include "ci_driver/plan/trailers.hpp"

namespace ci_driver::plan {
namespace {

bool shows_trailer(const std::string& description) {
  return std::ranges::any_of(visible_lines(description),
                             [](const std::string& line) { return trim(line) == "a_b: [*]"; });
}

std::string with_trailer(std::string_view description) {
  return replace_all(description, "TRAILER", "a_b: [*]");
}

TEST(VisibleLines, KeepWhatIsOutsideCodeQuotesAndComments) {
  for (const char* description : {
           "TRAILER",
           "> quoted\nTRAILER",
           "> ```\n> never closed\nTRAILER",
           "> <!-- quoted\nTRAILER",
           "- ```\n  code\n  ```\nTRAILER",
           "- item\n\n    TRAILER",
           "```inline```\nTRAILER",
           "    code\nTRAILER",
           "```\n<!--\n```\nTRAILER",
           "<!--\n```\n-->\nTRAILER",
           "<!-- a --> TRAILER <!-- b -->",
           "A ``<!-- ` <!--`` in code\nTRAILER",
           "A `span over\n<two <!--` lines\nTRAILER",
           "A stray `\nTRAILER\nand `another`",
           "text\n    ```\n    code\n    ```\nTRAILER",
           "lone\rreturn\n```\n```\nTRAILER",
       }) {
    EXPECT_TRUE(shows_trailer(with_trailer(description))) << description;
  }
}

TEST(VisibleLines, HideCodeQuotesAndComments) {
  for (const char* description : {
           "> TRAILER",
           "```\nTRAILER",
           "````\n```\nTRAILER\n```\n````",
           "```\n    ```\nTRAILER\n```",
           "1. item\n   ~~~\n   TRAILER\n   ~~~",
           "1. item\n   ```\nTRAILER\n   ```",
           "text\n    ```\n    TRAILER\n    ```",
           "a break\\\nand `two\nlines`\n    ```yaml\n    TRAILER\n    ```",
           "<details>\n```\nTRAILER\n```\n</details>",
           "text\n\n    code\n\n\tTRAILER",
           "# Heading\n    TRAILER",
           "<!--\n\nTRAILER",
           "text <!-- a -- b\nTRAILER\n-->",
           "A lone ` and <!--\nTRAILER\n-->",
           "<details>\n<!--\n\nTRAILER\n\n-->",
       }) {
    EXPECT_FALSE(shows_trailer(with_trailer(description))) << description;
  }
}

// Given to cmark-gfm as they are, these would take it many minutes.
TEST(VisibleLines, SurviveWhatMakesTheParserQuadratic) {
  const auto times = [](std::string_view piece) {
    return replace_all(std::string(100'000, '.'), ".", piece);
  };
  for (const std::string& description : {times("- ") + "x" + times("\n"), times(">") + times("a*"),
                                         "a" + times("<?"), times("![[]()")}) {
    EXPECT_TRUE(shows_trailer(description + with_trailer("\nTRAILER")));
  }
}

}  // namespace
}  // namespace ci_driver::plan
