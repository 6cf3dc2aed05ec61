"""How a shell and the runs before, inside and after it bear on each other."""

import pytest


@pytest.mark.parametrize(
    "need",
    [
        "jobs:\n  need: {platforms: cpu, outputs: [out], stages: [run: BUILD]}",
        "caches:\n  need: {platform: cpu, path: out, key: [pin], stages: [run: BUILD]}\njobs:",
    ],
    ids=["outputs", "cache"],
)
def test_what_the_user_writes_among_a_needs_files_is_neither_lost_nor_tested(project, need):
    project.matrix(
        need.replace("BUILD", "mkdir -p out; echo built > out/x")
        + "\n  test: {platforms: cpu, needs: need, stages: [{name: unit, run: grep built out/x}]}"
    )
    project.commit({".gitignore": "out", "pin": ""})
    project("shell", "test", "--", "sh", "-c", "echo edited > out/x; echo mine > out/notes")
    project("run", "test", "--stage", "unit")
    project("run", "test")
    kept = [file for name in ("x", "notes") for file in project.root.rglob(name)]
    assert {file.read_text() for file in kept} == {"built\n", "edited\n", "mine\n"}
