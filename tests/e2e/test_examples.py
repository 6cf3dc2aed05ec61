"""The examples, with the real IREE wheels from the package index."""

import shutil

import pytest

from support.project import ROOT

pytestmark = pytest.mark.iree


def copy_example(project, name):
    shutil.copytree(
        ROOT / "examples" / name,
        project.root,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("build", ".ci-driver"),
    )
    project.allow_the_index()
    project.commit()
    assert "warning" not in project("check").text


def edit(project, name, old, new):
    assert old in project.read(name)
    project.write({name: project.read(name).replace(old, new)})


def is_cut_off(project, cell):
    return bool(project.result(cell).get("cutoff"))


def test_fp8_matmul_passes_is_cut_off_and_a_broken_kernel_turns_the_gate_red(project):
    copy_example(project, "fp8-matmul")
    kernel = project.read("matmul.mlir")
    project.write({"matmul.mlir": kernel + "// An edit.\n"})
    project("run")
    assert "The gate is green: 5 passed, 3 untested" in project("report").out
    for target in ("gfx942", "gfx950", "gfx1201"):
        assert (
            f"amdhsa-unknown-{target}".encode()
            in (project.root / f"build/matmul.{target}.vmfb").read_bytes()
        )

    assert not is_cut_off(project, "e2e@cpu")

    edit(project, "matmul.mlir", "An edit", "Another edit")
    project("run")
    assert project.statuses("compile@cpu/target=host") == ["passed", "passed"]
    assert is_cut_off(project, "e2e@cpu")
    project("report")

    edit(project, "matmul.mlir", "-> (n, k)>", "-> (k, n)>")
    project("run", "e2e@cpu", code=1)
    assert "stage 'check the numbers' failed" in project("report", code=1).out


@pytest.mark.conformance
def test_llama(project, data):
    copy_example(project, "llama")
    project.env["CI_DRIVER_ASSETS"] = str(data / "toy-llama")
    project("run", "compile", "accuracy@cpu")
    assert len(list(project.root.glob("build/toy_llama.*.vmfb"))) == 4
    result = project.result("accuracy@cpu")
    assert result["tests"]["passed"] == 2
    assert result["stages"][0]["metrics"][0]["value"] == pytest.approx(0.589, rel=0.1)

    # A selector would run its cell whatever it had, and the whole plan is slow to compile.
    only_the_host = project.pull_request(body="ci-exactly: accuracy@cpu")
    edit(project, "requirements-compiler.txt", "\n", "  # As if it were a new release.\n")
    project("run", *only_the_host)
    assert is_cut_off(project, "accuracy@cpu")

    edit(project, "test_llama.py", "rel=0.1", "rel=0.09")
    project("run", *only_the_host)
    tests = project.result("accuracy@cpu")["tests"]
    assert (tests["passed"], tests["reused"]) == (1, 1)
