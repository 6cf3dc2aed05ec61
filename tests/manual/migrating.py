"""What docs/migrating.md takes as given."""

import pytest

# `import` copies the program only if it is self-contained.
marks = [pytest.mark.release]


def the_rest_of_the_project(reader):
    reader.project.write({"Makefile": "dist check:\n", "docs/index.md": ""})
    reader.run("git init --quiet --initial-branch=main")
