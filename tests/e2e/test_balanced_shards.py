"""Shards are dealt by past durations, and all shards of a run go by the same ones."""

import json

import pytest

from support.past import Workflow, tell

# The tests report the seconds in their names, and fail if `../fails` names them.
CONFTEST = """
import pathlib, pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    report.duration = int(item.name.rpartition("_")[2]) if call.when == "call" else 0
    return report

@pytest.fixture(autouse=True)
def as_told(request):
    assert request.node.name not in pathlib.Path("../fails").read_text()
"""
TESTS = ["a_50", "b_1", "c_30", "d_2", "e_20", "f_3"]
LIT = """
import lit.formats
config.name, config.suffixes, config.test_format = "ops", [".test"], lit.formats.ShTest()
"""
CMAKE = "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nenable_testing()\n"
IGNORED = {".gitignore": "__pycache__\n.pytest_cache\n.lit_test_times.txt\nOutput\nout"}


def write_tests(project, names=TESTS):
    project.write({"test_a.py": "".join(f"def test_{name}(): pass\n" for name in names)})


def set_up(project):
    project.commit()
    project.stages("- recipe: pytest", "platforms: cpu\nshards: 2")
    project.write(IGNORED | {"conftest.py": CONFTEST})
    write_tests(project)
    tell(project, fails="")


def shares(project):
    """The first letters of each shard's tests."""
    stages = [project.result(f"test@cpu/shard={n}")["stages"][-1] for n in (1, 2)]
    return [
        "".join(
            sorted(
                case["name"].rpartition(":")[2].rpartition("/")[2].removeprefix("test_")[0]
                for case in stage["cases"]
            )
        )
        for stage in stages
    ]


def test_the_longest_go_first_and_new_tests_are_dealt_round(project):
    set_up(project)
    project("run", "test")
    assert shares(project) == ["ace", "bdf"]
    write_tests(project, [*TESTS, "x_9", "y_9", "z_9"])
    project("run", "test")
    assert shares(project) == ["afxz", "bcdey"]
    project("report")


def test_shards_that_run_apart_deal_alike(project):
    set_up(project)
    project("run", "test")
    write_tests(project, [*TESTS, "x_99"])
    project("run", "test@cpu/shard=1")
    project("run", "test@cpu/shard=2")
    assert shares(project) == ["acex", "bdf"]
    project("report")


def test_a_shard_that_runs_again_deals_as_the_reused_one_did(project):
    set_up(project)
    project("run")
    write_tests(project, [*TESTS, "x_99"])
    tell(project, fails="test_c_30")
    project("run", code=1)
    before = shares(project)
    tell(project, fails="")
    elsewhere = ["--results", project.outside / "results"]
    assert project.plan().running == {"test@cpu/shard=2"}
    project("run", *elsewhere)
    project("report", *elsewhere)
    (result,) = (project.outside / "results").glob("*/result.json")
    assert json.loads(result.read_text())["tests"]["passed"] == len(before[1])


@pytest.mark.threads
def test_in_a_workflow_the_plan_carries_the_durations(project, github):
    set_up(project)
    project.commit()
    workflow = Workflow(project, github)
    workflow()
    assert "the gate is green" in workflow(pull=7)
    results = (project.outside / "results-2").glob("*/result.json")
    counts = [json.loads(file.read_text())["tests"]["passed"] for file in sorted(results)]
    assert counts == [2, 4]


@pytest.mark.parametrize("tool", ["ctest", "lit", "each"])
def test_every_way_of_dealing_goes_by_time(project, tool):
    sleeps = {"a": 1, "b": 0, "c": 0, "d": 0}
    stage = {
        "ctest": '[{run: \'cmake -B "${{ scratch }}/b" -G Ninja\'}, {recipe: ctest, with: {build: "${{ scratch }}/b"}}]',
        "lit": "[{recipe: lit, with: {paths: ops}}]",
        "each": "[{each: out/*, run: 'sleep $(cat ${{ each }})', reuse-tests: {covers: out}}]",
    }[tool]
    project.matrix(f"""
        jobs:
          build: {{platforms: cpu, outputs: out, stages: [run: cp -r times out]}}
          test: {{platforms: cpu, shards: 2, needs: build, stages: {stage}}}
    """)
    commands = "".join(f"add_test(NAME {n} COMMAND sleep {s})\n" for n, s in sleeps.items())
    project.commit(
        IGNORED
        | {"CMakeLists.txt": CMAKE + commands, "ops/lit.cfg": LIT}
        | {f"ops/{name}.test": f"RUN: sleep {time}" for name, time in sleeps.items()}
        | {f"times/{name}": str(time) for name, time in sleeps.items()}
    )
    project("run", "test")
    assert shares(project) == ["ac", "bd"]
    project("run", "test")
    assert shares(project) == ["a", "bcd"]
    project("report")
