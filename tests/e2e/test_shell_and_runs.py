"""How a shell and the runs before, inside and after it bear on each other."""

import pytest

from support.project import wait_until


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


def test_a_run_in_a_shell_never_waits_for_that_shell(project, gpus):
    gpus.add("gfx942")
    project.matrix("""
        jobs:
          lint: {platforms: cpu, stages: [run: 'true']}
          build: {platforms: cpu, stages: [run: 'true']}
          test: {platforms: mi325, needs: build, stages: [run: 'true']}
          other: {platforms: mi325, stages: [run: 'true']}
    """)
    in_test, in_lint = (("shell", job, "--", project.binary) for job in ("test", "lint"))
    assert "this shell holds the gfx942" in project(*in_test, "run", "other", code=3).out
    project(*in_test, "run", "lint")
    done = project(*in_test, *in_lint, "run", "test", code=2)
    assert "using the folders of test@mi325" in done.err
    assert "build@cpu" not in done.out


def test_it_enters_the_tier_in_which_the_cell_failed(project):
    project.stages("""
        - {name: install, if: tier == 'nightly', run: echo ran >> installs}
        - {name: unit, if: tier == 'nightly', run: exit 1}
    """)
    assert "--event-name chooses" in project("shell", "test", "--", "true", code=2).err
    project("run", "test", "--event-name", "schedule", code=1)
    assert project("shell", "test", "--", "cat", "installs").out == "ran\n"


def test_a_need_that_fails_or_is_interrupted_gives_the_exit_code_of_a_run(project):
    project.matrix("""
        jobs:
          build: {platforms: cpu, stages: [run: 'test -e slow; touch started; sleep 300']}
          test: {platforms: cpu, needs: build, stages: [run: 'true']}
    """)
    assert "test@cpu needs build@cpu" in project("shell", "test", "--", "true", code=1).err
    project.write({"slow": ""})
    with project.start("shell", "test", "--", "true") as shell:
        wait_until(lambda: project.has("started"))
        shell.terminate()
        assert shell.wait(timeout=60) == 143
