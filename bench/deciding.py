"""Benchmarks of early cutoff's decision."""

import json
import random
import re
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from measure import DRIVER, Job, commit, write

ROUNDS = 3
MODULE_BYTES = 100_000

# Links stand for a build. The compiler's source decides one module.
COMPILE = """
mkdir -p build
cp -al ../modules build/modules
cp ../keys.jsonl build/keys.jsonl
cp --remove-destination compiler/source build/modules/0.vmfb
"""
TEST = """
sed 's|.*|<testcase name="&" time="1"/>|' "${CI_DRIVER_TESTS:-../names}" > ../cases
echo '<testsuite>' | cat - ../cases <(echo '</testsuite>') > "${{ temp }}/report.xml"
"""


def write_project(scratch: Path, tests: int) -> Path:
    """Each test has a module and a key of its own."""
    chance = random.Random(1)
    names = [
        f"tests.kernel.suite_{n // 100}.test_gemm[shape{n}-F32_16x16x16_F16]" for n in range(tests)
    ]
    lines = [
        {"test": name, "files": [f"build/modules/{n}.vmfb"], "key": chance.randbytes(32).hex()}
        for n, name in enumerate(names)
    ]
    write(scratch / "names", "".join(f"{name}\n" for name in names))
    write(scratch / "keys.jsonl", "".join(f"{json.dumps(line)}\n" for line in lines))
    for n in range(tests):  # They repeat themselves, so that the packed copies take little disk.
        write(scratch / f"modules/{n}.vmfb", chance.randbytes(50).hex() * (MODULE_BYTES // 100))

    reuse = {"covers": "build/modules", "keys": "build/keys.jsonl"}
    stage = {"run": TEST, "junit": "${{ temp }}/report.xml", "reuse-tests": reuse}
    jobs = {
        "compile": {"areas": "compiler", "outputs": "build", "stages": [{"run": COMPILE}]},
        "test": {"areas": "runtime", "needs": "compile", "stages": [stage]},
    }
    matrix = {
        "version": 1,
        "platforms": {"cpu": {"runs-on": "x"}},
        "areas": {"compiler": "compiler", "runtime": "runtime"},
        "jobs": jobs,
    }
    folder = scratch / "project"
    write(folder / ".github/ci-driver.yaml", json.dumps(matrix))
    write(folder / ".gitignore", "build")
    write(folder / "compiler/source", "first")
    commit(folder)
    return folder


def make_outputs(producer: Job) -> tuple[float, float]:
    """The seconds that the producer spent on its manifest, and those of its whole run."""
    start = time.perf_counter()
    log = producer.start(producer.commands[0])
    (manifest,) = re.findall(r"the manifest of \d+ outputs took (\S+) s", log)
    return float(manifest), time.perf_counter() - start


def many_tests(scratch: Path, tests: int = 20_000) -> Iterator[str]:
    folder = write_project(scratch, tests)
    Job([[DRIVER, "run", "test"]], folder).seconds()  # Records a pass for every test.
    write(folder / "compiler/source", "second")
    plan = str(write(scratch / "plan.json", Job([[DRIVER, "plan", "--json"]], folder).output()))

    producer = Job([[DRIVER, "--verbose", "run", "compile", "--plan", plan]], folder)
    refine = Job([[DRIVER, "refine", "test", "--plan", plan, "--out", "../refined"]], folder)
    peer = Job([["find", "build", "-type", "f", "-exec", "sha256sum", "{}", "+"]], folder)
    rounds = [
        (*make_outputs(producer), refine.seconds(), peer.seconds()) for _ in range(ROUNDS + 1)
    ]
    manifest, whole, deciding, theirs = map(statistics.median, zip(*rounds[1:], strict=True))
    assert f"1 to run, {tests - 1} reused" in refine.output()

    mine = manifest + deciding
    yield (
        f"{tests:,} tests over {tests * MODULE_BYTES / 1e9:g} GB: {mine * 1000:.0f} ms, "
        f"sha256sum {theirs * 1000:.0f} ms, ratio {mine / theirs:.3g}; "
        f"{max(producer.megabytes(), refine.megabytes()):.0f} MB"
    )
    yield f"of that, the manifest {manifest * 1000:.0f} ms, and refine {deciding * 1000:.0f} ms"
    yield f"the producer's whole run, which also packs and stores the outputs: {whole:.2f} s"
