"""What a person or a tool writes means what they meant, or is refused."""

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
            inputs: {typed: True, any: null, text: ""}
            stages: [{if: inputs.typed || inputs.any || inputs.text, run: exit 1}]
        jobs:
          test:
            matrix: {asan: [True, False], exclude: [{asan: TRUE}]}
            allow-failure: False
            env: {BARE: False, QUOTED: "False"}
            stages:
              - {if: "!matrix.asan", run: test "$BARE $QUOTED" = "false False"}
              - {if: platform.vars.fast, run: exit 1}
              - {if: False, run: exit 1}
              - {recipe: r, with: {typed: False, any: False, text: False}}
              - {recipe: r, with: {typed: "${{ 'OFF' }}", any: "False", text: "${{ matrix.asan }}"}}
    """)
    project("run")
    assert project.statuses("test@cpu/asan=false") == ["passed"] + ["skipped"] * 4


def test_text_that_spells_false_is_refused_as_a_switch(project):
    job = "platforms: cpu\nmatrix: {a: [ON, OFF], b: [0, 1], c: ['False']}"
    project.stages("""- {if: matrix.a || !matrix.b, run: "make ${{ matrix.c && '-g' }}"}""", job)
    text = project("check", code=2).err
    for name, value in {"a": "OFF", "b": "0", "c": "False"}.items():
        assert f"'matrix.{name}' may be the text '{value}', which counts as true" in text
    project.stages("""- {if: matrix.a != 'OFF', run: "make -O${{ matrix.b || 2 }}"}""", job)
    project("check")


def test_text_that_spells_false_is_refused_as_a_recipes_switch(project):
    recipes = "recipes: {r: {inputs: {skip: ''}, stages: [{if: '%s', run: make}]}}"
    stage = "- {recipe: r, with: {skip: no}}"
    project.stages(stage, top=recipes % "!inputs.skip")
    assert "the input 'skip' is the text 'no', which counts as true" in project("check", code=2).err
    project.stages(stage, top=recipes % "inputs.skip == ''no''")
    project("check")


def test_very_many_outputs_do_not_keep_a_later_stage_from_starting(project):
    project.stages("""
        - run: printf "name_%04d=$(printf %0999d 1)\\n" {1..7000} >> "$GITHUB_OUTPUT"
        - run: test "$CI_DRIVER_OUTPUT_NAME_0001" -eq 1
    """)
    project("run")
    assert len(project.result()["outputs"]) == 7000
