// Each parser is given damaged copies of good input. It may refuse them, but only in its own way.
// The sanitizer build is what watches; RC_PARAMS="max_success=1000000" makes the run a long one.

#include <random>

#include "ci_driver/base/json.hpp"
#include "ci_driver/base/path_matcher.hpp"
#include "ci_driver/expr/template.hpp"
#include "ci_driver/matrix/load.hpp"
#include "ci_driver/plan/trailers.hpp"
#include "ci_driver/results/coverage.hpp"
#include "ci_driver/results/junit.hpp"
#include "ci_driver/store/entry.hpp"
#include "ci_driver/store/index.hpp"
#include "generators.hpp"

namespace ci_driver {
namespace {

constexpr int k_mutants = 20;

/// The property draws one seed for many mutants, as drawing each byte would be most of its time.
template <typename Refusal>
void fuzz(const Strings& samples, const std::function<void(const std::string&)>& parse) {
  std::mt19937_64 dice(*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()));
  const auto below = [&](std::size_t end) { return dice() % std::max<std::size_t>(end, 1); };
  const Strings oddities{std::string(1, '\0'), "\xFF", "é",  "\r\n", "-1", "18446744073709551616",
                         "4294967295",         "..",   "\\", "'",    "/"};
  for (int mutant = 0; mutant < k_mutants; ++mutant) {
    std::string text = samples[below(samples.size())];
    for (std::size_t edits = 1 + below(4); edits > 0; --edits) {
      const std::string& other = samples[below(samples.size())];
      const Strings pieces{"", std::string(1, static_cast<char>(dice())),
                           oddities[below(oddities.size())],
                           other.substr(below(other.size()), below(24))};
      text.replace(below(text.size() + 1), below(2) == 0 ? below(3) : below(text.size()),
                   pieces[below(pieces.size())]);
    }
    RC_LOG() << text << '\n';
    try {
      parse(text);
    } catch (const Refusal& refusal) {
      RC_ASSERT(!std::string_view(refusal.what()).empty());
    }
  }
}

RC_GTEST_PROP(Fuzz, Expressions, ()) {
  const expr::Context context{{{"a", expr::Object{{"b", Strings{"x", "y"}}}}}};
  fuzz<UserError>(
      {"${{ format('{0}{{{1}', a.b[0], 0x1f) }} and ${{ !a.*.c || 1e3 >= -2.5 }}",
       "${{ contains(fromJSON('[1, {\"k\": null}]'), join(a['b'], '''')) }}",
       "${{ matches(toJSON(a), '^(x|y)+$') && case(true, 1, 2) }}"},
      [&](const std::string& text) { std::ignore = expr::Template::parse(text).render(context); });
}

RC_GTEST_PROP(Fuzz, Patterns, ()) {
  fuzz<UserError>({"src/**/{a,b{c,}}*.[a-z]?", "![!0-9]\\*/**", "*/tests/"},
                  [](const std::string& text) {
                    PathMatcher matcher({{Pattern::parse("**"), Pattern::parse(text)}});
                    const auto below = matcher.below("src");
                    const bool is_consistent =
                        matcher.any_holds("src/x/a.cc") ? !below.some.empty() : below.all.empty();
                    RC_ASSERT(is_consistent);
                  });
}

RC_GTEST_PROP(Fuzz, Trailers, ()) {
  Diagnostics diagnostics;
  static const auto matrix = matrix::load(
      "test", "{version: 1, platforms: {cpu: {runs-on: x}}, jobs: {a: {stages: [run: x]}}}",
      diagnostics);
  fuzz<UserError>(
      {"Why.\n\nci-extra: a,\n  cpu\n```\nskip-ci: no\n```\n<!-- ci-skip: a -->",
       "> q\nci-exactly:\n- a@cpu\n- `a`\n\n    skip-ci: x", "skip-ci: docs\r\n"},
      [](const std::string& text) { std::ignore = plan::read_trailers(text, *matrix); });
}

RC_GTEST_PROP(Fuzz, CoverageAndJunit, ()) {
  fuzz<UserError>({"SF:a.c\nFN:1,2,f\nFNDA:1,f\nFNL:0,3\nFNA:0,1,g\nBRDA:1,0,0,-\nDA:1,5,x\nDA:2,"
                   "0\nend_of_record\n",
                   "<coverage><packages><package><classes><class filename='a'><lines><line "
                   "number='1' hits='1' condition-coverage='50% "
                   "(1/2)'/></lines></class></classes></package></packages></coverage>"},
                  [](const std::string& text) {
                    for (const auto& [path, file] : results::read_coverage(text, "it")) {
                      RC_ASSERT(std::ranges::is_sorted(file.lines));
                    }
                  });
  fuzz<UserError>(
      {R"({"schema":1,"files":[{"path":"a","lines":"hm8h","functions":"h","branches":"2h0.1m"}]})"},
      [](const std::string& text) {
        for (const auto& [path, file] : results::coverage_from_json(text, "it")) {
          RC_ASSERT(std::ranges::is_sorted(file.branches));
        }
      });
  fuzz<UserError>({"<testsuite failures='1'><testcase name='a' time='1'><failure "
                   "message='m'>\x1b[1mx</failure></testcase></testsuite>"},
                  [](const std::string& text) { std::ignore = results::read_junit(text, "it"); });
}

RC_GTEST_PROP(Fuzz, TheStoresFormats, ()) {
  using store::Node;
  const store::Index index{{Node::Kind::folder},
                           {Node::Kind::folder, "d", 0755, 1, 0, "", 1},
                           {Node::Kind::file, "d/f", 0644, 2, 9, "", 2},
                           {Node::Kind::symlink, "l", 0777, 3, 0, "d", 3},
                           {Node::Kind::hard_link, "h", 0644, 2, 0, "", 2}};
  fuzz<store::Damaged>({store::encode(index)}, [](const std::string& bytes) {
    for (const Node& node : store::decode(bytes)) {
      RC_ASSERT(node.in("root").lexically_normal() == node.in("root") &&
                *node.in("root").begin() == "root");
    }
  });
  const std::string entry =
      to_json(store::Entry{.key = "k", .scope = "local", .index = std::string(64, 'a')});
  fuzz<store::Damaged>({entry}, [&](const std::string& bytes) {
    try {
      RC_ASSERT(to_json(store::entry_from_json(bytes)) == entry);
    } catch (const store::TooNew&) {
      RC_ASSERT(json_at(Json::parse(bytes), "schema") > 1);
    }
  });
}

}  // namespace

}  // namespace ci_driver
