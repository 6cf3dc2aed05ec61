#include "ci_driver/cutoff/keys_file.hpp"

#include <gmock/gmock.h>

#include "ci_driver/base/error.hpp"
#include "ci_driver/cutoff/traces.hpp"

namespace ci_driver::cutoff {
namespace {

using ::testing::StartsWith;
using ::testing::ThrowsMessage;

KeyLines keys_of(const Strings& lines) {
  return parse_keys(join(lines, "\n"), "keys.jsonl");
}

TEST(KeysFiles, GiveTheSameHoweverTheyWereSaved) {
  const std::string plain = R"({"test": "add", "files": ["m/a", "m/b"]}
{"test": "mul", "key": "k"}
)";
  std::string utf16 = "\xFF\xFE";
  for (const char c : plain) {
    utf16 += {c, '\0'};
  }
  const KeyLines expected{{"add", {{"m/a", "m/b"}}}, {"mul", {{}, "k"}}};
  for (const std::string& variant :
       {plain, utf16, "\xEF\xBB\xBF" + plain, std::string(trim(plain)),
        replace_all(plain, "\n", "\r\n"), replace_all(plain, "\n", "\n \n\n"),
        replace_all(plain, "m/a", "./m//x/../a"), replace_all(plain, R"("m/a")", R"("m/b", "m/a")"),
        replace_all(plain, "add", " add\\u001b[0m "),
        replace_all(plain, R"("key")", R"("files": null, "calls": {"key": [1]}, "key")")}) {
    EXPECT_EQ(parse_keys(variant, "keys.jsonl"), expected) << variant;
  }
}

TEST(KeysFiles, MergeTheLinesOfOneTest) {
  const std::string one = R"({"test": "t", "files": ["b"], "key": "1"})";
  const std::string two = R"({"test": "t", "files": ["a"], "key": "2"})";
  const KeyLine both = keys_of({one, two}).at("t");
  EXPECT_EQ(both.files, (Strings{"a", "b"}));
  EXPECT_NE(both.key, "1");
  EXPECT_NE(both.key, "2");
  EXPECT_EQ(keys_of({two, one, two}).at("t"), both);
  EXPECT_EQ(keys_of({one, one}), keys_of({one}));
  EXPECT_EQ(keys_of({one, R"({"test": "t"})", two}).at("t"), KeyLine());
}

TEST(KeysFiles, TakeAnEmptyKeyForNone) {
  EXPECT_EQ(keys_of({R"({"test": "t", "key": "", "files": []})"}).at("t"), KeyLine());
}

TEST(KeysFiles, NameTheLineOfAnError) {
  for (const char* line :
       {R"({"test": "t", "key": "cut sh)", R"(["t"])", R"({"key": "k"})", R"({"test": 1})",
        R"({"test": " "})", R"({"test": "t", "key": 1})", R"({"test": "t", "files": "a"})",
        R"({"test": "t", "files": [1]})", R"({"test": "t", "files": ["/a"]})",
        R"({"test": "t", "files": ["a/../../b"]})", R"({"test": "t", "files": [""]})",
        R"({"test": "t"} {"test": "u"})", "{\"test\": \"\xFF\"}"}) {
    const Strings lines{R"({"test": "good"})", "", line};
    EXPECT_THAT([&] { keys_of(lines); }, ThrowsMessage<UserError>(StartsWith("keys.jsonl:3: ")))
        << line;
  }
  EXPECT_THAT([] { keys_of({" ", ""}); }, ThrowsMessage<UserError>(StartsWith("keys.jsonl:1: ")));
}

TEST(TraceFiles, AddUpTheLinesOfATest) {
  const Traces traces = parse_traces(R"({"test": null, "loaded": ["a.py"], "test_modules": ["t.py"]}
{"test": "t", "key": "notes:1", "ran": {"a.py": [3]}}
{"test": "blind", "blind": true}
{"test": "t", "ran": {"a.py": [9], "b.py": [1]}, "whole": ["c.py"], "new": 1}
{"test": null, "ran": {"a.py": [5]}}
)");
  using Ran = decltype(Trace::ran);
  using Paths = std::set<std::string>;
  EXPECT_FALSE(traces.shared.is_blind);
  EXPECT_EQ(traces.shared.ran, (Ran{{"a.py", {5}}}));
  EXPECT_EQ(traces.shared.loaded, Paths{"a.py"});
  EXPECT_EQ(traces.test_modules, Paths{"t.py"});
  const Trace& test = traces.tests.at("t");
  EXPECT_EQ(test.ran, (Ran{{"a.py", {3, 9}}, {"b.py", {1}}}));
  EXPECT_EQ(test.whole, Paths{"c.py"});
  EXPECT_EQ(test.key, "notes:1");
  EXPECT_FALSE(test.is_blind);
  EXPECT_TRUE(traces.tests.at("blind").is_blind);
}

TEST(TraceFiles, AreBlindWithoutASharedLineOrWithOneThatCannotBeRead) {
  EXPECT_TRUE(parse_traces("").shared.is_blind);
  EXPECT_TRUE(parse_traces(R"({"test": "t"})").shared.is_blind);
  for (const std::string line :
       {R"({"test": "t", "ran": {"a.)", "[]", "{}", R"({"test": "t", "ran": ["a.py"]})",
        R"({"test": "t", "ran": {"a.py": ["1"]}})", R"({"test": "t", "whole": "a.py"})",
        R"({"test": "t", "blind": 1})"}) {
    EXPECT_TRUE(parse_traces(line + "\n{\"test\": null}\n").shared.is_blind) << line;
  }
}

}  // namespace
}  // namespace ci_driver::cutoff
