#include "ci_driver/yaml/emit.hpp"
#include "ci_driver/yaml/parse.hpp"
#include "generators.hpp"

namespace ci_driver::yaml {
namespace {

Node read(std::string_view text) {
  Diagnostics diagnostics;
  Node node = parse("test", text, diagnostics).value_or(Node());
  EXPECT_FALSE(diagnostics.has_errors()) << text;
  return node;
}

std::string first_error(std::string_view text) {
  Diagnostics diagnostics;
  std::ignore = parse("test", text, diagnostics);
  return diagnostics.all().empty() ? "" : diagnostics.all().front().message;
}

TEST(Yaml, ScalarsKeepTheirText) {
  Node root = read("a: [3.10, ON, no, 010, NULL, 'true', true]\nnull: x\nb:\nNULL: y\n");
  Strings texts;
  std::ranges::transform(root["a"].items, std::back_inserter(texts), &Node::text);
  EXPECT_EQ(texts, (Strings{"3.10", "ON", "no", "010", "NULL", "true", "true"}));
  EXPECT_EQ(std::ranges::count_if(root["a"].items, &Node::is_boolean), 1);
  EXPECT_EQ(root["null"].text, "x");
  EXPECT_TRUE(root["b"].is_null());
}

TEST(Yaml, OwnKeysBeatMergedOnesAndEarlierMergesBeatLater) {
  Node root =
      read("a: &a {x: 1, y: 1}\nb: &b {<<: *a, y: 2, z: 2}\nc: {x: 3, <<: [*b, {z: 4, w: 4}]}\n");
  EXPECT_EQ(emit(root["c"]), "\"y\": 2\n\nz: 2\n\nw: 4\n\nx: 3\n");
}

TEST(Yaml, RefusesWhatWouldExhaustMemoryOrStack) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (char level = '1'; level <= '9'; ++level) {
    bomb += replace_all(
        replace_all("aN: &aN [*aM, *aM, *aM, *aM, *aM, *aM, *aM, *aM]\n", "N", {&level, 1}), "M",
        std::string(1, static_cast<char>(level - 1)));
  }
  EXPECT_TRUE(contains(first_error(bomb), "limit"));
  EXPECT_TRUE(
      contains(first_error("a: " + std::string(5000, '[') + std::string(5000, ']')), "limit"));
  EXPECT_TRUE(contains(first_error("a: &a [*a]"), "alias"));
  EXPECT_NE(first_error(","), "");
}

TEST(Yaml, EmitsTextThatLooksTypedInQuotes) {
  Node root;
  root["on"] = Node::list_of({"3.10", "ON", "main", "010"});
  EXPECT_EQ(emit(root), "on: [\"3.10\", \"ON\", main, \"010\"]\n");
}

RC_GTEST_PROP(Yaml, WhatIsEmittedReadsBack, ()) {
  const Strings pieces{"a", " ", "\n",       "\t",   ":", "#", "'", "\"", "\\", "-",
                       "*", "!", "${{ x }}", "null", "1", "é", "|", "[",  ",",  "%"};
  const std::string key = some_text(pieces, 1, 3);
  const std::string text = some_text(pieces, 0, 8);
  Node root;
  root["map"][key] = Node::of(text);
  root["list"] = Node::list_of({text, text});
  root["short"][key] = Node::of(text);
  root["long"] = Node::of(text + join(Strings(30, "word"), " ") + text);
  root["again"] = Node::list_of({text});
  root["alias"] = Node::list_of({text});
  for (const char* name : {"short", "long"}) {
    root[name].layout = {.above = {text}, .is_compact = true};
  }
  root["alias"].layout.anchor = root["again"].layout.anchor = "same";
  Node back = read(emit(root));
  RC_ASSERT(back == root);
  RC_ASSERT(back["map"][key].text == text);
  RC_ASSERT(back["list"].items.at(1).text == text);
}

}  // namespace
}  // namespace ci_driver::yaml
