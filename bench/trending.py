"""Benchmarks of what the history decides: regressions, steps and shards. All are seeded."""

import json
import os
import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import DRIVER, ROOT, Job, commit, write
from recording import GIT

SERIES, RUNS, NOISE, STEP, LIMIT = 1000, 60, 0.02, 0.10, 0.05
RUNS_AFTER_THE_STEP = 10
SHARDS = 8
# Each test reports the time that its parameter gives it, and takes none.
CONFTEST = """
import json, os, pytest

TIMES = json.load(open(os.environ["TIMES"]))

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    report.duration = TIMES[item.callspec.params["n"]] if call.when == "call" else 0
    return report
"""


def make_project(scratch: Path, job: dict[str, Any], files: dict[str, str]) -> Path:
    matrix = {"version": 1, "platforms": {"cpu": {"runs-on": "r"}}, "jobs": {"test": job}}
    for name, text in (files | {".github/ci-driver.yaml": json.dumps(matrix)}).items():
        write(scratch / "project" / name, text)
    commit(scratch / "project")
    return scratch / "project"


def call(project: Path, *arguments: str) -> str:
    """Gives the output, even if a cell fails."""
    env = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": str(project.parent),
        "TIMES": str(project.parent / "times.json"),
    }
    done = subprocess.run(
        [DRIVER, *arguments], cwd=project, env=env, capture_output=True, text=True
    )
    if done.returncode > 1:
        raise RuntimeError(done.stderr)
    return done.stdout


def empty_commit(project: Path) -> str:
    commands = [[*GIT, "commit", "--quiet", "--allow-empty", "-m."], ["git", "rev-parse", "HEAD"]]
    return Job(commands, project).output().strip()


def regressions(scratch: Path) -> Iterator[str]:
    """The peer fails a run that is more than 5% above the one before."""
    metric = {"from": "benchmark", "file": "out.json", "max-regression": f"{LIMIT:.0%}"}
    stage = {"run": "cp ../out.json .", "metrics": {"time": metric}}
    project = make_project(scratch, {"stages": [stage]}, {".gitignore": "out.json"})
    chance = random.Random(1)
    levels = [chance.lognormvariate(0, 2) for _ in range(SERIES)]
    before = levels
    ours, theirs, commit_ids = [], [], []
    for run in range(RUNS + RUNS_AFTER_THE_STEP):
        values = [level * (1 + STEP * (run >= RUNS)) * chance.gauss(1, NOISE) for level in levels]
        rows = [{"name": str(n), "real_time": v, "time_unit": "ms"} for n, v in enumerate(values)]
        write(scratch / "out.json", json.dumps({"benchmarks": rows}))
        commit_ids.append(empty_commit(project))
        call(project, "run", "test")
        metrics = json.loads(call(project, "report", "--json"))["metrics"]
        ours.append(sum(metric["regressed"] for metric in metrics) / SERIES)
        theirs.append(
            sum(a > b * (1 + LIMIT) for a, b in zip(values, before, strict=True)) / SERIES
        )
        before = values

    def mean(shares: list[float]) -> float:
        return sum(shares) / len(shares)

    alarms, peer = mean(ours[5:RUNS]), mean(theirs[5:RUNS])
    yield f"false alarms: {alarms:.2%}, the peer {peer:.2%}, ratio {alarms / peer:.2g}"
    yield f"false alarms with 5 to 9 measurements: {mean(ours[5:10]):.2%}"
    caught, peer = ours[RUNS], theirs[RUNS]
    yield f"steps caught at once: {caught:.1%}, the peer {peer:.1%}, ratio {caught / peer:.3g}"
    yield f"false alarms once the step has lasted: {mean(ours[RUNS + 5 :]):.2%}"
    trends = json.loads(call(project, "history", "metrics", "--json"))["metrics"]
    found = sum(
        [step["commit"] for step in trend["steps"]] == [commit_ids[RUNS]] for trend in trends
    )
    yield f"series with that step, at its commit, and no other: {found / SERIES:.1%}"


def shards(scratch: Path) -> Iterator[str]:
    """Deals by one real run's times, and adds up those, and then those of another real run."""
    lines = (ROOT / "bench/durations.txt").read_text().splitlines()
    first, second = zip(
        *(map(float, line.split()) for line in lines if line[0] != "#"), strict=True
    )
    test = f"import pytest\n@pytest.mark.parametrize('n', range({len(first)}))\ndef test(n): pass"
    files = {"conftest.py": CONFTEST, "test_a.py": test, ".gitignore": "__pycache__\n.pytest_cache"}
    project = make_project(scratch, {"shards": SHARDS, "stages": [{"recipe": "pytest"}]}, files)
    write(scratch / "times.json", json.dumps(first))

    def deal() -> list[list[int]]:
        call(project, "run", "test")
        assert json.loads(call(project, "report", "--json"))["gate"] == "green"
        results = (project / ".ci-driver/results").glob("*/result.json")
        return [
            [int(case["name"].partition("[")[2][:-1]) for case in result["stages"][0]["cases"]]
            for result in (json.loads(file.read_text()) for file in results)
        ]

    dealt_round, by_time = deal(), deal()
    for name, times in (("the same run", first), ("another run", second)):
        bound = max(sum(times) / SHARDS, *times)  # No assignment can do better.
        ours, peer = (
            max(sum(times[n] for n in share) for share in shares)
            for shares in (by_time, dealt_round)
        )
        yield (
            f"slowest shard, by the times of {name}: {ours / bound - 1:.1%} above the best, "
            f"round-robin {peer / bound - 1:.1%}, ratio {ours / peer:.3g}"
        )
