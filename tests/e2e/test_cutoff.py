"""A cell is reused if its needs make what they made when it passed."""

import time

import pytest

from support.cutoff import BUILD, Toy
from support.gpus import Gpus

E2E = """
  e2e:
    platforms: cpu
    areas: runtime
    needs: compile
    stages: [run: bash runtime/check build/modules/add.vmfb]
"""
CHAIN = """
  link:
    platforms: cpu
    areas: []
    needs: compile
    outputs: [linked.vmfb]
    stages: [run: 'echo link >> ~/ran; cat build/modules/* > linked.vmfb']
  e2e:
    platforms: cpu
    areas: runtime
    needs: link
    stages: [run: bash runtime/check linked.vmfb]
"""


@pytest.fixture
def toy(project):
    toy = Toy(project, E2E)
    assert toy.run() == ["add"]
    return toy


def test_the_same_bytes_from_other_sources_run_nothing(toy, project):
    toy.refactor()
    assert toy.run() == []
    assert toy.states() == {"compile@cpu": "passed", "e2e@cpu": "reused"}
    assert toy.left_to_run() == set()
    assert project("why", "e2e").out.startswith("e2e@cpu: reuse (it passed before, and its needs")


@pytest.mark.parametrize(
    "edit",
    [
        {"kernels/mul.k": "good, but other"},
        {"kernels/div.k": "good"},
        {"compiler/build.sh": BUILD + "chmod +x build/modules/mul.vmfb"},
        {"compiler/build.sh": BUILD + "echo version=2 >> $GITHUB_OUTPUT"},
        {"runtime/new": ""},
    ],
    ids=["bytes", "names", "modes", "output values", "own inputs"],
)
def test_any_other_difference_runs_it(toy, edit):
    assert toy.run(edit=edit) == ["add"]


def test_a_need_without_outputs_counts_by_its_fingerprint(project):
    setup = "  setup: {platforms: cpu, areas: compiler, stages: [run: 'true']}\n"
    toy = Toy(project, setup + E2E.replace("needs: compile", "needs: [compile, setup]"))
    toy.run()
    assert toy.run(edit={"kernels/add.k": "# a comment\ngood add\n"}) == []
    toy.refactor()
    assert toy.run() == ["add"]


def test_a_cell_that_is_cut_off_still_hands_on_its_outputs(project):
    toy = Toy(project, CHAIN, {".gitignore": "/build\n/linked.vmfb\n"})
    assert toy.run() == ["link", "linked"]
    toy.refactor()
    assert toy.run() == []
    assert toy.left_to_run() == set()
    toy.refactor()
    (project.root / "linked.vmfb").unlink()
    assert toy.run(edit={"runtime/new": ""}) == ["linked"]
    assert toy.states() == {"compile@cpu": "passed", "link@cpu": "reused", "e2e@cpu": "passed"}


@pytest.mark.parametrize("arguments", [["e2e"], ["--no-reuse"], ["--event-name", "push"]])
def test_it_follows_the_rules_of_reuse(toy, arguments):
    toy.refactor()
    assert toy.run(*arguments) == ["add"]


def test_a_local_pass_stands_only_with_the_same_variables(toy):
    toy.refactor()
    assert toy.run(env={"LENIENT": 1}) == ["add"]


def test_a_cutoff_does_not_renew_the_pass(project):
    toy = Toy(project, E2E, top="reuse-for: 3s")
    toy.run()
    passed = time.monotonic()
    while time.monotonic() < passed + 3:
        toy.refactor()
        if toy.run():
            return
    toy.refactor()
    assert toy.run() == ["add"]


@pytest.mark.parametrize("trouble", ["broken", "kill"])
@pytest.mark.parametrize("arguments", [["e2e"], ["e2e", "--stage", "*"]])
def test_a_later_failure_voids_it_under_any_fingerprint(toy, trouble, arguments):
    toy.refactor()
    (toy.home / f"{trouble}-add").touch()
    toy.run(*arguments, code=None)
    assert toy.code != 0
    (toy.home / f"{trouble}-add").unlink()
    toy.refactor()
    assert toy.run() == ["add"]
    toy.refactor()
    assert toy.run() == []


def test_another_driver_runs_it_again(project):
    gpus = Gpus(project.outside / "sysroot")
    gpus.add("gfx942")
    gpus.write("sys/module/amdgpu/version", "6.10.5\n")
    toy = Toy(project, E2E.replace("cpu", "mi325"))
    toy.run()
    toy.refactor()
    assert toy.run() == []
    gpus.write("sys/module/amdgpu/version", "6.12.0\n")
    toy.refactor()
    assert toy.run() == ["add"]


def test_a_build_that_gives_other_bytes_is_named(project):
    toy = Toy(project, E2E, {"compiler/build.sh": BUILD + "date +%N > build/stamp"})
    toy.run()
    assert "unreproducible" not in project.result("compile@cpu")
    toy.run("--no-reuse")
    assert "build/stamp" in project("report").out


def test_a_postsubmit_run_notices_its_miss(toy, project):
    toy.refactor()
    (toy.home / "broken-add").touch()
    toy.run("--event-name", "push", code=1)
    assert project.result("e2e@cpu")["would_be_cut_off"]
