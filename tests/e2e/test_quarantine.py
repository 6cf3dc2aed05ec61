"""A quarantine excuses the failures of the tests that it names, and nothing else."""

import json
import random
import time

import pytest

from support.past import FILES, STAGE, Workflow

IGNORED = {".gitignore": "__pycache__\n.pytest_cache\n.coverage\n.lit_test_times.txt\nOutput"}
CMAKE = "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nenable_testing()\n"
LIT = """
import lit.formats
config.name, config.suffixes, config.test_format = "ops", [".test"], lit.formats.ShTest()
"""


def quarantine(*tests, until="2999-01-01", keys=""):
    return f"quarantine: [{{tests: {json.dumps(tests)}, reason: r, until: {until}, {keys}}}]"


def outcomes(project, cell="test@cpu"):
    return {case["name"]: case["outcome"] for case in project.result(cell)["stages"][-1]["cases"]}


def with_pytest(project, body, args="", keys=""):
    stage = f"- {{recipe: pytest, with: {{args: '{args}'}}, {keys}}}"
    project.stages(stage, top=quarantine("test_a.py::test_known*", "*bad*"))
    project.commit(
        IGNORED | {"test_a.py": f"import os, subprocess, time\n{body}\ndef test_last(): pass\n"}
    )


def test_a_quarantined_test_runs_and_is_shown_and_is_not_retried(project):
    with_pytest(project, "def test_known(): assert 1 == 2", keys="retries: 2")
    assert "test_a::test_known, on cpu: assert 1 == 2" in project("run", "test").out
    result = project.result()
    assert (result["tests"]["quarantined"], result["tests"]["failed"]) == (1, 0)
    assert result["stages"][0]["attempts"] == 1
    summary = project.outside / "summary"
    project("report", env={"GITHUB_STEP_SUMMARY": summary})
    assert "Quarantined tests that failed (1)" in summary.read_text()


def test_another_failure_still_fails_the_stage(project):
    with_pytest(project, "def test_known(): assert False\ndef test_other(): assert False")
    done = project("run", "test", code=1)
    assert "1 test failed" in done.out and "--test test_a::test_other\n" in done.out
    assert outcomes(project)["test_a::test_known"] == "quarantined"


@pytest.mark.parametrize(
    ("body", "args", "keys"),
    [
        ("def test_known(): os._exit(1)", "", ""),
        ("def test_known(): os.abort()", "-n 1", ""),
        ("def test_known(): subprocess.run(['sh', '-c', 'kill -SEGV $$'], check=True)", "", ""),
        ("def test_known(): time.sleep(60)", "", "timeout: 2s"),
        ("def test_known(): assert False", "-x", ""),
        ("def test_known(): assert False", "--cov=. --cov-fail-under=100", ""),
        (
            "def test_known(): assert False",
            "--continue-on-collection-errors -o python_files=*.py",
            "",
        ),
        ("def test_known(): assert False", "", "min-tests: 3"),
    ],
    ids=["exit", "worker", "child", "timeout", "stop", "coverage", "collection", "too-few"],
)
def test_pytest_is_excused_nothing_else(project, body, args, keys):
    with_pytest(project, body + "\ndef unused():\n    return 1", args, keys)
    project.write({"bad.py": "import nowhere"})
    project("run", "test", code=1)


@pytest.mark.parametrize(
    "conftest",
    [
        "def pytest_sessionfinish(session): session.exitstatus = 1",
        "def pytest_unconfigure(): raise OSError",
        "@pytest.fixture(scope='session', autouse=True)\ndef device():\n    yield\n    raise OSError",
    ],
    ids=["status", "unconfigure", "teardown"],
)
def test_nor_is_a_failure_of_pytests_session(project, conftest):
    with_pytest(project, "def test_known(): assert False", "-k known -n 0")
    project("run", "test")
    project.write({"conftest.py": "import pytest\n" + conftest})
    project("run", "test", code=1)


def test_pytests_workers_change_nothing(project):
    with_pytest(project, "def test_known(): assert False", "-n 2")
    assert "1 passed, 1 quarantined" in project("run", "test").out


@pytest.mark.parametrize(
    ("ending", "report", "code"),
    [
        ("", "r.xml", 0),
        ("-x", "r.xml", 1),
        ("|| exit 23", "r.xml", 1),
        ("--cov=. --cov-fail-under=100", "r.xml", 1),
        ("-o usefixtures=device", "r.xml", 1),
        ("; false", "r.xml", 1),
        ("|| true", "*.xml", 0),
        ("-x || true", "*.xml", 1),
        ("|| echo Segmentation fault", "*.xml", 1),
    ],
)
def test_an_item_with_a_test_runner_of_its_own(project, ending, report, code):
    run = "cd . && pytest ${{ each }} --junitxml=r.xml " + ending
    stage = {"each": ["test_a.py"], "run": run, "junit": report}
    project.stages(f"- {json.dumps(stage)}", top=quarantine("*known"))
    device = "@pytest.fixture(scope='session')\ndef device():\n    yield\n    raise OSError"
    tests = "def test_known(): assert False\ndef test_also_known(): pass"
    project.write({"test_a.py": f"import pytest\n{device}\n{tests}"})
    project("run", "test", code=code)


def test_a_crash_that_a_sanitizer_turns_into_exit_code_1_is_not_excused(project):
    build = "gcc -fsanitize=address crash.c -o crash"
    project.stages(f"- run: {build}\n- {{each: [crash], run: ./crash}}", top=quarantine("crash"))
    project.write({"crash.c": "int main(void) { return *(volatile int*)0; }"})
    assert "quarantine does not apply, as something crashed" in project("run", "test", code=1).out


def test_the_build_of_a_cache_is_never_excused(project):
    project.matrix(f"""
        {quarantine("*")}
        caches: {{lib: {{path: lib, key: pin, stages: [{{each: [gemm], run: mkdir lib; false}}]}}}}
        jobs: {{test: {{platforms: cpu, needs: lib, stages: [run: "true"]}}}}
    """)
    project.commit({"pin": "", ".gitignore": "lib"})
    project("run", "test", code=1)


def test_items_that_share_a_report_are_not_reused_on_an_excuse(project):
    jobs = """
        jobs:
          build: {platforms: cpu, outputs: items, stages: [run: mkdir items; touch items/a items/b]}
          test:
            platforms: cpu
            needs: build
            stages:
              - each: items/*
                run: echo '<testsuite><testcase name="known"><failure/></testcase></testsuite>' > r.xml
                junit: "*.xml"
                reuse-tests: {covers: items}
    """
    project.commit({".gitignore": "items\nr.xml"})
    project.matrix(f"\n        {quarantine('known')}{jobs}")
    project("run")
    project.matrix(jobs)
    project("run", code=1)


@pytest.mark.parametrize(
    ("command", "more", "args", "code"),
    [
        ("false", "", "", 0),
        ("false", "", "--repeat until-pass:2", 0),
        ("false", "", "--stop-on-failure", 1),
        ('sh -c "kill -SEGV $$"', "", "", 1),
        ("bash -c \"sh -c 'kill -SEGV $$'; exit 1\"", "", "", 1),
        ("sleep 60", "set_tests_properties(known PROPERTIES TIMEOUT 0.2)", "", 1),
        ("no-such-program", "", "", 1),
        (
            "false",
            "set_tests_properties(known PROPERTIES FIXTURES_SETUP f)\nset_tests_properties(last PROPERTIES FIXTURES_REQUIRED f)",
            "",
            1,
        ),
    ],
    ids=["fails", "repeated", "stop", "crash", "wrapped", "timeout", "missing", "fixture"],
)
def test_ctest(project, command, more, args, code):
    project.stages(
        '- run: cmake -B "${{ scratch }}/b" -G Ninja\n'
        '- {recipe: ctest, with: {build: "${{ scratch }}/b", args: "%s"}}' % args,
        top=quarantine("known"),
    )
    tests = f"add_test(NAME known COMMAND {command})\nadd_test(NAME last COMMAND true)\n{more}\n"
    project.commit({"CMakeLists.txt": CMAKE + tests})
    project("run", "test", code=code)
    assert (outcomes(project)["known"] == "quarantined") == (code == 0)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("RUN: false", 0),
        ("RUN: sh -c 'kill -SEGV $$'", 1),
        ("RUN: sh -c 'kill -SEGV $$' | grep x", 1),
        ("nothing", 1),
    ],
)
def test_lit(project, line, code):
    project.stages("- {recipe: lit, with: {paths: ops}}", top=quarantine("ops :: a.test"))
    project.commit(IGNORED | {"ops/lit.cfg": LIT, "ops/a.test": line, "ops/b.test": "RUN: true"})
    project("run", "test", code=code)


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("exit 3", 0),
        ("kill -SEGV $$", 1),
        ("exit 139", 1),
        ("no-such-program", 1),
        ("echo Memory access fault by GPU node-1; exit 1", 1),
    ],
)
def test_an_item(project, gpus, ending, code):
    gpus.add("gfx942")
    stage = "- {each: [a, b], run: 'test ${{ each }} = b || { %s; }'}" % ending
    project.stages(stage, "platforms: mi325", quarantine("a"))
    project("run", "test", code=code)
    assert outcomes(project, "test@mi325") == {
        "a": "failed" if code else "quarantined",
        "b": "passed",
    }


def test_the_exit_code_of_a_command_of_ones_own_stands(project):
    project.stages("- {run: bash suite.sh; false, junit: report.xml}", top=quarantine("shaky"))
    project.commit(FILES | {"broken": "shaky"})
    assert "only in a built-in recipe or an 'each'" in project("run", "test", code=1).out


def test_it_holds_only_on_its_platforms_and_until_its_last_day(project, gpus):
    gpus.add("gfx942")
    project.commit(FILES | {"broken": "shaky"})

    def run(cell, code, days=1):
        until = time.strftime("%F", time.gmtime(time.time() + days * 86400))
        top = quarantine("sh?k*", until=until, keys="platforms: cdna")
        project.stages(STAGE, "platforms: [cpu, mi325]", top)
        project("run", cell, code=code)

    run("cpu", 1)
    run("mi325", 0)
    run("mi325", 0, days=0.01)  # Today, but for a day's last minutes.
    run("mi325", 1, days=-1)


def test_a_pass_stands_only_while_what_it_excused_is_quarantined(project):
    project.commit()
    project.write(FILES | {"broken": "shaky"})
    project.stages(STAGE, top=quarantine("shaky"))
    project("run")
    project.stages(STAGE, top=quarantine("sha*", "more"))
    assert project.plan()["test@cpu"]["action"] == "reuse"

    for top in ("", quarantine("shaky", until="2020-01-01"), quarantine("steady")):
        project.stages(STAGE, top=top)
        assert project.plan()["test@cpu"]["action"] == "run"
        assert "excused shaky, whose quarantine has ended" in project("why", "test").out
        assert "whose quarantine has ended" in project("report", code=1).out


def test_so_does_a_pass_that_is_an_artifact(project, github):
    project.stages(STAGE, top=quarantine("shaky"))
    project.commit(FILES | {"broken": "shaky"})
    assert "the gate is green" in Workflow(project, github)(pull=7)
    assert project.plan(env=project.pull(7, 2))["test@cpu"]["action"] == "reuse"
    project.stages(STAGE)
    project.commit()
    assert project.plan(env=project.pull(7, 2))["test@cpu"]["action"] == "run"


MODEL = """
%s
areas: {sources: sources, docs: docs}
jobs:
  build: {platforms: cpu, areas: [sources, docs], outputs: out, stages: [run: rm -rf out; cp -r sources out]}
  whole: {platforms: cpu, areas: [], needs: build, stages: [{each: out/w*, run: "grep -q good ${{ each }}"}]}
  keyed:
    platforms: cpu
    areas: []
    needs: build
    stages:
      - {each: out/k*, run: "grep -q good ${{ each }}", reuse-tests: {covers: out}}
      - {each: [fixed], run: "grep -q good out/fixed"}
"""


@pytest.mark.parametrize("seed", range(2))
def test_model_no_kind_of_reuse_outlives_a_quarantine(project, seed):
    """The gate is green exactly if every test that fails is quarantined now."""
    chance = random.Random(seed)
    files = dict.fromkeys(["w1", "k1", "k2", "fixed"], "good")
    excused = set()
    project.commit({".gitignore": "/out"})
    for step in range(24):
        name = chance.choice(list(files))
        action = chance.choice(["break", "lift", "lift", "docs"])
        if action == "break":
            files[name] = "bad"
            excused.add(name)
        elif action == "lift":
            excused.discard(chance.choice(sorted(excused) or [""]))
        else:
            project.write({"docs/page": str(step)})
        project.write({f"sources/{name}": text for name, text in files.items()})
        project.matrix(MODEL % quarantine("none", *(f"*{name}" for name in excused)))
        failing = {name for name, text in files.items() if text == "bad"} - excused
        for command in ("run", "report"):
            project(command, code=int(bool(failing)))
        if chance.random() < 0.5:
            excused |= failing
        else:
            files |= dict.fromkeys(failing, "good")


def test_a_quarantined_failure_does_not_cost_the_pass_of_a_job_that_reuses_tests(project):
    project.commit({".gitignore": "/out"})
    files = {"w1": "good", "k1": "bad", "k2": "good", "fixed": "good"}
    project.write({f"sources/{name}": text for name, text in files.items()} | {"docs/page": ""})
    project.matrix(MODEL % quarantine("out/k1"))
    project("run")
    assert project.plan()["keyed@cpu"]["action"] == "reuse"
    project.write({"sources/w1": "good still"})
    project("run")
    assert project.result("keyed@cpu")["tests"]["quarantined"] == 1
