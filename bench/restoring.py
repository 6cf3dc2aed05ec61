"""Benchmarks of the store, beside what actions/cache and pip do."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import DRIVER, Job, commit, compare, write
from serving import serve

PACK = ["tar", "--posix", "--use-compress-program=zstdmt --long=30", "-cf"]
UNPACK = ["tar", "--use-compress-program=unzstd --long=30", "-xf"]
# Debian keeps these parts of its LLVM outside the tree, and links to them.
ASSEMBLE = """
    cp -a /usr/lib/llvm-19 tree && rm tree/include/* tree/lib/libLLVM.so.19.1
    cp -a /usr/include/llvm-19/llvm /usr/include/llvm-c-19/llvm-c tree/include
    cp -a /usr/lib/*/libLLVM.so.19.1 tree/lib
"""


def shell(script: str) -> list[str]:
    return ["bash", "-ec", script]


def project(folder: Path, **sections: object) -> None:
    job = {"needs": "it", "reuse": False, "stages": {"run": "true"}}
    matrix = {"version": 1, "platforms": {"cpu": {"runs-on": "x"}}, "jobs": {"test": job}}
    write(folder / ".github/ci-driver.yaml", json.dumps(matrix | sections))
    commit(folder)


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if not file.is_symlink())


def llvm(scratch: Path) -> Iterator[str]:
    folder, served, home = scratch / "project", scratch / "served", scratch / "home"
    Job([shell(ASSEMBLE)], scratch).seconds()
    project(folder, caches={"it": {"path": "tree", "stages": {"run": "mv ../built tree"}}})
    fetch, archive = [[DRIVER, "fetch", "it"]], str(served / "tree.tzst")
    clean, cold = shell("rm -rf tree; sync"), shell(f"rm -rf tree {home}; sync")

    def ours(store: object, prepare: list[str]) -> Job:
        env = {"CI_DRIVER_HOME": str(home), "CI_DRIVER_STORE": str(store)}
        return Job(fetch, folder, env, [prepare])

    served.mkdir()
    build = shell(f"rm -rf tree {home} {served}/v1; cp -a ../tree ../built; sync")
    saving = compare(ours(served, build), Job([[*PACK, archive, "tree"]], scratch), "tar", 3)
    larger = size_of(served / "v1") / Path(archive).stat().st_size
    yield f"saving {size_of(scratch / 'tree') / 1e6:.0f} MB: {saving}; {larger:.2f} times the size"

    requests: list[str] = []
    for name, cap, rounds in [("loopback", None, 5), ("10 MB/s a connection", 10e6, 3)]:
        with serve(served, cap, requests) as url:
            download = ["curl", "--fail", "--silent", "--output", "../got", f"{url}/tree.tzst"]
            peer = Job([download, [*UNPACK, "../got"]], folder, prepare=[clean])
            yield f"cold restore, {name}: {compare(ours(url, cold), peer, 'curl and tar', rounds)}"

    with serve(served, None, requests) as url:
        requests.clear()
        peer = Job([[*UNPACK, archive]], folder, prepare=[clean])
        yield f"warm restore: {compare(ours(url, clean), peer, 'tar', 7)}; {len(requests)} requests"


def environment(scratch: Path) -> Iterator[str]:
    folder = scratch / "project"
    project(folder, wheels={"it": {"dir": "wheels"}})
    download = ["pip", "download", "--dest=wheels", "iree-base-compiler==3.14.0"]
    Job(
        [[sys.executable, "-m", *download, "iree-base-runtime==3.14.0"]], folder, inherits=True
    ).seconds()
    files = [str(file) for file in (folder / "wheels").iterdir()]
    clean = [shell("rm -rf .ci-driver venv; sync")]
    ours = Job([[DRIVER, "run", "test"]], folder, {"PIP_NO_INDEX": "1"}, clean)
    install = ["venv/bin/pip", "install", "--no-index", *files]
    peer = Job([["python3", "-m", "venv", "venv"], install], folder, prepare=clean)
    yield f"a cell with IREE's wheels, warm: {compare(ours, peer, 'venv and pip', 3)}"
