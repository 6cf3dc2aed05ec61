"""A changed fingerprint discards every stored pass and cache. Change one only on purpose."""

import pytest

from support.project import ROOT

MATRICES = [
    *sorted(ROOT.glob("matrices/*.yaml")),
    ROOT / "tests/golden/matrices/everything.yaml",
]
FILES = [
    "CMakeLists.txt",
    "README.md",
    "build_tools/cmake/build_all.sh",
    "compiler/src/pass.cpp",
    "pyproject.toml",
    "requirements.txt",
    "runtime/src/device.c",
    "src/main.c",
    "tests/kernel/test_gemm.py",
    "water/llvm-sha.txt",
    "wave_lang/kernel.py",
]


@pytest.mark.parametrize("matrix", MATRICES, ids=lambda path: path.stem)
def test_fingerprints_stay(project, request, matrix):
    project.commit({".github/ci-driver.yaml": matrix.read_bytes()} | dict.fromkeys(FILES, "text\n"))
    project.env["CI_DRIVER_STORE"] = "github"  # Not the bucket that a matrix may name.
    found = "".join(
        f"{fingerprint} {event} {cell}\n"
        for event in ("pull_request", "push", "schedule")
        for cell, fingerprint in project.plan(
            "--event-name", event, changed=["src/main.c"]
        ).fingerprints.items()
    )
    golden = ROOT / f"tests/golden/fingerprints/{matrix.stem}.txt"
    if request.config.getoption("--update-golden"):
        golden.write_text(found)
    assert found == golden.read_text()
