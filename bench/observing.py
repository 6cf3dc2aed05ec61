"""Benchmarks of watching what a cell opens. The peer is the same cell with nothing to watch."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from measure import DRIVER, Job, commit, medians, write
from planning import import_history, paths

SETTLE_INDEX = [["sleep", "1"], ["git", "status", "--short"]]


def matrix(own: str, others: str, scripts: Mapping[str, str]) -> str:
    """For each script, a job that is watched in the area `others`, and a peer that is not."""
    jobs: dict[str, object] = {"others": {"areas": "others", "stages": [{"run": "true"}]}}
    for name, script in scripts.items():
        job = {"areas": "own", "stages": [{"run": script}]}
        jobs |= {name: job, f"{name}-peer": job | {"not-inputs": ["**"]}}
    return json.dumps(
        {
            "version": 1,
            "platforms": {"cpu": {"runs-on": "x"}},
            "areas": {"own": own, "others": [others, f"!{own}"]},
            "jobs": jobs,
        }
    )


def with_peer(
    name: str, folder: Path, env: dict[str, str], prepare: Sequence[Sequence[str]] = ()
) -> list[Job]:
    return [
        Job([[DRIVER, "run", "--no-reuse", job]], folder, env, prepare)
        for job in (name, f"{name}-peer")
    ]


def undeclared(name: str, folder: Path) -> list[str]:
    """What the job's last run opened. A run that saw only a part would be no fair measure."""
    result = json.loads((folder / f".ci-driver/results/{name}.cpu/result.json").read_text())
    assert result["undeclared"] is not None, result.get("observation")
    return list(result["undeclared"])


def large_repository(scratch: Path) -> Iterator[str]:
    folder = scratch / "project"
    files = {path: path for path in paths(200_000)}
    hidden = paths(21)[-1]
    # The shell finds the file, so that the matrix does not name it.
    scripts = {"trivial": "true", "learning": f"cat $(echo {hidden[::-1]} | rev)"}
    import_history(folder, [files | {".github/ci-driver.yaml": matrix("part0/**", "**", scripts)}])
    shutil.copy2(folder / ".git/index", scratch / "index")
    as_checked_out = [["cp", "-p", "--remove-destination", "../index", ".git/index"]]

    push = write(scratch / "event.json", json.dumps({"repository": {"default_branch": "main"}}))
    actions = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_NAME": "push",
        "GITHUB_EVENT_PATH": str(push),
        "GITHUB_REF": "refs/heads/main",
        "CI_DRIVER_STORE": str(scratch / "store"),
    }
    Job(SETTLE_INDEX, folder).seconds()
    places: list[tuple[str, dict[str, str], list[list[str]]]] = [
        ("local", {}, []),
        ("Actions", actions, as_checked_out),
    ]
    for place, env, prepare in places:
        for name, opened in [("trivial", []), ("learning", [hidden])]:
            ours, peer = with_peer(name, folder, env, prepare)
            mine, theirs = medians([ours, peer], 11)
            assert undeclared(name, folder) == opened
            yield (
                f"200,000 files, {place}, {'one input' if opened else 'nothing'} learnt: "
                f"{mine * 1000:.0f} ms, unwatched {theirs * 1000:.0f} ms, "
                f"{(mine - theirs) * 1000:.0f} ms more; {ours.megabytes():.0f} MB"
            )


def cmake_build(scratch: Path) -> Iterator[str]:
    """Builds GoogleTest. Its files and the C++ library's headers are all in another job's area."""
    folder = scratch / "project"
    shutil.copytree("/usr/src/googletest", folder / "vendor/googletest")
    shutil.copytree(max(Path("/usr/include/c++").iterdir()), folder / "vendor/c++")
    write(
        folder / "project/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\n"
        "project(bench C CXX)\n"
        "include_directories(SYSTEM ../vendor/c++)\n"
        "add_subdirectory(../vendor/googletest googletest)\n",
    )
    script = "cmake -S project -B build -G Ninja && cmake --build build"
    write(folder / ".github/ci-driver.yaml", matrix("project/**", "vendor/**", {"build": script}))
    write(folder / ".gitignore", "/build\n")
    commit(folder)
    Job(SETTLE_INDEX, folder).seconds()

    mine, theirs = medians(with_peer("build", folder, {}, [["rm", "-rf", "build"]]), 7)
    opened = undeclared("build", folder)
    assert "vendor/c++/vector" in opened
    yield (
        f"a CMake build that opens {len(opened)} watched files: "
        f"{mine:.2f} s, unwatched {theirs:.2f} s, ratio {mine / theirs:.3f}"
    )
