"""`reuse-tests` with the real CTest, lit and GoogleTest."""

import json
import shutil
import subprocess

import pytest

MATRIX = """
areas: {sources: [CMakeLists.txt, kernels, "*.c"], check: [check, ops]}
jobs:
  build:
    platforms: cpu
    areas: sources
    outputs: build
    stages: %s
  test:
    platforms: cpu
    areas: check
    needs: build
    shards: %d
    stages:
      - {%s, reuse-tests: {covers: build, keys: build/keys.jsonl, select: %s}}
"""
# A test notes that it ran, and passes unless its module says "bad".
CHECK = 'echo "$1" >> "$RAN"; shift; ! grep --no-messages bad "$@" /dev/null'
KERNELS = {f"kernels/{name}": "good" for name in "abcd"}
IGNORED = {".gitignore": "/build\n.lit_test_times.txt\nOutput"}
CMAKE = """
cmake_minimum_required(VERSION 3.25)
project(p NONE)
enable_testing()
file(COPY kernels/ DESTINATION modules)
function(check name module)
  add_test(NAME ${name} COMMAND sh ../check ${name} modules/${module})
  if(ARGN)
    set_tests_properties(${name} PROPERTIES ${ARGN})
  endif()
endfunction()
"""
FOUR = "check(a a)\ncheck(b b)\ncheck(c c)\ncheck(d d LABELS slow)\n"
LIT = """
import os, lit.formats
config.name, config.suffixes, config.test_format = "ops", [".test"], lit.formats.ShTest()
config.environment["RAN"] = os.environ["RAN"]
"""


def start(project, files, build, stage, shards, select):
    project.env["RAN"] = str(project.outside / "ran")
    project.commit(IGNORED)
    project.matrix(MATRIX % (json.dumps(build), shards, stage, json.dumps(select)))
    project.write(KERNELS | {"check": CHECK} | files)


def ctest(project, tests=FOUR, shards=1, select="", args=""):
    build = [
        {"run": "cmake -B build -G Ninja && ninja -C build"},
        {"recipe": "ctest", "with": {"write-keys": "build/keys.jsonl"}},
    ]
    stage = "recipe: ctest, with: {args: '%s'}" % args
    start(project, {"CMakeLists.txt": CMAKE + tests}, build, stage, shards, select)


def lit(project, shards=1, select="", command="lit"):
    line = """'{"test": "ops.ops::%s.test", "files": ["build/modules/%s"]}\\n'"""
    script = "mkdir build && cp -r kernels build/modules && for n in a b c d; do "
    build = [{"run": script + f"printf {line} $n $n; done > build/keys.jsonl"}]
    tests = {f"ops/{n}.test": f"RUN: sh %S/../check {n} %S/../build/modules/{n}" for n in "abcd"}
    stage = "recipe: lit, with: {paths: ops, command: %s}" % command
    start(project, tests | {"ops/lit.cfg.py": LIT}, build, stage, shards, select)


def ran(project, changes=None, *arguments, **options):
    """Edits files, runs what the plan asks for, and gives the tests that really ran."""
    project.write({"../ran": "", **(changes or {})})
    project("run", *arguments, **options)
    return sorted(project.read("../ran").split())


def counts(project, cell="test@cpu"):
    tests = project.result(cell)["tests"]
    return tests["passed"], tests.get("reused", 0)


@pytest.mark.parametrize("tool", [ctest, lit])
def test_only_a_test_whose_module_changed_runs_until_it_passes(project, tool):
    tool(project)
    assert ran(project) == ["a", "b", "c", "d"]
    assert ran(project, {"kernels/a": "better", "kernels/b": "bad"}, code=1) == ["a", "b"]
    assert ran(project, code=1) == ["b"]
    assert ran(project, {"kernels/b": "mended"}) == ["b"]
    assert counts(project) == (1, 3)
    project("report")
    assert ran(project, {"check": CHECK + " # For all."}) == ["a", "b", "c", "d"]


@pytest.mark.parametrize("tool", [ctest, lit])
def test_shards_divide_what_is_left(project, tool):
    tool(project, shards=3)
    assert ran(project) == ["a", "b", "c", "d"]
    assert ran(project, {"kernels/a": "new", "kernels/d": "new"}) == ["a", "d"]
    shards = [counts(project, f"test@cpu/shard={n}") for n in (1, 2, 3)]
    assert shards == [(1, 1), (1, 1), (0, 0)]
    project("report")


@pytest.mark.parametrize(
    ("tool", "narrow", "wide"),
    [(ctest, "-LE 'slow|not fast'", "-R ."), (lit, "--filter-out=':: d'", "--filter=.")],
)
def test_select_reaches_the_tool_and_joins_no_key(project, tool, narrow, wide):
    tool(project, select=narrow)
    assert ran(project) == ["a", "b", "c"]
    tool(project, select=wide)
    assert ran(project) == ["d"]


def test_ctest_runs_a_test_whose_command_or_library_changed(project):
    library = """
        enable_language(C)
        add_library(kernel SHARED kernel.c)
        add_executable(launch launch.c)
        target_link_libraries(launch kernel)
        add_test(NAME launch COMMAND launch)
    """
    ctest(project, FOUR + library)
    kernel = "int kernel() { return %d; }"
    project.write({"launch.c": "int kernel(); int main() { return kernel(); }"})
    assert len(ran(project, {"kernel.c": kernel % 0})) == 4
    edited = CMAKE + FOUR.replace("b b", "b a") + library + "check(e a)"
    assert ran(project, {"CMakeLists.txt": edited, "kernel.c": kernel % 1}, code=1) == ["b", "e"]
    cases = project.result()["stages"][0]["cases"]
    assert [case["name"] for case in cases if case["outcome"] == "failed"] == ["launch"]


@pytest.mark.parametrize(("shards", "args"), [(1, ""), (2, '-R "^[^s]|second"')])
def test_ctest_brings_along_fixtures_and_what_a_test_depends_on(project, shards, args):
    tests = """
        check(start a FIXTURES_SETUP server)
        check(stop none FIXTURES_CLEANUP server)
        check(query b FIXTURES_REQUIRED server)
        check(ping none FIXTURES_REQUIRED server)
        check(first c)
        check(second d DEPENDS first)
        add_subdirectory(kernels/sub)
        check(twin none)
    """
    ctest(project, tests, shards, args=args)
    project.write({"kernels/sub/CMakeLists.txt": "add_test(NAME twin COMMAND true)"})
    assert len(set(ran(project))) == 7
    assert set(ran(project, {"kernels/b": "new", "kernels/d": "new"})) == {
        *("start", "query", "stop"),
        *("first", "second"),
    }
    assert set(ran(project, {"kernels/a": "new"})) == {"start", "query", "ping", "stop"}
    project("report")
    twin = "add_test(NAME twin COMMAND false)"
    assert ran(project, {"kernels/sub/CMakeLists.txt": twin}, code=1) == ["twin"]


def test_without_the_plug_in_every_shard_that_runs_has_all_the_tests(project):
    lit(project, shards=2, command="PYTHONPATH= lit")
    assert set(ran(project)) == {"a", "b", "c", "d"}
    assert ran(project, {"kernels/d": "bad"}, code=1) == ["a", "b", "c", "d"]


def test_without_python_ctest_runs_all_its_tests(project):
    tools = project.outside / "tools"
    tools.mkdir()
    for tool in ("bash", "sh", "grep", "ctest"):
        (tools / tool).symlink_to(shutil.which(tool))
    ctest(project, shards=2)
    matrix = project.read(".github/ci-driver.yaml")
    project.write({".github/ci-driver.yaml": matrix + f"    env: {{PATH: '{tools}'}}\n"})
    assert set(ran(project)) == {"a", "b", "c", "d"}
    assert ran(project, {"kernels/d": "bad"}, code=1) == ["a", "b", "c", "d"]


def test_googletest_under_lit_reuses_cases_but_none_of_a_program_that_fails_as_it_ends(project):
    source = """
        #include <gtest/gtest.h>
        #include <fstream>
        bool is_set(const char* name) { return std::ifstream(getenv("RAN") + std::string(name)).good(); }
        void note(const char* name) { std::ofstream(getenv("RAN"), std::ios::app) << name << " "; }
        TEST(Gemm, A) { note("a"); }
        TEST(Gemm, B) { note("b"); EXPECT_FALSE(is_set(".wrong")); }
        TEST(Gemm, C) { note("c"); GTEST_SKIP(); }
        int main(int count, char** words) {
          testing::InitGoogleTest(&count, words);
          return RUN_ALL_TESTS() || (is_set(".leaks") && !GTEST_FLAG_GET(list_tests));
        }
    """
    config = LIT + 'config.test_format = lit.formats.GoogleTest(".", "Tests")\n'
    config += "config.test_source_root = config.test_exec_root = os.path.dirname(__file__)"
    project.env["RAN"] = str(project.outside / "ran")
    project.commit(IGNORED)
    project.stages("- {recipe: lit, with: {paths: unit}, reuse-tests: {covers: unit/*Tests}}")
    project.write({"unit/lit.cfg.py": config, "../gemm.cpp": source})
    command = ["c++", "../gemm.cpp", "-lgtest", "-o", "unit/GemmTests"]
    subprocess.run(command, cwd=project.root, check=True)

    for _ in range(2):
        assert ran(project, {"../ran.leaks": ""}, code=1) == ["a", "b", "c"]
    (project.outside / "ran.leaks").rename(project.outside / "ran.wrong")
    assert ran(project, code=1) == ["a", "b", "c"]
    (project.outside / "ran.wrong").unlink()
    assert ran(project) == ["b"]
    assert counts(project) == (1, 1)
