"""Makes docs/history.png: the history's page for a made-up project, as Chromium shows it.

PYTHONPATH=tests build/venv/bin/python -m manual.history_picture [PICTURE [light|dark [HEIGHT]]]
"""

import hashlib
import json
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from support.gpus import Gpus
from support.project import ROOT, Project
from support.rigs import chromium

MATRIX = """
name: Kernels
platforms: {mi325: {runs-on: a, gpu: gfx942}, mi35x: {runs-on: b, gpu: gfx950}}
quarantine: [{tests: ["*test_paged_decode*"], reason: a race, until: 2026-01-31}]
jobs:
  e2e:
    stages:
      - {name: bench, run: cp ../$CI_DRIVER_CELL.json out.json, metrics: {time: {from: benchmark, file: out.json}}}
      - {name: tests, run: cp ../$CI_DRIVER_CELL.xml out.xml, junit: out.xml}
"""
DAYS = 70
TESTS = [
    f"test_{op}[{size}]"
    for op in ("gemm", "attention", "conv", "moe")
    for size in (128, 1024, 8192)
]
# Each with the share of runs in which it flakes, or the day from which it fails.
FLAKY = {("mi35x", "test_attention[8192]"): 0.15, ("mi325", "test_moe[1024]"): 0.05}
BROKEN = {("mi35x", "test_conv[128]"): DAYS - 4}
STEPS = {
    ("mi325", "gemm"): (DAYS - 6, 1.12),
    ("mi35x", "attention"): (30, 0.8),
    ("mi325", "softmax"): (45, 0.93),
}


def write_outcomes(project, platform, day, chance):
    cases = ""
    for number, name in enumerate(TESTS):
        ending = "<flakyFailure message='3 of 4096 elements differ'/>" * (
            chance.random() < FLAKY.get((platform, name), 0)
        )
        ending += "<failure message='the result has NaNs'/>" * (
            day >= BROKEN.get((platform, name), DAYS)
        )
        cases += f"<testcase classname='kernels' name='{name}' time='{(number % 3 + 1) ** 4 * (number + 3) / 5}'>{ending}</testcase>"
    rows = []
    for name, level in {"gemm": 1.8, "attention": 12.5, "softmax": 0.21}.items():
        start, factor = STEPS.get((platform, name), (0, 1))
        value = level * (factor if day >= start else 1) * chance.gauss(1, 0.012)
        rows.append({"name": name, "real_time": value, "time_unit": "ms"})
    project.write(
        {
            f"../e2e@{platform}.xml": f"<testsuite>{cases}</testsuite>",
            f"../e2e@{platform}.json": json.dumps({"benchmarks": rows}),
        }
    )


def spread_over_days(scope, chance):
    """Moves each run's records to its day, and gives them times and runners."""
    (blobs,) = scope.glob("blobs/*")
    for record in list(scope.glob("attempts/*/*")):
        line, body = record.read_bytes().split(b"\n", 1)
        record.unlink()
        header = json.loads(line)
        seconds = chance.gauss(1500, 200)
        header |= {
            "started": time.time() - (DAYS - header["run"]) * 86400 - 3600,
            "seconds": seconds,
            "spareable": seconds * 0.6,
            "saved": chance.random() * 900,
        }
        header |= {
            "runner": f"{header['cell'][4:]}-{chance.randrange(1, 4)}",
            "misses": [9, int(header["run"] == 40), 0, 0],
        }
        if header["runner"] == "mi325-2" and chance.random() < 0.4:
            header["status"] = "fault"
        content = json.dumps(header).encode() + b"\n" + body
        day = time.strftime("%F", time.gmtime(header["started"] + seconds))
        if day != blobs.name:
            shutil.copytree(blobs, blobs.with_name(day), dirs_exist_ok=True)
        (scope / "attempts" / day).mkdir(exist_ok=True)
        (
            scope
            / "attempts"
            / day
            / (record.name[:-24] + hashlib.sha256(content).hexdigest()[:24])
        ).write_bytes(content)


def main(picture=ROOT / "docs/history.png", scheme="light", height=1330):
    with tempfile.TemporaryDirectory() as folder:
        project, chance = Project(ROOT / "build/dev/ci-driver", Path(folder)), random.Random(3)
        gpus = Gpus(project.outside / "sysroot")
        gpus.add("gfx942")
        gpus.add("gfx950")
        gpus.write("sys/module/amdgpu/version", "6.10.5")
        project.matrix(MATRIX)
        for day in range(DAYS):
            project.commit({".gitignore": "out.*", "kernel": str(day)})
            for platform in ("mi325", "mi35x"):
                write_outcomes(project, platform, day, chance)
            project.start("run", "all", env=project.push(run=day + 1)).communicate()
        (scope,) = project.store.parents[1].glob("history/v1/*/branch.main")
        spread_over_days(scope, chance)
        project("history", "--html", "../page", env=project.push())
        chromium(
            (project.outside / "page/index.html").as_uri(),
            f"--blink-settings=preferredColorScheme={int(scheme == 'light')}",
            f"--window-size=1180,{height}",
            f"--screenshot={picture}",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
