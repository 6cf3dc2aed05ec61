#include "ci_driver/base/error.hpp"
#include "ci_driver/base/path_matcher.hpp"
#include "ci_driver/base/regex.hpp"
#include "generators.hpp"

namespace ci_driver {
namespace {

PathMatcher matcher_for(const Strings& texts) {
  Patterns patterns;
  std::ranges::transform(texts, std::back_inserter(patterns), Pattern::parse);
  return PathMatcher({patterns});
}

TEST(Patterns, MatchAsTheManualSays) {
  struct Case {
    Strings patterns;
    Strings held;
    Strings left;
  };
  const std::vector<Case> cases{
      {{"*.js"}, {"app.js", ".js"}, {"js/a.js", "app.jsx"}},
      {{"**.js"}, {"index.js", "src/js/app.js"}, {"a.ts"}},
      {{"**/README.md"}, {"README.md", "a/b/README.md"}, {"xREADME.md", "a/xREADME.md"}},
      {{"docs/**/*.md"}, {"docs/a.md", "docs/.x/b.md"}, {"docsa.md", "x/docs/a.md"}},
      {{"src/*"}, {"src/a"}, {"src/a/b"}},
      {{"water"}, {"water", "water/a/b"}, {"watery/a", "x/water"}},
      {{"./water/", "/tools"}, {"water/a", "tools/b"}, {"water"}},
      {{"?.c"}, {"a.c", "é.c"}, {"ab.c", ".c", "/.c"}},
      {{"[a-c][!0-9]"}, {"ax", "cé"}, {"dx", "a1", "a/"}},
      {{"{a,b{1,2}}/x", "c++/**"}, {"a/x", "b2/x/y", "c++/a"}, {"b/x", "cc/a"}},
      {{R"(a\*b)"}, {"a*b"}, {"axb"}},
      {{"*.md", "!README.md", "README*"}, {"a.md", "README.md"}, {"a.c"}},
      {{"src/**", "!**/*.md"}, {"src/a.c", "src/\xFF\n"}, {"web/a.c", "src/a.md"}},
  };
  for (const Case& test : cases) {
    PathMatcher matcher = matcher_for(test.patterns);
    for (const std::string& path : test.held) {
      EXPECT_TRUE(matcher.any_holds(path)) << test.patterns[0] << " against " << path;
    }
    for (const std::string& path : test.left) {
      EXPECT_FALSE(matcher.any_holds(path)) << test.patterns[0] << " against " << path;
    }
  }
}

TEST(Patterns, BadOnesAreRefused) {
  for (const char* bad :
       {"", "!", "a[b", "a{b", "a}", "[z-a]", "../a", "a//b", "a\\", "src\\main.c", "[é]"}) {
    EXPECT_THROW(std::ignore = Pattern::parse(bad), SyntaxError) << bad;
  }
}

TEST(Patterns, SaySomeAndAllOfASubmodule) {
  const auto verdict = [](const Strings& patterns) {
    const PathMatcher::Below below = matcher_for(patterns).below_submodule("third_party/llvm");
    return below.some.size() + below.all.size();
  };
  EXPECT_EQ(verdict({"docs/**"}), 0);
  EXPECT_EQ(verdict({"**/*.md"}), 1);
  EXPECT_EQ(verdict({"third_party/llvm/mlir/**"}), 1);
  EXPECT_EQ(verdict({"third_party/**", "!**/*.md"}), 1);
  EXPECT_EQ(verdict({"third_party/**"}), 2);
  EXPECT_EQ(verdict({"third_party/llvm"}), 2);
  EXPECT_EQ(verdict({"third_party/*"}), 2);
  EXPECT_EQ(verdict({"**", "!third_party/**"}), 0);
}

RC_GTEST_PROP(Patterns, NeverRuleOutAFolderWithAFileThatTheyHold, ()) {
  Strings patterns{"**"};
  for (std::size_t left = some_number(1, 3); left > 0; --left) {
    patterns.push_back(one_of({"", "!"}) + some_text({"a/", "*/", "**/"}, 0, 2) +
                       one_of({"a", "*", "b*", "**"}));
  }
  PathMatcher matcher = matcher_for(patterns);
  const std::string folder = some_text({"a/", "b/"}, 0, 1) + one_of({"a", "b"});
  const std::string file = folder + some_text({"/a", "/b"}, 1, 2);
  const PathMatcher::Below below = matcher.below(folder);
  const bool is_consistent = matcher.any_holds(file) ? !below.some.empty() : below.all.empty();
  RC_ASSERT(is_consistent);
}

RC_GTEST_PROP(Patterns, AgreeWithARegex, ()) {
  const StringMap regex_of{{"a", "a"},      {"*", "[^/]*"},       {"a*", "a[^/]*"},
                           {"?b", "[^/]b"}, {"{a,bb}", "(a|bb)"}, {"b**", "b.*"}};
  std::string pattern;
  std::string regex = "^";
  for (std::size_t left = some_number(0, 3); left > 0; --left) {
    const std::string folder = one_of({"a", "*", "a*", "?b", "{a,bb}", "b**", "**"});
    pattern += folder + "/";
    regex += folder == "**" ? "(.*/)?" : regex_of.at(folder) + "/";
  }
  const std::string name = one_of({"*", "a*", "?b", "b**"});
  const std::string path =
      some_text({"a/", "b/", "ab/", "bb/"}, 0, 4) + one_of({"a", "b", "ab", "bb"});
  RC_ASSERT(matcher_for({pattern + name}).any_holds(path) ==
            Regex(regex + regex_of.at(name) + "$").found_in(path));
}

}  // namespace
}  // namespace ci_driver
