#include "ci_driver/expr/term.hpp"

#include <fmt/core.h>

#include "ci_driver/expr/template.hpp"
#include "generators.hpp"

namespace ci_driver::expr {
namespace {

std::string random_expression(int depth) {
  const Strings leaves{"a.text", "a.none", "a.zero", "a['odd key']", "true",   "false",
                       "null",   "0",      "2",      "''",           "'true'", "'it''s'"};
  const Strings forms{"({} && {})", "({} || {})", "({} == {})",       "({} != {})",
                      "({} < {})",  "!{}",        "contains({}, {})", "format('{{0}}', {})"};
  if (depth == 0 || *rc::gen::inRange(0, 5) == 4) {
    return *rc::gen::elementOf(leaves);
  }
  const std::string first = random_expression(depth - 1);
  const std::string second = random_expression(depth - 1);
  return fmt::format(fmt::runtime(*rc::gen::elementOf(forms)), first, second);
}

RC_GTEST_PROP(Term, FoldingAndPrintingKeepTheValue, ()) {
  const Context context{{{"a", Object{{"text", "gfx"}, {"zero", 0.0}, {"odd key", true}}}}};
  const auto value_of = [&](const std::string& source) {
    return Expression::parse(source).evaluate(context);
  };
  const std::string source = random_expression(4);
  RC_LOG() << source;
  const Term term = Term::parse_value("${{ " + source + " }}");
  RC_ASSERT(to_json(value_of(term.source())) == to_json(value_of(source)));
  RC_ASSERT(value_of(term.as_condition().source()).truthy() == value_of(source).truthy());
  const Term is_true = Term::apply("==", {Term::text_of({term}), Term::of("true")});
  RC_ASSERT(value_of(is_true.source()).truthy() == (value_of(source).text() == "true"));
}

TEST(Term, TextStaysText) {
  const Term text = Term::parse_value("{a} ${{ '${{' }} ${{ x.y }}${{ 1 }}");
  const Context context{{{"x", Object{{"y", "z"}}}}};
  EXPECT_EQ(Template::parse(text.as_template()).render(context), "{a} ${{ z1");
  EXPECT_EQ(Expression::parse(text.source()).evaluate(context).text(), "{a} ${{ z1");
}

TEST(Term, TextBesideAConditionMakesItTrue) {
  EXPECT_TRUE(Term::parse_condition("${{ a }} && ${{ b }}").is_always(true));
  EXPECT_EQ(Term::parse_condition("${{ !!a && 1 }}\n").source(), "a");
}

}  // namespace
}  // namespace ci_driver::expr
