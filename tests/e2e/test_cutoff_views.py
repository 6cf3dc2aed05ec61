"""What plans, reports, `why` and the history say of early cutoff."""

import html
import json
import re

import pytest

from support.rigs import chromium
from support.screen import Screen

MATRIX = """
%s
areas: {compiler: [kernels/**, compile], host: host, tools: measure*}
jobs:
  compile:
    platforms: cpu
    areas: compiler
    outputs: build
    stages: [run: sh compile]
  unit:
    platforms: cpu
    areas: [host, tools]
    stages:
      - run: sh measure host > ${{ temp }}/c
        coverage: ${{ temp }}/c
  e2e:
    platforms: mi325
    areas: tools
    not-inputs: kernels # only to make up their coverage
    needs: compile
    %s
    stages:
      - name: kernels
        each: build/*
        run: |
          sleep 0.01
          while test -e ../hold; do sleep 0.05; done
          mkdir -p ${{ temp }}/build
          name=$(basename ${{ each }})
          test ! -e ../broken-$name
          echo size $(wc -c < ${{ each }})
          sh measure-kernel $name > ${{ temp }}/${{ each }}.info
        coverage: ${{ temp }}/${{ each }}.info
        metrics: {size: {from: output, regex: 'size (\\d+)'}}
        reuse-tests: {covers: build}
"""
FILES = {
    ".gitignore": "/build\n",
    "compile": """
        mkdir -p build
        for kernel in kernels/*; do
          grep -hsv '^#' $kernel ../stamp > build/${kernel#*/} || true
        done
        """,
    # A source is a line for each count. These have 17 of their 20 lines covered.
    "measure": """echo SF:$PWD/$1; awk '{print "DA:" NR "," $1 + 0}' $1; echo end_of_record\n""",
    "measure-kernel": "sh measure kernels/$1\n",
    "host": "1\n0\n",
    "kernels/add": "0\n0\n",
    "kernels/mul": "1\n" * 8,
    "kernels/sub": "1\n" * 8,
}
NEW_ADD = {"kernels/add": "1\n0\n"}
PUSH = ["--event-name", "push"]


def pass_on_main(project, gpus, top="", job=""):
    gpus.add("gfx942")
    project.matrix(MATRIX % (top, job))
    project.commit(FILES)
    project("run", *PUSH)
    project.git("switch", "--create", "topic")


def report(project, code=0):
    """The report as text, with its JSON in `json` and its step summary in `summary`."""
    project.write({"../summary": ""})
    done = project("report", env={"GITHUB_STEP_SUMMARY": "../summary"}, code=code)
    done.summary = project.read("../summary")
    done.json = json.loads(project("report", "--json", code=code).out)
    return done


def attempts(project):
    return json.loads(project("history", "runs", "e2e", "--json").out)


def test_reused_tests_are_never_shown_as_passed(project, gpus):
    pass_on_main(project, gpus)
    project.commit(NEW_ADD)
    log = project("run").out
    assert ": 1 passed, 2 reused; not measured: coverage" in log
    assert re.search(r"Early cutoff: 1 test run, 2 reused; [\d.]+ GPU minutes saved", log)

    shown = report(project)
    assert re.search(r"e2e@mi325 +passed .* 1 passed, 2 reused", shown.out)
    assert "1 run, 2 reused, " in shown.summary and "Early cutoff: 1 test run" in shown.summary
    assert (shown.json["tests"]["passed"], shown.json["tests"]["reused"]) == (1, 2)
    assert shown.json["cutoff"]["gpu_seconds_saved"] >= 0.02
    assert {m["name"]: m["carried"] for m in shown.json["metrics"]} == {
        "kernels: size [build/add]": False,
        "kernels: size [build/mul]": True,
        "kernels: size [build/sub]": True,
    }
    assert "size [build/mul] is 16 (carried forward)\n" in shown.out
    assert shown.summary.count("(carried forward)") == 2

    latest = attempts(project)["runs"][0]
    assert (latest["tests"]["passed"], latest["tests"]["reused"]) == (1, 2)
    (stage,) = json.loads(project("history", "show", latest["id"], "--json").out)["result"][
        "stages"
    ]
    assert [case["name"] for case in stage["cases"]] == ["build/add"]
    assert [metric["name"] for metric in stage["metrics"]] == ["size [build/add]"]

    assert ": 1 passed\n" in project("run", "--test", "build/mul").out
    assert [case["name"] for case in project.result("e2e@mi325")["stages"][0]["cases"]] == [
        "build/mul"
    ]


def test_an_attempt_that_reused_tests_gives_no_usual_time(project, gpus):
    pass_on_main(project, gpus)
    project.commit(NEW_ADD)
    project("run")
    project.write({"../hold": ""})
    with Screen(project, project.binary, "run", "all") as screen:
        screen.wait_for(r"\ne2e@mi325  kernels +[1-9]\d*s\n")  # No estimate follows the time.
        (project.outside / "hold").unlink()
        screen.finish()


def test_a_cell_that_is_cut_off_is_shown_as_such_and_is_no_attempt(project, gpus):
    pass_on_main(project, gpus)
    project.commit({"kernels/add": "# A comment.\n0\n0\n"})
    project("run", "compile")
    assert "Early cutoff: " in project("plan").out
    planned = project.plan()["e2e@mi325"]
    assert planned["forecast"]["cut_off"]

    project("run")
    shown = report(project)
    assert "Early cutoff: 0 tests run, 3 reused; 1 cell cut off; " in shown.out
    assert "cut off" in shown.summary and "passed in" not in shown.summary.split("`e2e@mi325`")[1]
    assert shown.json["cutoff"]["cells"] == ["e2e@mi325"] and shown.json["tests"]["passed"] == 0
    assert shown.json["gpu"] == {"seconds": 0, "spared_cells": 0, "spared_seconds": 0}
    assert len(attempts(project)["runs"]) == 1


def test_plan_and_why_say_which_tests_will_run(project, gpus):
    pass_on_main(project, gpus)
    project.commit(NEW_ADD)
    project("run", "compile")
    assert re.search(r"e2e@mi325 .* run +1 test to run, 2 reused; ", project("plan").out)
    assert "Early cutoff" not in project("plan", "--out", "../plan.json").out

    tests = json.loads(project("why", "e2e", "--test", "build/*", "--json").out)["tests"]
    changed = {"part": "needs", "what": "build/add", "change": "changed", "differs": []}
    assert [(test["name"], test["action"], test["differs"]) for test in tests] == [
        ("build/add", "run", [changed]),
        ("build/mul", "reuse", []),
        ("build/sub", "reuse", []),
    ]
    text = project("why", "e2e", "--test", "build/add").out
    assert "build/add: run (" in text and re.search("build/add +changed", text)
    assert "did you mean 'build/add'" in project("why", "e2e", "--test", "build/ad", code=2).err


@pytest.mark.parametrize(
    ("threshold", "change", "has_baseline", "verdict"),
    [
        ("lines: 90", {}, True, "met"),
        ("lines: 95", {}, True, "not judged"),
        ("lines: 96", {}, True, "failed"),
        ("lines: 90", {}, False, "not judged"),
        ("changed-lines: 90", {"kernels/mul": "# A comment.\n" + "1\n" * 8}, True, "not judged"),
        ("changed-lines: 90", {"host": "1\n0\n0\n"}, True, "failed"),
    ],
)
def test_coverage_of_reused_tests_is_no_loss_and_no_silent_pass(
    project, gpus, threshold, change, has_baseline, verdict
):
    pass_on_main(project, gpus, f"coverage: {{{threshold}}}")
    if has_baseline:
        project.start("report").communicate()
    project.commit(NEW_ADD | change)
    project("run")
    shown = report(project, code=int(verdict == "failed"))
    coverage = shown.json["coverage"]
    assert coverage["with_reused_tests"] == ["e2e@mi325"]
    assert "`e2e@mi325` is **not measured**" in shown.summary
    assert coverage["not_judged"] == [threshold.split(":")[0]] * (verdict == "not judged")
    for text in (shown.out, shown.summary):
        assert ("not judged" in text) == (verdict == "not judged")
    if "host" not in change:
        assert coverage["lines"]["change"] in (0, None)


def test_a_shard_that_took_no_runner_owes_no_coverage(project, gpus):
    pass_on_main(project, gpus, "coverage: {lines: 90}", job="shards: 2")
    project.start("report").communicate()
    project.commit(NEW_ADD)
    project("run")
    shown = json.loads(project("report", "--json").out)
    assert shown["cutoff"]["cells"] == ["e2e@mi325/shard=2"]
    assert (len(shown["coverage"]["with_reused_tests"]), shown["coverage"]["not_judged"]) == (2, [])


def test_a_branch_that_reuses_tests_keeps_its_whole_coverage_as_the_baseline(project, gpus):
    pass_on_main(project, gpus, job="reuse: [presubmit, postsubmit]")
    project("report")
    project.git("switch", "main")
    project.commit(NEW_ADD)
    assert "2 reused" in project("run", *PUSH).out
    project("report")

    project("run", "all", *PUSH)
    shown = json.loads(project("report", "--json").out)
    assert shown["coverage"]["lines"]["change"] == pytest.approx(90 - 85)
    assert [metric["baseline"] for metric in shown["metrics"]] == [4, 16, 16]


def test_a_miss_is_reported_and_counted(project, gpus):
    pass_on_main(project, gpus)
    project.git("switch", "main")
    project.commit({"kernels/add": "# A comment.\n0\n0\n"})
    project("run", *PUSH)
    project.write({"../broken-mul": ""})
    assert "Missed by early cutoff" in project("run", *PUSH, code=1).out

    shown = report(project, code=1)
    assert "  e2e@mi325: the whole cell\n  e2e@mi325: build/mul\n" in shown.out
    assert "> - `build/mul` in `e2e@mi325`" in shown.summary
    assert {"cell": "e2e@mi325", "stage": "kernels", "test": "build/mul"} in shown.json["cutoff"][
        "misses"
    ]

    past = attempts(project)
    assert past["miss_rate"] == {
        "tests": {"would_reuse": 6, "missed": 1},
        "cells": {"would_reuse": 2, "missed": 1},
    }
    table = project("history", "runs", "e2e").out
    assert "failed (miss)" in table and "1 of 6 tests (16.7%) and 1 of 2 cells (50.0%)" in table
    latest = past["runs"][0]["id"]
    assert "a pull request would have reused it" in project("history", "show", latest).out
    (stage,) = json.loads(project("history", "show", latest, "--json").out)["result"]["stages"]
    assert (stage["would_reuse"], stage["missed"]) == (3, 1)


def test_a_build_that_gives_other_bytes_is_named(project, gpus):
    pass_on_main(project, gpus)
    project.write({"../stamp": "1\n"})
    project("run", *PUSH)
    shown = report(project)
    assert "never be cut off\n  compile@cpu: build/add and 2 more\n" in shown.out
    assert "- `compile@cpu`: `build/add` and 2 more" in shown.summary
    assert shown.json["cutoff"]["unreproducible"] == [
        {"cell": "compile@cpu", "file": "build/add", "count": 3}
    ]


def page_text(project, code):
    project("report", "--html", "../page", code=code)
    dom = chromium((project.outside / "page/index.html").as_uri(), "--dump-dom")
    text = re.sub(r"<script.*?</script>|<.*?>", " ", dom, flags=re.S)
    return " ".join(html.unescape(text).split())


@pytest.mark.rig
def test_the_page_shows_reused_tests_and_misses(project, gpus):
    pass_on_main(project, gpus)
    project.commit(NEW_ADD)
    project("run")
    page = page_text(project, code=0)
    assert "Early cutoff: 1 test run, 2 reused" in page and "reused build/mul e2e@mi325" in page
    assert "(carried forward)" in page and "as tests were reused: e2e@mi325" in page

    project.write({"../broken-mul": ""})
    project("run", *PUSH, code=1)
    assert re.search("Missed by early cutoff .* build/mul", page_text(project, code=1))
