"""The benchmark of rerunning one test, beside calling pytest by hand."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import DRIVER, Job, medians, write
from planning import import_history, paths

TEST_FILES = 300
TEST = "tests/test_7.py::test_gemm[3]"
SOURCE = """
import pytest

import kernels

@pytest.mark.parametrize("size", range(10))
def test_gemm(size):
    assert kernels.gemm(size) == size * size
"""
INSTALL = """
packages=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo "$PWD/python" > "$packages/kernels.pth"
"""
MATRIX = {
    "version": 1,
    "platforms": {"cpu": {"runs-on": "x"}},
    "wheels": {"tools": {"dir": "../wheels"}},
    "jobs": {
        "test": {
            "needs": "tools",
            "stages": [
                {"name": "install", "run": INSTALL},
                {"name": "unit", "recipe": "pytest", "with": {"args": "tests"}},
            ],
        }
    },
}


def prepare(folder: Path, count: int) -> None:
    """A repository of `count` files, in which the cell has run whole and a source is edited."""
    files = {f"tests/test_{n}.py": SOURCE for n in range(TEST_FILES)} | {
        ".github/ci-driver.yaml": json.dumps(MATRIX),
        ".gitignore": "__pycache__",
        "python/kernels.py": "def gemm(size): return size * size",
    }
    import_history(folder, [files | {path: path for path in paths(count - len(files))}])
    Job([["sleep", "1"], ["git", "status", "--short"]], folder).seconds()  # Settles the index.
    Job([[DRIVER, "run", "test"]], folder, {"PIP_NO_INDEX": "1"}).seconds()
    write(folder / "python/kernels.py", "def gemm(size): return size**2")


def one_test(scratch: Path) -> Iterator[str]:
    download = [sys.executable, "-m", "pip", "download", "--dest=wheels", "pytest~=9.2"]
    Job([[*download, "iree-base-compiler==3.14.0"]], scratch, inherits=True).seconds()
    for count in (2_000, 20_000):
        folder = scratch / str(count)
        prepare(folder, count)
        ours = Job([[DRIVER, "run", "test", "--test", TEST]], folder, {"PIP_NO_INDEX": "1"})
        [pytest] = folder.glob(".ci-driver/work/*/venv/bin/pytest")
        peer = Job([[str(pytest), TEST]], folder)
        assert "1 passed" in ours.output() and "1 passed" in peer.output()
        mine, theirs = medians([ours, peer], 21)
        yield (
            f"{count} files: {mine * 1000:.0f} ms, pytest {theirs * 1000:.0f} ms, "
            f"{(mine - theirs) * 1000:.0f} ms more"
        )
