#include "ci_driver/base/find_files.hpp"
#include "ci_driver/base/json.hpp"
#include "ci_driver/expr/template.hpp"
#include "generators.hpp"
#include "helpers.hpp"

namespace ci_driver::expr {
namespace {

std::string render(std::string_view source) {
  const Context context{
      *from_json(R"({"tier": "nightly", "list": ["a b", "c"], "map": {"key": 1.5}})").object()};
  return Template::parse(source).render(context);
}

TEST(Templates, PutTextInAsItIsAndListsAsWords) {
  EXPECT_EQ(render("x ${{ tier }} ${{ list }} ${{ MAP.key }}${{ map.none }}"),
            "x nightly 'a b' c 1.5");
  EXPECT_EQ(render("${{ tier != 'presubmit' && '--slow' || '' }}"), "--slow");
  EXPECT_EQ(render("${{ format('{{{0}}}', '}}') }} ${HOME}"), "{}}} ${HOME}");
}

TEST(Templates, MatchesIsASearchThatMindsCase) {
  EXPECT_EQ(
      render(
          "${{ matches(tier, 'g.t') }} ${{ matches(tier, '^N') }} ${{ matches(tier, '(?i)^N') }}"),
      "true false true");
}

TEST(Templates, ErrorsKnowTheirPlace) {
  for (const auto& [source, offset] :
       std::map<std::string, std::size_t>{{"ab ${{ 1 = 2 }}", 9},
                                          {"ab ${{ x", 3},
                                          {"${{ matches(a, '(') }}", 15},
                                          {"${{ hashFiles('a') }}", 4}}) {
    try {
      std::ignore = Template::parse(source);
      ADD_FAILURE() << source;
    } catch (const SyntaxError& error) {
      EXPECT_EQ(error.offset, offset) << source;
    }
  }
}

TEST(Conditions, TextBesideBracesIsRefused) {
  EXPECT_THROW(std::ignore = Template::parse_condition("${{ a }} && b"), SyntaxError);
  EXPECT_TRUE(Template::parse_condition("failure()\n").evaluate({{}, true}).truthy());
}

TEST(Expressions, DeepNestingIsRefused) {
  EXPECT_THROW(std::ignore = Expression::parse(std::string(10'000, '(')), SyntaxError);
}

RC_GTEST_PROP(Expressions, AnyTextIsAValueOrAnError, ()) {
  const std::string source =
      some_text({"a", ".", "*", "[", "]", "(", ")", "'", "{0}", "!", "&&", "==", "1", ",", " ",
                 "format(", "fromJSON(", "join(", "case("},
                0, 12);
  try {
    const Value value =
        Expression::parse(source).evaluate({{{"a", Array{1.0, Object{{"a", "x"}}}}}});
    RC_ASSERT(to_json(from_json(to_json(value))) == to_json(value));
  } catch (const UserError& error) {
    RC_ASSERT(!std::string(error.what()).empty());
  }
}

/// The value, or the kind of error, as the vectors spell them.
Json outcome_of(const Json& vector) {
  const Context context{*from_json(vector.value("contexts", Json::object()).dump()).object()};
  std::optional<Expression> expression;
  try {
    expression = Expression::parse(vector["expr"].get<std::string>());
    for (const Reference& reference : expression->references()) {
      if (!Value(context.names).member(reference.root().name)) {
        return "error before evaluation";
      }
    }
    return Json::array({Json::parse(to_json(expression->evaluate(context)))});
  } catch (const UserError&) {
    return expression ? "error in evaluation" : "error before evaluation";
  }
}

TEST(Conformance, GitHubsExpressionVectors) {
  if (shared_data().empty()) {
    GTEST_SKIP() << "CI_DRIVER_SHARED is not set";
  }
  std::size_t count = 0;
  for (const fs::path& file : expand_path(shared_data(), "expressions/*.json")) {
    for (const Json& group : parse_json(*try_read_file(file), file.string())) {
      for (const Json& vector : group) {
        const Json error = text_at(vector, "err/kind") == "evaluation" ? "error in evaluation"
                                                                       : "error before evaluation";
        EXPECT_EQ(outcome_of(vector),
                  vector.contains("err") ? error : Json::array({json_at(vector, "result/value")}))
            << vector["expr"];
        ++count;
      }
    }
  }
  EXPECT_GE(count, 1020);
}

}  // namespace
}  // namespace ci_driver::expr
