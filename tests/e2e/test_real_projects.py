"""The matrices of IREE and Wave, against those projects' own histories."""

import json

import pytest

from support.project import ROOT

pytestmark = pytest.mark.conformance


def records(path):
    found = [json.loads(line) for line in path.read_text().splitlines()]
    assert found
    return found


@pytest.mark.parametrize("workflow", ["ci", "pkgci"])
def test_irees_own_answers(project, data, workflow):
    project.write({".github/ci-driver.yaml": (ROOT / f"matrices/iree-{workflow}.yaml").read_text()})
    for case in records(data / "iree-plans/cases.jsonl"):
        plan = project.plan(
            *project.pull_request(title=case["title"], body=case["body"]), changed=case["paths"]
        )
        assert plan.jobs == set(case["expect"][workflow]), case["commit"]


def waves_readers(path):
    kernels = ("wave_lang/", "tests/kernel/", "tests/conftest.py", "third_party/")
    cells = set()
    imported = ("waveasm/__init__.py", "waveasm/waveasm_e2e.py")
    if path.startswith((*kernels, *imported, "setup.py", "pyproject.toml")) or (
        "requirements" in path and "/" not in path
    ):
        cells |= {"test@cpu", "test@rdna4", "test@mi325", "test@mi35x"}
    if path.startswith(("tests/", "lit_tests/", "examples/", "benchmark/", "build_tools/")):
        cells |= {"test@cpu"}
    if path.startswith(("water/", "waveasm/")):
        cells |= {"tools@cpu", "test@cpu", "test@mi325", "test@mi35x"}
    if path.startswith("water/"):
        cells |= {"water@cpu/shared_libs=ON", "water@cpu/shared_libs=OFF", "coverage@cpu"}
    if path.startswith(
        ("waveasm/", "water/scripts/", "water/requirements-dev.txt", "water/llvm-sha.txt")
    ):
        cells |= {"waveasm@cpu/shared_libs=ON", "waveasm@cpu/shared_libs=OFF"}
    return cells


def test_wave_never_skips_a_reader(project, data):
    project.write({".github/ci-driver.yaml": (ROOT / "matrices/wave.yaml").read_text()})
    for change in records(data / "wave-history/changes.jsonl"):
        readers = set().union(*map(waves_readers, change["paths"]))
        assert readers <= project.plan(changed=change["paths"]).running, change["commit"]


def test_waves_tests_read_the_python_of_waveasm(project):
    project.write({".github/ci-driver.yaml": (ROOT / "matrices/wave.yaml").read_text()})
    path = "waveasm/waveasm_e2e.py"
    assert waves_readers(path) <= project.plan(changed=[path]).running


def test_waves_gpu_runners_only_run_gpu_tests(project):
    project.write({".github/ci-driver.yaml": (ROOT / "matrices/wave.yaml").read_text()})
    running = project.plan("--event-name", "push").running
    on_gpus = {cell for cell in running if "@cpu" not in cell}
    assert on_gpus == {"test@mi325", "test@mi35x", "test@rdna4"}
    assert "prepares" not in project("check").err
