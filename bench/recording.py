"""Benchmarks of the history of a busy project: 50,000 attempts with 20 million test results."""

import hashlib
import json
import os
import random
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from measure import DRIVER, Job, compare, describe, medians, write
from planning import import_history, paths

JOBS, PLATFORMS, TESTS_IN_A_JOB = 5, 5, 400
ATTEMPTS = 50_000
COMMITS_IN_A_DAY = 23
RUNNERS, METRICS_IN_A_JOB, FLAKE_RATE = 31, 4, 0.0005
DAY = 86400
GIT = ["git", "-c", "user.name=b", "-c", "user.email=b@example.invalid"]


def matrix(metrics: int = 0) -> str:
    """Each job reads an area of its own, and one that they all share."""
    measured = {f"m{n}": {"from": "time"} for n in range(metrics)}
    areas = {f"a{n}": [f"part{n}/**"] for n in range(JOBS)}
    return json.dumps(
        {
            "version": 1,
            "platforms": {f"p{n}": {"runs-on": "runner"} for n in range(PLATFORMS)},
            "areas": areas | {"compiler": ["part[5-9]/**", "part??/**"]},
            "jobs": {
                f"j{n}": {
                    "areas": [f"a{n}", "compiler"],
                    "stages": [
                        {
                            "run": f'cp "$REPORTS/{n}.xml" out.xml',
                            "junit": "out.xml",
                            "metrics": measured,
                        }
                    ],
                }
                for n in range(JOBS)
            },
        }
    )


def write_reports(folder: Path, chance: random.Random, flake_rate: float) -> None:
    """Tests with long parameters, as kernel tests have, and times from a millisecond to minutes."""
    for job in range(JOBS):
        names = random.Random(job)
        cases = [
            f'<testcase classname="tests.kernel.suite_{job}_{n // 40}" '
            f'name="test_gemm_{n % 40}[shape{names.randrange(10**6)}-'
            f'F32_16x16x{names.randrange(99)}_F16]" '
            f'time="{chance.lognormvariate(0, 2):.3f}">'
            f"{'<flakyFailure/>' * (flake_rate > 0 and chance.random() < flake_rate)}</testcase>"
            for n in range(TESTS_IN_A_JOB)
        ]
        write(folder / f"{job}.xml", f"<testsuite>{''.join(cases)}</testsuite>")


def edit(project: Job, files: list[str], chance: random.Random) -> None:
    for path in chance.sample(files, 5):
        write(project.folder / path, str(chance.random()))


def run_one_day(project: Job, files: list[str], flake_rate: float = 0) -> None:
    chance = random.Random(1)
    for _ in range(COMMITS_IN_A_DAY):
        edit(project, files, chance)
        write_reports(Path(project.env["REPORTS"]), chance, flake_rate)
        project.start([*GIT, "commit", "--all", "--message=."])
        project.start([DRIVER, "run", "all"])


def copy_day(source: Path, scope: Path, attempts: int) -> None:
    """Fills the days before with copies of the real day, with other commits and fingerprints."""
    records = sorted(source.glob("attempts/*/*"))
    for number in range(attempts - len(records)):
        days_ago, record = 1 + number // len(records), records[number % len(records)]
        line, body = record.read_bytes().split(b"\n", 1)
        header = json.loads(line)
        header["started"] -= days_ago * DAY
        header["runner"] = f"runner-{number % RUNNERS}"
        for key in ("commit", "fingerprint"):
            renamed = hashlib.sha256(f"{days_ago}{header[key]}".encode()).hexdigest()
            header[key] = renamed[: len(header[key])]
        content = json.dumps(header, separators=(",", ":")).encode() + b"\n" + body
        day = time.strftime("%Y-%m-%d", time.gmtime(header["started"] + header["seconds"]))
        if not (scope / "attempts" / day).exists():
            (scope / "attempts" / day).mkdir(parents=True)
            shutil.copytree(source / "blobs" / record.parent.name, scope / "blobs" / day)
        name = record.name[:-24] + hashlib.sha256(content).hexdigest()[:24]
        (scope / "attempts" / day / name).write_bytes(content)
    os.sync()


def home_with_history(real: Path, name: str, attempts: int) -> Path:
    home = Path(shutil.copytree(real, real.with_name(name)))
    (scope,) = home.glob("history/v1/*/local")
    copy_day(real / scope.relative_to(home), scope, attempts)
    return home


def indexing(call: Job) -> Job:
    home = call.env["CI_DRIVER_HOME"]
    remove = ["sh", "-c", 'rm -f "$0"/history/v1/*/local/*.sqlite', home]
    return Job(call.commands, call.folder, call.env, prepare=[remove])


def bytes_for_a_test(home: Path) -> str:
    files = [path.stat() for path in (home / "history").rglob("*")]
    results = ATTEMPTS * TESTS_IN_A_JOB
    return (
        f"{sum(file.st_size for file in files) / results:.1f} bytes for each passing test, "
        f"{sum(file.st_blocks * 512 for file in files) / results:.1f} in whole disk blocks"
    )


def busy_project(scratch: Path, count: int) -> Iterator[str]:
    files, folder = paths(count), scratch / "project"
    own = {".github/ci-driver.yaml": matrix(), ".gitignore": "out.xml"}
    import_history(folder, [{path: path for path in files} | own])

    def call(home: Path, *arguments: str) -> Job:
        env = {"CI_DRIVER_HOME": str(home), "REPORTS": str(scratch / "reports")}
        return Job([[DRIVER, *arguments]], folder, env)

    real = scratch / "real"
    run_one_day(call(real), files)
    full = home_with_history(real, "full", ATTEMPTS)
    tenth = home_with_history(real, "tenth", ATTEMPTS // 10)
    empty = Path(shutil.copytree(real, scratch / "empty", ignore=shutil.ignore_patterns("history")))
    edit(call(real), files, random.Random(2))
    Job([["sleep", "3"], ["git", "status", "--short"]], folder).seconds()  # Settles both indexes.

    rebuilds = [indexing(call(home, "history", "runs")) for home in (full, tenth)]
    long, short = medians(rebuilds, 3)
    yield "indexing: " + describe(rebuilds[0], long, "a tenth of the history", short)
    everything = call(full, "history", "runs", "--json", "--limit=0")
    assert len(json.loads(everything.output())["runs"]) == ATTEMPTS
    yield f"listing it all: {everything.seconds():.2f} s; {everything.megabytes():.0f} MB"
    yield bytes_for_a_test(full)

    plan = call(full, "plan")
    assert json.loads(call(full, "why", "j0@p0", "--json").output())["differs"]
    yield "plan: " + compare(plan, call(empty, "plan"), "no history", 41)
    for question in (["why", "j0@p0"], ["history", "runs"], ["history", "runs", "--json"]):
        yield f"{' '.join(question)}: " + compare(call(full, *question), plan, "plan", 21)
    fresh = call(empty, "run", "j0@p0")
    fresh.prepare = [["rm", "-rf", str(empty / "history")]]
    yield "run: " + compare(call(full, "run", "j0@p0"), fresh, "no history", 21)


def long_history(scratch: Path) -> Iterator[str]:
    for count in (2_000, 20_000):
        for line in busy_project(scratch / str(count), count):
            yield f"{count} files, {line}"


def analyses(scratch: Path) -> Iterator[str]:
    """The peer lists every attempt, which reads only the first line of each record."""
    files, folder = paths(2_000), scratch / "project"
    own = {".github/ci-driver.yaml": matrix(METRICS_IN_A_JOB), ".gitignore": "out.xml"}
    import_history(folder, [{path: path for path in files} | own])

    def call(home: Path, *arguments: str) -> Job:
        env = {"CI_DRIVER_HOME": str(home), "REPORTS": str(scratch / "reports")}
        return Job([[DRIVER, *arguments]], folder, env)

    run_one_day(call(scratch / "real"), files, FLAKE_RATE)
    full = home_with_history(scratch / "real", "full", ATTEMPTS)
    time.sleep(3)  # The index trusts a folder's time only once it has settled.
    page = call(full, "history", "--html", str(scratch / "page"))
    yield f"the page, with no index: {indexing(page).seconds():.1f} s"
    listing = call(full, "history", "runs", "--json", "--limit=0")
    for question in ("tests", "metrics", "runners"):
        query = call(full, "history", question, "--json")
        assert json.loads(query.output())[question]
        yield f"{question}: " + compare(query, listing, "listing it all", 5)
    yield "the page: " + compare(page, listing, "listing it all", 5)
    yield f"the page has {(scratch / 'page/index.html').stat().st_size / 1e6:.2f} MB"
