"""Benchmarks of `run`."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from measure import DRIVER, ROOT, Job, commit, compare, write


def cell(folder: Path, stages: Sequence[Mapping[str, str]], secret: bool = False) -> Job:
    job = {"stages": stages, "secrets": ["TOKEN"] if secret else []}
    matrix = {"version": 1, "platforms": {"cpu": {"runs-on": "x"}}, "jobs": {"test": job}}
    write(folder / ".github/ci-driver.yaml", json.dumps(matrix))
    return Job([[DRIVER, "run", "test"]], folder, {"TOKEN": "ghp_0123456789abcdefghijklmnopqrstuv"})


def trivial_stages(scratch: Path) -> Iterator[str]:
    folder = scratch / "project"
    steps = [{"run": f"echo step {n}"} for n in range(20)]
    ours = cell(folder, steps)
    workflow = {"on": "push", "jobs": {"test": {"runs-on": "x", "steps": steps}}}
    write(folder / ".github/workflows/steps.yml", json.dumps(workflow))
    commit(folder)

    act = [str(ROOT / "build/rigs/bin/act"), "push", "-P", "x=-self-hosted", "-s", "GITHUB_TOKEN=x"]
    act += ["--container-daemon-socket", "-", "--action-offline-mode", "--no-cache-server"]
    act += ["--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"]
    # act must not reach a network. Both pay for the namespace.
    isolated = ["unshare", "--map-root-user", "--net"]
    ours.commands = [[*isolated, *ours.commands[0]]]
    peer = Job([[*isolated, *act]], folder, {"ACT_DISABLE_VERSION_CHECK": "1"})
    assert "step 19" in ours.output() and "step 19" in peer.output()
    yield f"20 trivial stages: {compare(ours, peer, 'act', 11)}"


def much_output(scratch: Path) -> Iterator[str]:
    command = (
        "head -c 1000000000 < <(yes '[123/456] Building CXX object lib/Dialect: some_file.cpp.o')"
    )
    peer = Job([["bash", "-c", f"rm -f log; {command} | tee log"]], scratch)
    for secret in (False, True):
        ours = cell(scratch, [{"run": command}], secret)
        yield f"1 GB{', with a secret to mask' if secret else ''}: {compare(ours, peer, 'tee', 5)}"


def many_cases(scratch: Path) -> Iterator[str]:
    cases = "".join(
        f'<testcase classname="tests.kernel.test_{n // 100}" name="test_gemm[{n}]" time="0.01">'
        + ('<skipped message="needs gfx950"/>' if n % 10 == 0 else "")
        + "</testcase>\n"
        for n in range(100_000)
    )
    write(scratch / "made.xml", f"<testsuite>{cases}</testsuite>")
    ours = cell(scratch, [{"run": "cp made.xml report.xml", "junit": "report.xml"}])
    assert "90000 passed, 10000 skipped" in ours.output()
    parse = "import xml.etree.ElementTree as e; e.parse('made.xml')"
    peer = Job([[sys.executable, "-c", parse]], scratch)
    yield f"100,000 cases, read and written as a result: {compare(ours, peer, 'ElementTree', 5)}"


def many_outputs(scratch: Path) -> Iterator[str]:
    def with_files(count: int) -> Job:
        folder = scratch / str(count)
        make = f"mkdir -p out; cd out; seq -f %g.hsaco {count} | xargs touch"
        jobs = {
            "build": {"outputs": "out/*.hsaco", "stages": [{"run": make}]},
            "test": {"needs": "build", "stages": [{"run": f"test -e out/{count}.hsaco"}]},
        }
        matrix = {"version": 1, "platforms": {"cpu": {"runs-on": "x"}}, "jobs": jobs}
        write(folder / ".github/ci-driver.yaml", json.dumps(matrix))
        write(folder / ".gitignore", "out")
        commit(folder)
        return Job([[DRIVER, "run", "test"]], folder)

    many, few = with_files(30_000), with_files(3_000)
    yield f"30,000 output files, made again and delivered: {compare(many, few, '3,000', 3)}"
