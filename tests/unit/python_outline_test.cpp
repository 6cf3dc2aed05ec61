#include "ci_driver/cutoff/python_outline.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "ci_driver/base/strings.hpp"

namespace ci_driver::cutoff {
namespace {

PythonOutline outline_of(std::string_view text, std::string_view path = "a.py") {
  return outline_python(path, text).value();
}

/// "name first-last" for each function.
Strings places_in(std::string_view text) {
  Strings places;
  for (const auto& [name, first, last, digest] : outline_of(text).functions) {
    places.push_back(fmt::format("{} {}-{}", name, first, last));
  }
  return places;
}

constexpr std::string_view k_module = R"(import os
@cache(
    1)
# why
async def first(a,
b=1):
    def inner(): pass
# at the margin
    return \
0

    # after it
class A(B):
    x = 1
    def m(self): return 1
    class Inner:
        def m(self): ...
    if x:
        def m(self): return 2
try:
    def last[T](a: T) -> lambda: 1:
        pass
except E: pass
)";

TEST(PythonOutlines, HaveTheOutermostFunctions) {
  EXPECT_EQ(places_in(k_module),
            (Strings{"first 2-10", "A.m 15-15", "A.Inner.m 17-17", "A.m (2) 19-19", "last 21-22"}));
  const PythonOutline outline = outline_of(k_module);
  for (const std::size_t line : {2U, 7U, 10U}) {
    EXPECT_EQ(outline.function_at(line), outline.functions.data()) << line;
  }
  for (const std::size_t line : {0U, 1U, 12U, 14U, 23U, 99U}) {
    EXPECT_EQ(outline.function_at(line), nullptr) << line;
  }
}

TEST(PythonOutlines, DoNotDependOnHowTheFileWasSaved) {
  const PythonOutline plain = outline_of(k_module);
  for (const std::string& variant :
       {replace_all(k_module, "\n", "\r\n"), replace_all(k_module, "\n", "\r"),
        "\xEF\xBB\xBF" + std::string(k_module), std::string(trim_end(k_module))}) {
    EXPECT_EQ(places_in(variant), places_in(k_module));
    EXPECT_EQ(outline_of(variant).outside, plain.outside);
    EXPECT_EQ(outline_of(variant).functions[0].digest, plain.functions[0].digest);
  }
}

TEST(PythonOutlines, CountTabsAndFormFeedsAsPythonDoes) {
  EXPECT_EQ(places_in("class A:\n\tdef f():\n\t\tx\n\f\n\f\t\ty\n\tz\n  \fdef g(): x\n"),
            (Strings{"A.f 2-5", "g 7-7"}));
}

TEST(PythonOutlines, SeeNoCodeInStringsAndComments) {
  for (const std::string_view value :
       {"'''\ndef no(): '\\''' '''", "'a\\\ndef no(): ('", R"(rb'\'(' "\\")", "1 # ' (\\",
        R"(1 if"{"else 2)", R"(f"{d["(#"]!r:>{w["}"]}} {{ \N{DIGIT ONE}")",
        R"(Rf"\N{d['"']}\{'"'}")", R"(f'{x:"^#9}')", R"(t"{f"{f"{'('}"}"}")", "f'{x # '\n}'",
        R"(f"{ {1: "]"}[1] }")"}) {
    const std::string text = fmt::format("x = {}\ndef f(): pass\n", value);
    const auto last = std::ranges::count(text, '\n');
    EXPECT_EQ(places_in(text), Strings{fmt::format("f {0}-{0}", last)}) << value;
  }
}

TEST(PythonOutlines, AreRefusedWhereTheTextIsNotCertain) {
  for (const char* text :
       {"x = 'a\n'", "'''a", "x = (", "x = (]", ")", "f'{x'", "f'{x:'", "x = 1 \\ 2", "@d",
        "def f()", "def f():\nx = 1", "def f():\n  x\n\\\n  y", "# coding: shift_jis\n"}) {
    EXPECT_FALSE(outline_python("a.py", text)) << text;
  }
  EXPECT_FALSE(outline_python("a.py", std::string_view("x\0", 2)));
  EXPECT_FALSE(outline_python("a.py", replace_all(std::string(100'000, '.'), ".", "f'{")));
}

TEST(PythonOutlines, GiveAFunctionTheSameDigestWhereverItIs) {
  const auto digest = [](const char* text) { return outline_of(text).functions.back().digest; };
  const std::string plain = digest("def f():\n  return 1\n");
  EXPECT_EQ(digest("x = 1\ndef g(): pass\n\n# on f\ndef f():\n  return 1\n\n  # end\ny = 2"),
            plain);
  EXPECT_NE(digest("def f():\n  return 2\n"), plain);
  EXPECT_NE(digest("def f(a):\n  return 1\n"), plain);
  EXPECT_NE(digest("@d\ndef f():\n  return 1\n"), plain);
}

TEST(PythonOutlines, LeavePlainFunctionsAndCommentsOutOfWhatAnImportRuns) {
  const PythonOutline before = outline_of("x = [\n  1,\n]\n@d\ndef f(a,\n  b): return 1\n");
  const PythonOutline after = outline_of(
      "# new\n\nx = [\n  # one\n\n  1,\n]\ndef g(a=(1, 2), b: L[int] = None) -> int: h()\n"
      "@d\ndef f(a,\n  # b\n  b): return [\n\n  2]\n");
  EXPECT_EQ(after.outside, before.outside);
  EXPECT_NE(after.names, before.names);
}

TEST(PythonOutlines, TellEffectsOnOtherModulesFromTheFilesOwnNames) {
  const std::string patches = "numpy.tanh = f\nos.environ['A'] = '1'\n";
  const std::string calls = "seed(0)\nOPS['add'] = add\nsys.path.insert(0, x)\n";
  const PythonOutline outline = outline_of("from . import a\nN = f(1)\nif (N):\n  pass\n'a'.b\n" +
                                           patches + calls + "def g():\n  a.b = 1\n");
  EXPECT_EQ(outline.effects, patches + calls);
  EXPECT_EQ(outline.patches, patches);
}

TEST(PythonOutlines, SeeNoEffectInWhatOnlyAScriptRuns) {
  EXPECT_EQ(outline_of("if __name__ == '__main__':\n  main()\nelse:\n  seed(0)\n").effects,
            "  seed(0)\n");
  EXPECT_EQ(outline_of("if __name__ == \"__main__\":\n  main()\nseed(0)\n").effects, "seed(0)\n");
  EXPECT_EQ(outline_of("if __name__ != '__main__':\n  seed(0)\n").effects, "  seed(0)\n");
}

TEST(PythonOutlines, CountAllThatAnImportRuns) {
  for (const std::string_view text :
       {"x = %", "x = '''\n# %\n'''", "# coding: iso-8859-%", "@d(%)\ndef f(): pass",
        "@d\ndef f(a=%): pass", "@d(%)\nclass A: pass", "class A:\n def f%(self): pass",
        "class A:\n def f(self): pass\n x = %", "if x:\n def f%(): pass", "def f(a=g(%)): pass",
        "def f() -> g[0](%): pass", "def f(a=f'{g(%)}'): pass", "def f(a=(b := %)): pass",
        "def __getattr__(a%): pass", "def pytest_generate_tests(a%): pass",
        "def setUpModule(a%): pass", "def teardown_function(a%): pass"}) {
    EXPECT_NE(outline_of(replace_all(text, "%", "1")).outside,
              outline_of(replace_all(text, "%", "2")).outside)
        << text;
  }
  EXPECT_NE(outline_of("def f(): pass", "t/conftest.py").outside,
            outline_of("", "t/conftest.py").outside);
}

}  // namespace
}  // namespace ci_driver::cutoff
