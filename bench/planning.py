"""Benchmarks of `plan` and `replay`."""

import json
import os
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import DRIVER, ROOT, Job, compare, medians, write

AREAS = 32


def matrix(shards: int) -> str:
    """A job for each area, on four platforms."""
    return json.dumps(
        {
            "version": 1,
            "platforms": {f"p{n}": {"runs-on": "runner"} for n in range(4)},
            "ignore": ["docs", "**/*.md", "**/*.rst"],
            "areas": {f"a{n}": [f"part{n}/**", f"!part{n}/**/*.txt"] for n in range(AREAS)},
            "jobs": {
                f"j{n}": {"areas": f"a{n}", "shards": shards, "stages": {"recipe": "pytest"}}
                for n in range(AREAS)
            },
        }
    )


def paths(count: int) -> list[str]:
    """Twenty files to a folder, four folders deep."""
    endings = ["cpp", "h", "py", "mlir", "md", "txt"]
    return [
        f"part{n // 20 % 40}/library{n // 800 % 16}/component{n // 12800}/src/"
        f"source_file_{n}.{endings[n % 6]}"
        for n in range(count)
    ]


def import_history(folder: Path, commits: list[dict[str, str]]) -> list[str]:
    """A packed repository with one commit for each map of paths to contents. Returns their ids."""
    stream = []
    for files in commits:
        stream.append("commit refs/heads/main\ncommitter b <b@example.invalid> 1 +0000\ndata 0\n")
        stream += [f"M 644 inline {p}\ndata {len(text)}\n{text}\n" for p, text in files.items()]
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=folder, input="".join(stream).encode(), check=True
    )
    tidy = [["git", "repack", "-adfq"], ["git", "reset", "--hard", "--quiet"]]
    return Job([*tidy, ["git", "rev-list", "--reverse", "main"]], folder).output().split()


def against_git(scratch: Path) -> Iterator[str]:
    for count in (20_000, 200_000):
        folder = scratch / str(count)
        files = {path: path for path in paths(count)} | {".github/ci-driver.yaml": matrix(1)}
        edits = dict.fromkeys(random.Random(1).sample(paths(count), 50), "edited")
        base, head = import_history(folder, [files, edits])
        payload = {"pull_request": {"base": {"sha": base}, "head": {"sha": head}}}
        event = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(write(scratch / "event.json", json.dumps(payload))),
        }
        tree = ["git", "ls-tree", "-r", "HEAD"]
        untracked = ["git", "ls-files", "--others", "--exclude-standard"]
        diff = ["git", "diff", "--name-only", base]
        Job([["sleep", "1"], ["git", "status", "--short"]], folder).seconds()  # Settles the index.
        for place, ours, peer in [
            (
                "pull request",
                Job([[DRIVER, "plan", "--json"]], folder, event),
                [[*diff, head], tree],
            ),
            (
                "local",
                Job([[DRIVER, "plan", "--json", "--base", base]], folder),
                [diff, untracked, tree],
            ),
        ]:
            plan = json.loads(ours.output())
            assert len(plan["changed"]) == 50 and plan["cells"][0]["fingerprint"]
            yield f"{count} files, {place}: {compare(ours, Job(peer, folder), 'git', 11)}"


def many_paths(scratch: Path) -> Iterator[str]:
    write(scratch / ".github/ci-driver.yaml", matrix(2))
    jobs = []
    for count in (100_000, 1_000_000):
        listed = write(scratch / f"{count}.txt", "\n".join(paths(count)))
        jobs.append(Job([[DRIVER, "plan", "--json", "--changed-files", str(listed)]], scratch))
    assert len(json.loads(jobs[0].output())["cells"]) == 256
    few, many = medians(jobs, 5)
    yield f"256 cells, 100,000 paths {few:.2f} s, a million {many:.2f} s, ratio {many / few:.1f}"


def wave_history(scratch: Path) -> Iterator[str]:
    if not (shared := os.environ.get("CI_DRIVER_SHARED")):
        yield "left out, as CI_DRIVER_SHARED is not set"
        return
    lines = Path(shared, "data/wave-history/changes.jsonl").read_text().splitlines()
    changes = [json.loads(line)["paths"] for line in lines]
    first = {".github/ci-driver.yaml": (ROOT / "matrices/wave.yaml").read_text()}
    ids = import_history(
        scratch, [first, *(dict.fromkeys(c, str(n)) for n, c in enumerate(changes))]
    )
    replay = json.loads(Job([[DRIVER, "replay", "--json", f"{ids[0]}..main"]], scratch).output())
    ours = replay["total"]["gpu_cells"]
    # Eight for every commit, and a ninth for coverage when water/ changed.
    theirs = sum(8 + any(path.startswith("water/") for path in change) for change in changes)
    yield f"{ours} GPU runners, hand-written {theirs}, ratio {ours / theirs:.2f}"
