"""What a person or a tool writes means what they meant, or is refused."""

import json

import pytest


@pytest.fixture
def branch(project):
    """A branch that moves a script in among the ignored notes, and edits one of those."""
    project.stages("- run: make", top="ignore: ['**/*.md', lib, '!lib/util.sh']")
    project.commit({"lib/util.sh": "true", "notes/to do.md": "one"})
    project.git("switch", "--create", "topic")
    project.git("mv", "lib/util.sh", "notes/util.md")
    project.commit({"notes/to do.md": "two", "lib/other": ""})
    return project


def test_a_list_of_changes_that_is_empty_or_doubtful_hides_nothing(branch):
    for text in [
        "",
        "\n \n",
        "lib/util.sh notes/to do.md",
        "lib/util.sh;notes/util.md",
        "R100\tlib/util.sh\tnotes/util.md",
        "R  lib/util.sh -> notes/util.md",
        "gone.sh gone.md",
        branch.git("diff", "--name-only", "main"),
        "lib",
    ]:
        assert branch.plan(changed=[text]).running == {"test@cpu"}, text


def test_a_sound_list_is_taken_at_its_word(branch):
    assert branch.plan(changed=["notes/to do.md", "notes/what if.md"]).running == set()
    branch.git("switch", "main")
    assert branch.plan(changed=[])["changed"] == []


def test_an_empty_list_without_a_repository_is_an_unknown_change(project):
    project.stages("- run: make")
    plan = project.plan(changed=[])
    assert (plan["changed"], plan.running) == (None, {"test@cpu"})


def test_false_is_false_in_each_of_its_spellings(project):
    project.matrix("""
        platforms: {cpu: {runs-on: x, disabled: False, vars: {fast: FALSE}}}
        recipes:
          r:
            inputs: {typed: True, any: null}
            stages: [{if: inputs.typed || inputs.any, run: exit 1}]
        jobs:
          test:
            matrix: {asan: [True, False], exclude: [{asan: TRUE}]}
            allow-failure: False
            env: {BARE: False, QUOTED: "False"}
            stages:
              - {if: "!matrix.asan", run: test "$BARE $QUOTED" = "false False"}
              - {if: platform.vars.fast, run: exit 1}
              - {if: False, run: exit 1}
              - {recipe: r, with: {typed: False, any: False}}
    """)
    project("run")
    assert project.statuses("test@cpu/asan=false") == ["passed", "skipped", "skipped", "skipped"]


def test_very_many_outputs_do_not_keep_a_later_stage_from_starting(project):
    project.stages("""
        - run: printf 'a_rather_long_name_%05d=1\\n' {1..50000} >> "$GITHUB_OUTPUT"
        - run: test "$CI_DRIVER_OUTPUT_A_RATHER_LONG_NAME_00001" = 1
    """)
    project("run")
    assert len(project.result()["outputs"]) == 50_000
    assert json.loads(project("report", "--json").out)["cells"][0]["state"] == "passed"
