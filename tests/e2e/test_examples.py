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


def test_fp8_matmul_passes_and_a_broken_kernel_turns_the_gate_red(project):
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

    project.write({"matmul.mlir": kernel.replace("-> (n, k)>", "-> (k, n)>")})
    project("run", "e2e@cpu", code=1)
    assert "stage 'check the numbers' failed" in project("report", code=1).out


@pytest.mark.conformance
def test_llama(project, data):
    copy_example(project, "llama")
    project("run", "accuracy@cpu", env={"CI_DRIVER_ASSETS": data / "toy-llama"})
    assert project.result("compile@cpu")["tests"]["passed"] == 4
    result = project.result("accuracy@cpu")
    assert result["tests"]["passed"] == 2
    assert result["stages"][0]["metrics"][0]["value"] == pytest.approx(0.589, rel=0.1)
