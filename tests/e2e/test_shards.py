"""Shards together run every test once, or the gate is red."""

import json

import pytest

LIT = """
import lit.formats
config.name, config.suffixes, config.test_format = "ops", [".test"], lit.formats.ShTest()
"""
CMAKE = "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nenable_testing()\n"
TWO_TESTS = "def test_a(): pass\ndef test_b(): pass"
CONFIGURE = '- run: cmake -B "${{ scratch }}/b" -G Ninja\n'


def ctest(args=""):
    return CONFIGURE + '- {recipe: ctest, with: {build: "${{ scratch }}/b", args: "%s"}}' % args


def shards(project, stages, count=2, files=None):
    project.commit()
    project.stages(stages, f"platforms: cpu\nshards: {count}")
    project.write(
        {".gitignore": "__pycache__\n.pytest_cache\n.lit_test_times.txt\nOutput", **(files or {})}
    )


def names(project, shard):
    return [c["name"] for c in project.result(f"test@cpu/shard={shard}")["stages"][-1]["cases"]]


def reports(*tests):
    cases = "".join(f"<testcase name='{test}'/>" for test in tests)
    return f'echo "<testsuite>{cases}</testsuite>" > "${{{{ temp }}}}/r.xml"'


def by_hand(first, second, keys=""):
    return f"""
        - junit: ${{{{ temp }}}}/r.xml
          {keys}
          run: |
            if ((${{{{ shard.index }}}} == 1)); then {first}; else {second}; fi
    """


@pytest.mark.parametrize(
    ("values", "args"),
    [
        ("{(kind, n) for kind in ('f8', 'f16', 'f32') for n in range(4)}", "-n 2"),
        ("random.sample([(kind, n) for kind in 'abc' for n in range(4)], 12)", ""),
    ],
)
def test_parameters_that_come_in_any_order_each_run_once(project, values, args):
    test = f"""
        import random, pytest
        @pytest.mark.parametrize("case", {values})
        def test_gemm(case):
            with open("{project.outside}/ran", "a") as file: file.write(f"{{case}}\\n")
    """
    stage = "- {recipe: pytest, min-tests: 12, with: {args: '%s'}}" % args
    shards(project, stage, files={"test_gemm.py": test})
    project("run")
    ran = (project.outside / "ran").read_text().splitlines()
    assert len(ran) == len(set(ran)) == 12


def test_random_data_and_a_shards_own_paths_do_not_make_tests_differ(project):
    test = """
        import os, pytest
        class Tensor:
            def __repr__(self): return f"tensor({os.urandom(4).hex()})"
        @pytest.mark.parametrize("data", [Tensor(), Tensor(), (os.environ["OWN"], 1)])
        def test_data(data): pass
        @pytest.mark.parametrize("path", [os.environ["OWN"]])
        def test_path(path): pass
    """
    shards(project, "- {recipe: pytest, env: {OWN: '${{ scratch }}'}}", files={"test_it.py": test})
    project("run")
    assert len(names(project, 1)) == len(names(project, 2)) == 2


def test_a_module_whose_tests_depend_on_each_other_stays_whole(project):
    chain = "import pytest\npytestmark = pytest.mark.dependency()\n" + TWO_TESTS
    shards(project, "- recipe: pytest", files={"test_chain.py": chain, "test_free.py": TWO_TESTS})
    project("run", "test@cpu/shard=1")
    assert names(project, 1) == ["test_chain::test_a", "test_chain::test_b", "test_free::test_b"]


def test_shards_that_collect_different_tests_are_red_and_run_again(project):
    test = TWO_TESTS + "\nimport os\nif os.environ['N'] == '1':\n    def test_0(): pass"
    shards(
        project, "- {recipe: pytest, env: {N: '${{ shard.index }}'}}", files={"test_it.py": test}
    )
    assert "did not collect the same tests" in project("run", code=1).out
    report = json.loads(project("report", "--json", code=1).out)
    assert [len(failure["cells"]) for failure in report["failures"]] == [2]
    assert "shard=1 found 3, and test@cpu/shard=2 found 2" in report["failures"][0]["message"]
    assert len(project.plan().running) == 2


def test_a_recipe_that_only_one_shard_runs_leaves_tests_out(project):
    stages = "- run: 'true'\n- {recipe: pytest, if: shard.index == 1}"
    shards(project, stages, files={"test_it.py": TWO_TESTS})
    assert "1 of its 2 tests ran in no shard" in project("run", code=1).out


@pytest.mark.parametrize(
    "stages", ["- recipe: pytest", "- {recipe: lit, with: {paths: ops}}", ctest()]
)
def test_a_shard_may_be_dealt_nothing(project, stages):
    files = {
        "test_it.py": "def test_a(): pass",
        "ops/lit.cfg.py": LIT,
        "ops/a.test": "RUN: true",
        "CMakeLists.txt": CMAKE + "add_test(NAME a COMMAND true)",
    }
    shards(project, stages, files=files)
    project("run")
    assert (len(names(project, 1)), len(names(project, 2))) == (1, 0)


def test_a_ctest_shard_may_be_dealt_only_what_is_disabled(project):
    tests = "add_test(a true)\nadd_test(b false)\nset_tests_properties(b PROPERTIES DISABLED 1)"
    shards(project, "- {recipe: ctest, with: {build: .}}", files={"CTestTestfile.cmake": tests})
    project("run")
    assert names(project, 2) == ["b"]


def test_a_job_with_no_test_fails_in_any_one_shard(project):
    shards(project, "- recipe: pytest", files={"test_it.py": ""})
    assert "0 tests ran" in project("run", "test@cpu/shard=2", code=1).out


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ("ab", "c", None),
        ("abc", "", None),
        ("a", "b", "2 tests ran"),
        ("ab", "ab", "2 tests ran"),
        ("", "", "0 tests ran"),
    ],
)
def test_min_tests_counts_the_different_tests_of_all_shards(project, first, second, reason):
    shards(project, by_hand(reports(*first), reports(*second), "min-tests: 3"))
    out = project("run", code=1 if reason else 0).out
    project("report", code=1 if reason else 0)
    assert not reason or f"in all its shards, {reason}" in out
    assert len(project.plan().running) == (2 if reason else 0)


def test_one_shard_alone_passes_and_the_job_is_judged_once_all_have_run(project):
    shards(project, by_hand(reports("a"), reports("b"), "min-tests: 3"))
    project("run", "test@cpu/shard=1")
    assert project.plan().running == {"test@cpu/shard=2"}
    project("run")
    assert "in all its shards, 2 tests ran" in project("report", code=1).out
    assert len(project.plan().running) == 2


def test_a_reused_shards_tests_count(project):
    shards(project, by_hand(reports("a"), reports("b"), "min-tests: 2"))
    project("run", "test@cpu/shard=1")
    plan = project.save_plan()
    project("run", "--plan", plan)
    assert "1 reused" in project("report", "--plan", plan).out
    elsewhere = {"CI_DRIVER_HOME": project.outside / "empty"}
    assert "cannot be fetched" in project("report", "--plan", plan, env=elsewhere, code=1).out


def test_ctest_keeps_what_depends_together_and_repeats_a_plain_fixture(project):
    tests = """
        add_test(NAME compile COMMAND touch kernel)
        add_test(NAME "left out" COMMAND false)
        add_test(NAME launch COMMAND test -e kernel)
        set_tests_properties(launch PROPERTIES DEPENDS compile)

        add_test(NAME fetch COMMAND touch weights)
        add_test(NAME load COMMAND cp weights model)
        set_tests_properties(load PROPERTIES DEPENDS fetch FIXTURES_SETUP model)
        add_test(NAME start COMMAND touch server)
        add_test(NAME stop COMMAND rm server)
        set_tests_properties(start PROPERTIES FIXTURES_SETUP server)
        set_tests_properties(stop PROPERTIES FIXTURES_CLEANUP server)
        foreach(n RANGE 1 3)
          add_test(NAME infer${n} COMMAND test -e model)
          set_tests_properties(infer${n} PROPERTIES FIXTURES_REQUIRED model)
          add_test(NAME query${n} COMMAND test -e server)
          set_tests_properties(query${n} PROPERTIES FIXTURES_REQUIRED server)
        endforeach()
    """
    shards(project, ctest("-E left"), 3, {"CMakeLists.txt": CMAKE + tests})
    project("run")
    ran = [name for shard in (1, 2, 3) for name in names(project, shard)]
    assert len(set(ran)) == 12
    assert {name for name in ran if ran.count(name) > 1} == {"start", "stop"}


def test_ctest_deals_odd_names_and_keeps_to_its_own_numbers(project):
    tests = b"add_test(out false)\nadd_test([[a\nb]] true)\nadd_test([[c\x01\td\xff]] true)"
    stage = "- {recipe: ctest, with: {build: ., args: '-I 2,3'}}"
    shards(project, stage, files={"CTestTestfile.cmake": tests})
    project("run")
    assert names(project, 1) == ["a b"]
    assert names(project, 2) == ["c[NON-XML-CHAR-0x1] d[NON-UTF-8-BYTE-0xFF]"]
