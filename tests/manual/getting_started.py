"""What docs/getting-started.md takes as given."""

import pytest

# `init` copies the program only if it is self-contained.
marks = [pytest.mark.release]


def a_python_project(reader):
    reader.project.commit(
        {
            "pyproject.toml": '[project]\nname = "kernels"\nversion = "1"\n',
            "tests/test_gemm.py": "def test_gemm(): pass\n",
            ".github/workflows/tune.yml": "on: workflow_dispatch\n"
            "jobs: {tune: {runs-on: linux-mi325, steps: [run: make tune]}}\n",
        }
    )
