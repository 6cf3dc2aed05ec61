"""A new case is a file in errors/ or matrices/; `--update-golden` writes what it should give."""

import re
import shutil
from pathlib import Path

import pytest

from support.project import ROOT

HERE = ROOT / "tests/golden"


@pytest.mark.parametrize("case", sorted(HERE.glob("errors/*.yaml")), ids=lambda path: path.stem)
def test_errors(project, request, case):
    project.write({case.name: case.read_bytes(), "src/main.c": ""})
    done = project("check", "--matrix", case.name, code=0 if case.stem == "warnings" else 2)
    if request.config.getoption("--update-golden"):
        case.with_suffix(".out").write_text(done.err)
    assert done.err == case.with_suffix(".out").read_text()


@pytest.mark.parametrize(
    ("matrix", "folder"),
    [
        ("matrices/wave.yaml", "workflows/wave"),
        ("matrices/iree-ci.yaml", "workflows/iree-ci"),
        ("matrices/iree-pkgci.yaml", "workflows/iree-pkgci"),
        ("matrices/lighthouse.yaml", "workflows/lighthouse"),
        (".github/ci-driver.yaml", ".github/workflows"),
        ("tests/golden/matrices/everything.yaml", "tests/golden/matrices/everything"),
        ("tests/golden/matrices/chain.yaml", "tests/golden/matrices/chain"),
        ("tests/golden/matrices/richer.yaml", "tests/golden/matrices/richer"),
    ],
)
def test_workflows(project, request, matrix, folder):
    project.write({matrix: (ROOT / matrix).read_bytes()})
    check = [] if request.config.getoption("--update-golden") else ["--check"]
    done = project("generate", "--matrix", matrix, "--out", ROOT / folder, *check)
    assert "up to date" in done.out or not check


def test_import(project, request):
    shutil.copytree(ROOT / "tests/e2e/import_project", project.root, dirs_exist_ok=True)
    project.commit({"src/gemm.c": ""})
    project("import", "--no-binary")
    for name in ("ci-driver.yaml", "workflows/kept-mixed.yml"):
        written, golden = project.read(f".github/{name}"), HERE / "import" / Path(name).name
        if request.config.getoption("--update-golden"):
            golden.write_text(written)
        assert written == golden.read_text()


def test_waves_matrix_is_two_fifths_of_its_workflow():
    lines = (ROOT / "matrices/wave.yaml").read_text().splitlines()
    assert len(lines) <= 545 * 2 // 5
    assert max(map(len, lines)) <= 110


def matrices_in_the_docs():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        for number, text in enumerate(
            re.findall(r"```yaml\n(version: .*?)```", page.read_text(), re.S)
        ):
            yield pytest.param(text, id=f"{page.name}-{number}")


@pytest.mark.parametrize("text", list(matrices_in_the_docs()))
def test_the_matrices_in_the_docs_load(project, text):
    project.write({".github/ci-driver.yaml": text})
    assert project.plan().running
