"""`run --test` and `run --failed` with the real pytest, lit, GoogleTest and CTest."""

import shutil
import subprocess

import pytest

from support.project import snapshot

LIT = """
import lit.formats
config.name, config.suffixes, config.test_format = "my.ops", [".test"], lit.formats.ShTest()
"""
IGNORED = {".gitignore": "__pycache__\n.pytest_cache\n.lit_test_times.txt\nOutput\nTesting"}
BROKEN = "import no_such_module"
# Each tool's suite has failing tests with odd names, and a passing one that `*` would match.
ODD_PYTEST = {
    "pytest.ini": "[pytest]\ndisable_test_id_escaping_and_forfeit_all_rights_to_community_support=1",
    "tests/test_odd.py": r'''
        """
        >>> 1
        2
        """
        import pytest
        ODD = ["a b", "[x]", "a::b", "it's \"$q\" `x`", "größe", "l\nb", "\x1b[1m", "*", "\\"]
        class TestOdd:
            @pytest.mark.parametrize("x", [*ODD, "passes"])
            def test_it(self, x): assert x == "passes"
    ''',
}
ODD_LIT = {
    "ops/lit.cfg.py": LIT,
    "ops/v1.2/passes.test": "RUN: true",
    **{
        f"ops/{name}.test": "RUN: false" for name in ["v1.2/*", "a [b] (c)", "it's ü", "d/\x1b[1me"]
    },
}
ODD_CTEST = {
    "CTestTestfile.cmake": b"add_test(passes true)\nsubdirs(sub)\n"
    + b"".join(
        b"add_test([=[%s]=] false)\n" % name
        for name in [
            b"p*",
            b"a.b+(c) ",
            b"<'&\">;",
            b"l\nb",
            b"\x1b[1m",
            b"caf\xe9s",
            b"-R",
            b"twin",
        ]
    ),
    "sub/CTestTestfile.cmake": "add_test(twin false)",
}
CTEST = "- {recipe: ctest, with: {build: ., args: '%s'}}"


def names(project, cell="test@cpu", outcome=None):
    cases = [case for stage in project.result(cell)["stages"] for case in stage.get("cases", [])]
    return [case["name"] for case in cases if outcome in (None, case["outcome"])]


def choose(project, *patterns, code=0, **options):
    """Runs the tests that match, and gives their names in the order of the report."""
    project("run", "test", *(f"--test={pattern}" for pattern in patterns), code=code, **options)
    return names(project)


def functions(*names):
    return "".join(f"def test_{name}(): pass\n" for name in names)


@pytest.mark.parametrize(
    ("stage", "files", "count"),
    [
        ("- {recipe: pytest, with: {args: --doctest-modules --junitprefix=p}}", ODD_PYTEST, 10),
        ("- {recipe: lit, with: {paths: ops}}", ODD_LIT, 4),
        (CTEST % "", ODD_CTEST, 9),
    ],
    ids=["pytest", "lit", "ctest"],
)
def test_every_name_in_a_result_can_be_given_back(project, stage, files, count):
    project.stages(stage)
    project.commit(files | IGNORED)
    project("run", "test", code=1)
    failed = sorted(names(project, outcome="failed"))
    assert len(failed) == count == len(names(project)) - 1
    command = project.result()["reproduce"]

    assert sorted(choose(project, *failed, code=1)) == failed
    assert sorted(choose(project.clone("fresh"), *failed, code=1)) == failed
    other = project.clone("other")
    env = project.env | {"PATH": f"{project.binary.parent}:{project.env['PATH']}"}
    assert subprocess.run(["bash", "-c", command], cwd=other.root, env=env).returncode == 1
    assert sorted(names(other)) == failed


def test_pytests_own_spellings_choose_tests_and_other_files_are_not_imported(project):
    tiles = """
        import pytest
        @pytest.mark.parametrize("n", [1, 2])
        def test_tile(n): pass
        @pytest.mark.parametrize("n", [1, 2])
        def test_pad(n): pass
        def test_tiles(): pass
        class TestGemm:
            def test_in(self): pass
            @pytest.mark.slow
            def test_slow(self): pass
        class TestBroken:
            @pytest.mark.parametrize("missing", [1])
            def test_in(self): pass
    """
    imported = f"open('{project.outside}/imported', 'w')"
    project.write({f"src/py/tests/{name}.py": functions("a") for name in ["d/test_d", "test_e"]})
    project.write(
        {
            "src/py/pytest.ini": "[pytest]\nmarkers = slow",
            "src/py/tests/test_a.py": tiles,
            "src/py/tests/test_b.py": functions("a", "b", "cc"),
            "src/py/tests/test_a_other.py": imported,
            "src/py/tests/other/conftest.py": imported,
            "src/py/test_named.py": imported,
        }
    )
    args = "py/tests py/test_named.py"
    project.stages("- {recipe: pytest, dir: src, with: {marks: not slow, args: %s}}" % args)
    ran = choose(
        project,
        "tests/test_a.py::test_tile",
        "tests.test_a::test_pad",
        "./py/tests/test_a.py::TestGemm",
        "src/py/tests/d/",
        project.root / "src/py/tests/test_e.py",
        "tests/test_b.py::test_?",
    )
    assert {name[len("tests.") :] for name in ran} == {
        *(f"test_a::test_{name}[{n}]" for name in ("tile", "pad") for n in (1, 2)),
        "test_a.TestGemm::test_in",
        "d.test_d::test_a",
        "test_e::test_a",
        "test_b::test_a",
        "test_b::test_b",
    }
    assert project.result()["partial"]
    assert not project.has("../imported")


def test_only_the_whole_of_a_name_matches(project):
    skipped = "import pytest\npytest.importorskip('no_such_module')"
    project.write({"test_it.py": functions("add", "a" * 200), "test_skipped.py": skipped})
    project.stages("- recipe: pytest")
    for_nothing = ["test_add", "test_it::test_[a]dd", f"*{project.root.name}*", "*a" * 30 + "b"]
    said = project("run", *(f"--test={pattern}" for pattern in for_nothing), code=2).err
    assert "no test matches" in said
    assert names(project) == []


def test_a_failed_test_that_is_skipped_here_has_not_passed(project):
    project.write({"test_it.py": "def test_gpu(): assert False"})
    project.stages("- {recipe: pytest, each: [only]}")
    project("run", code=1)
    project.write({"test_it.py": "import pytest\ndef test_gpu(): pytest.skip('no GPU')"})
    for _ in range(2):
        said = project("run", "--failed", code=2).err
        assert "every chosen test was skipped" in said and "no GPU" in said


def test_a_module_that_cannot_be_imported_stands_for_its_tests(project):
    project.write({"tests/test_a.py": BROKEN, "tests/test_b.py": BROKEN})
    project.stages("- recipe: pytest")
    assert choose(project, "tests/test_a.py::test_x", code=1) == ["tests.test_a"]
    compiled = snapshot(next(project.root.glob(".ci-driver/work/*/bytecode")))
    project.write({"tests/test_a.py": functions("x", "y")})
    project("run", "--failed")
    assert names(project) == ["tests.test_a::test_x", "tests.test_a::test_y"]
    # The second run has not compiled the plug-ins again.
    assert len(compiled) > 1
    assert snapshot(next(project.root.glob(".ci-driver/work/*/bytecode"))) == compiled


def test_pytests_options_for_whole_runs_do_not_get_in_the_way(project):
    lastfailed = {".pytest_cache/v/cache/lastfailed": '{"test_it.py::test_b": true}'}
    project.write({"test_it.py": functions("a", "b") + "def unused():\n  pass"} | lastfailed)
    args = "-n3 --lf --sw --cov=. --cov-fail-under=100"
    project.stages("- {recipe: pytest, min-tests: 2, with: {args: %s}}" % args)
    assert choose(project, "test_it.py::test_a") == ["test_it::test_a"]


def test_what_a_pytest_test_depends_on_comes_along(project):
    def mark(name, arguments=""):
        return f"import pytest\n@pytest.mark.dependency({arguments})\n{functions(name)}"

    build = mark("fetch") + mark("other") + mark("build", "name='built', depends=['test_fetch']")
    launch = mark("launch", "depends=['built'], scope='session'")
    project.write({"a/test_a.py": build, "test_b.py": BROKEN, "test_c.py": launch})
    project.stages(
        "- {recipe: pytest, env: {PYTEST_DISABLE_PLUGIN_AUTOLOAD: 1}, with: {args: -p dependency}}"
    )
    choose(project, "test_c.py")
    expected = ["a.test_a::test_fetch", "a.test_a::test_build", "test_c::test_launch"]
    assert names(project, outcome="passed") == names(project) == expected


def test_more_failures_than_fit_in_an_argument_are_run_again(project):
    test = """
        import os, pytest
        @pytest.mark.parametrize("n", range(51), ids=lambda n: f"{n}{'x' * 4100}")  # Reports cut it.
        def test_it(n):
            if n and os.environ.get("BROKEN"): pytest.fail("", pytrace=False)
    """
    project.write({"test_it.py": test})
    project.stages("- {recipe: pytest, with: {args: -qq -rN --tb=no}}")
    project("run", code=1, env={"BROKEN": 1})
    project("run", "--failed")
    assert len(names(project)) == 50


@pytest.mark.parametrize(
    ("stage", "pattern", "last"),
    [
        ("- recipe: pytest", "test_it.py::test_?", "test_it::test_d"),
        ("- {recipe: lit, with: {paths: ops}}", "ops/?.test", "my-ops.my-ops::d.test"),
        (CTEST % "", "?", "d"),
    ],
    ids=["pytest", "lit", "ctest"],
)
def test_shards_keep_their_usual_shares_of_a_pattern(project, stage, pattern, last):
    tests = ["a", "bb", "c", "d"]
    project.write({f"ops/{name}.test": "RUN: true" for name in tests} | {"ops/lit.cfg.py": LIT})
    project.write({"test_it.py": functions(*tests)})
    project.write({"CTestTestfile.cmake": "".join(f"add_test({name} true)\n" for name in tests)})
    project.stages(stage, "platforms: cpu\nshards: 2")
    project("run", "test", "--test", pattern)
    assert len(names(project, "test@cpu/shard=1")) == 2
    assert names(project, "test@cpu/shard=2") == [last]
    project("run", "test@cpu/shard=1", "--test", last)
    assert names(project, "test@cpu/shard=1") == [last]


def test_lits_own_spellings_choose_among_what_its_filter_leaves(project):
    tests = ["a", "b", "c", "d/in", "d/filtered", "e/f/in"]
    project.write({f"ops/{name}.test": "RUN: true" for name in tests} | {"ops/lit.cfg.py": LIT})
    project.stages("- {recipe: lit, with: {paths: ops, args: --filter-out=filtered}}")
    ran = choose(project, "my.ops :: a.test", "./ops/b.test", "my.ops :: d", project.root / "ops/e")
    assert {name[len("my-ops.") :] for name in ran} == {
        "my-ops::a.test",
        "my-ops::b.test",
        "d::in.test",
        "e/f::in.test",
    }
    assert choose(project, "ops/d/filtered.test", "c.test", code=2) == []


def test_googletest_cases_under_lit_are_chosen_one_by_one(project):
    source = """
        #include <gtest/gtest.h>
        TEST(Gemm, Small) {}
        TEST(Gemm, Smaller) {}
        struct Tile : testing::TestWithParam<int> {};
        TEST_P(Tile, Fits) { EXPECT_NE(GetParam(), 1); }
        INSTANTIATE_TEST_SUITE_P(All, Tile, testing::Range(0, 3));
    """
    config = """
        import lit.formats, os
        config.name, config.test_format = "unit", lit.formats.GoogleTest(".", ".out")
        config.test_source_root = config.test_exec_root = os.path.dirname(__file__)
    """
    project.write({"unit/gemm.cpp": source, "unit/lit.cfg.py": config})
    command = ["c++", "gemm.cpp", "-lgtest_main", "-lgtest"]
    subprocess.run(command, cwd=project.root / "unit", check=True)
    project.stages("- {recipe: lit, with: {paths: unit}}")
    failing = "unit._/a_out/All/Tile::Fits/1"
    ran = choose(project, "Gemm.Small", "unit :: ./a.out/All/Tile/Fits/1", code=1)
    assert ran == [failing, "unit._/a_out/Gemm::Small"]
    project("run", "--failed", code=1)
    assert names(project) == [failing]
    # A crash leaves the name of a piece, and another machine may cut other pieces.
    assert len(choose(project, "unit._/a_out/7::64", code=1)) == 5

    project.write({"unit/a.out": "#!/bin/sh\nexit 1"})
    assert choose(project, failing, code=1) == ["unit._/a_out::failed_to_discover_tests_from_gtest"]


FIXTURES = """
    add_test(stop rm model)
    add_test(infer test -e model -a -e kernel)
    add_test(infer2 test -e model)
    add_test(load cp weights model)
    add_test(compile cp source kernel)
    add_test(generate touch source)
    add_test(fetch touch weights)
    add_test(other false)
    set_tests_properties(infer infer2 PROPERTIES FIXTURES_REQUIRED model)
    set_tests_properties(infer PROPERTIES DEPENDS compile)
    set_tests_properties(compile PROPERTIES DEPENDS generate)
    set_tests_properties(load PROPERTIES FIXTURES_SETUP model DEPENDS fetch)
    set_tests_properties(stop PROPERTIES FIXTURES_CLEANUP model)
    set_tests_properties(infer2 fetch other PROPERTIES LABELS quick)
"""


@pytest.mark.parametrize(
    ("args", "pattern", "expected"),
    [
        ("-j4", "infer", "compile fetch generate infer load stop"),
        ("-R ^[^lso] --rerun-failed", "infer2", "fetch infer2 load stop"),
        ("-E other", "stop", "fetch load stop"),
        ("-L quick", "load", "fetch infer2 load stop"),
        ("-I 5,7", "compile", "compile generate"),
    ],
)
def test_ctests_fixtures_and_depends_come_along(project, args, pattern, expected):
    project.write({"CTestTestfile.cmake": FIXTURES})
    project.stages(CTEST % args)
    assert sorted(choose(project, pattern)) == expected.split()


def test_ctest_chooses_only_among_what_its_arguments_leave(project):
    project.write({"CTestTestfile.cmake": FIXTURES})
    project.stages(CTEST % "-E other")
    assert choose(project, "other", "infe", code=2) == []


def test_without_python_ctest_runs_everything_and_says_so(project):
    tools = project.outside / "tools"
    tools.mkdir()
    for tool in ("bash", "ctest", "true"):
        (tools / tool).symlink_to(shutil.which(tool))
    project.write({"CTestTestfile.cmake": "add_test(a true)\nadd_test(b true)"})
    project.stages(CTEST % "")
    assert "all of them run" in project("run", "--test=a", env={"PATH": tools}).text
    assert names(project) == ["a", "b"]
