"""Values that only a run knows: `steps.ID` and `needs.JOB.outputs`."""

import json

import pytest

NASTY = "a  b;$(touch pwned)`touch pwned`'\"\\\n*"


def test_stages_see_the_outputs_and_outcomes_of_earlier_ones(project):
    project.stages(
        """
        - {id: probe, run: echo gpus=2 >> $GITHUB_OUTPUT}
        - {id: try, run: "echo why=oom >> $GITHUB_OUTPUT; false", allow-failure: true}
        - {id: never, if: steps.probe.outputs.gpus > 4, run: "false"}
        - if: steps.try.outcome == 'failure'
          run: >-
            echo ${{ steps.probe.outputs.gpus }} ${{ steps.try.outputs.why }}
            ${{ steps.try.conclusion }} ${{ steps.never.outcome }} [${{ steps.probe.outputs.why }}]
        """
    )
    assert "2 oom success skipped []" in project("run", "test").out
    assert project.statuses() == ["passed", "failed", "skipped", "passed"]


def test_each_call_of_a_recipe_has_its_own_ids(project):
    project.stages(
        """
        - {id: inner, run: echo x=outer >> $GITHUB_OUTPUT}
        - {id: first, recipe: twice, with: {x: one}}
        - {id: second, recipe: twice, with: {x: two}}
        - run: echo ${{ steps.inner.outputs.x }} ${{ steps.first.outputs.y }} ${{ steps.second.outputs.y }}
        """,
        top="""
        recipes:
          twice:
            inputs: {x: }
            stages:
              - {id: inner, run: "echo x=${{ inputs.x }} >> $GITHUB_OUTPUT"}
              - run: echo y=${{ steps.inner.outputs.x }}${{ steps.inner.outputs.x }} >> $GITHUB_OUTPUT
        """,
    )
    assert "outer oneone twotwo" in project("run", "test").out


def test_a_later_stage_alone_gets_what_the_earlier_ones_gave(project):
    project.matrix(
        """
        jobs:
          pick: {platforms: cpu, stages: [run: echo n=7 >> $GITHUB_OUTPUT]}
          test:
            platforms: cpu
            needs: pick
            env: {N: "${{ needs.pick.outputs.n }}"}
            stages:
              - {id: a, run: "echo . >> ../runs; echo x=1 >> $GITHUB_OUTPUT; false", allow-failure: true}
              - {name: last, run: "echo got $N ${{ steps.a.outputs.x }} ${{ steps.a.outcome }}"}
        """
    )
    project.commit()
    project("run", "test")
    assert "got 7 1 failure" in project("run", "test", "--stage", "last").out
    assert project.read("../runs") == ".\n"
    assert project("shell", "test", "--", "printenv", "N").out == "7\n"
    assert "${{ needs.pick.outputs.n }}" in project("run", "test", "--dry-run").out


@pytest.mark.parametrize(
    "script",
    [
        "printf %s VALUE",
        'printf %s "VALUE"',
        "printf %s 'VALUE'",
        "sh -c 'printf %s VALUE'",
        "bash -O extglob -ce -- 'printf %s VALUE'",
        "((printf %s 'VALUE') | cat)",
        "eval printf %s VALUE",
        "trap 'printf %s VALUE' EXIT",
        "printf %s ${{ format('{0}', steps.a.outputs.x) }}",
        "printf %s ${{ fromJSON(toJSON(steps.a.outputs)).x }}",
    ],
)
def test_an_output_in_a_script_is_text(project, script):
    project.write({"../value": NASTY})
    script = script.replace("VALUE", "${{ steps.a.outputs.x }}")
    project.stages(
        f"""
        - id: a
          run: (echo 'x<<END'; cat ../value; echo; echo END) >> $GITHUB_OUTPUT
        - run: |
            exec > ../said
            {script}
        """
    )
    project("run", "test")
    assert project.read("../said") == NASTY and not project.has("pwned")


@pytest.mark.parametrize(
    "script", ["python3 -c 'print(VALUE)'", "cat <<'END'\n            VALUE\n            END"]
)
def test_an_output_that_cannot_be_quoted_fails_the_stage(project, script):
    project.stages(
        f"""
        - {{id: a, run: "echo 'x=open(chr(112),chr(119))' >> $GITHUB_OUTPUT"}}
        - run: |
            {script.replace("VALUE", "${{ steps.a.outputs.x }}")}
        """
    )
    assert "pass it to the script in 'env'" in project("run", "test", code=1).text
    assert not project.has("p")


def test_an_output_is_one_word_even_if_it_is_empty_or_the_schedule_is_unknown(project):
    project.stages(
        """
        - {id: a, run: "echo 'x=b; touch pwned' >> $GITHUB_OUTPUT"}
        - run: >-
            printf '<%s>' ${{ steps.a.outputs.none }}
            ${{ schedule == 'daily' && 'all' || steps.a.outputs.x }} > ../said
        """,
        top="nightly: {daily: 0 3 * * *, weekly: 0 5 * * 0}",
    )
    project("run", "test", "--event-name", "schedule")
    assert project.read("../said") == "<><b; touch pwned>"


@pytest.mark.parametrize("script", ["[[ VALUE -gt 1 ]]", "a[VALUE]=1"])
def test_an_output_runs_no_command_in_arithmetic(project, script):
    project.stages(
        f"""
        - {{id: a, run: "echo 'x=a[$(touch pwned)]' >> $GITHUB_OUTPUT"}}
        - run: "{script.replace("VALUE", "${{ steps.a.outputs.x }}")}"
        """
    )
    assert "cannot be quoted there" in project("run", "test", code=1).text
    assert not project.has("pwned")


def test_an_item_that_an_output_gives_is_no_pattern(project):
    project.stages(
        """
        - {id: a, run: "echo 'x=plain gemm[f16] !b' >> $GITHUB_OUTPUT"}
        - each: ${{ split(steps.a.outputs.x) }}
          run: test ${{ each }} = plain
        """
    )
    assert "1 passed, 2 failed" in project("run", "test", code=1).out


def test_an_output_can_list_the_items_of_each(project):
    project.stages(
        """
        - {id: a, run: "echo 'list=[\\"x y\\", \\"$(touch pwned)\\"]' >> $GITHUB_OUTPUT"}
        - each: ${{ fromJSON(steps.a.outputs.list) }}
          run: printf '<%s>\\n' ${{ each }}
        """
    )
    project.commit()
    out = project("run", "test").out
    assert "<x y>" in out and "<$(touch pwned)>" in out and not project.has("pwned")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("A: ${{ steps.a.outputs.x }}", "A: ${{ steps.a.outputs.y }}"),
        ("A: a${{ steps.a.outputs.x }}b", "A: ab${{ steps.a.outputs.x }}"),
        ("A: ${{ steps.a.outcome }}", "A: ${{ steps.b.outcome }}"),
    ],
)
def test_the_name_and_place_of_a_late_value_are_in_the_fingerprint(project, old, new):
    project.commit()
    found = set()
    for variable, ids in ((old, "ab"), (new, "ab"), (old, "ba")):
        project.stages(
            f"""
            - {{id: {ids[0]}, run: one}}
            - {{id: {ids[1]}, run: two}}
            - run: make
              env:
                {variable}
            """
        )
        found.add(project.plan()["test@cpu"]["fingerprint"])
    assert len(found) == 3


JOBS = """
areas: {pick: pick, test: test}
jobs:
  pick:
    platforms: cpu
    areas: pick
    stages: [run: "echo pick >> ../ran; echo flag=$(cat ../flag) >> $GITHUB_OUTPUT"]
  test:
    platforms: cpu
    areas: test
    needs: pick
    stages:
      - if: needs.pick.outputs.flag != 'none'
        run: echo test ${{ needs.pick.outputs.flag }} >> ../ran; test ${{ needs.pick.outputs.flag }} != bad
"""


@pytest.fixture
def ran(project):
    project.matrix(JOBS)
    project.write({"../flag": "good"})
    project.commit({"pick/a": "", "test/a": ""})

    def run(*arguments, **options):
        project.write({"../ran": ""})
        project("run", *arguments, **options)
        return project.read("../ran").splitlines()

    return run


def test_a_reused_job_gives_its_values(project, ran):
    project.write({"test/a": "1"})
    assert ran() == ["pick", "test good"]
    project.write({"test/a": "2", "../flag": "unread"})
    project.git("clean", "-xdf", ".ci-driver")
    assert ran() == ["test good"]


def test_a_pass_does_not_stand_for_another_value(project, ran):
    project.write({"test/a": "1"})
    assert ran() == ["pick", "test good"]
    assert ran("pick") == ["pick"] and ran() == []
    project.write({"../flag": "bad"})
    assert ran("pick") == ["pick"]
    assert "stale" in project("report", code=1).out
    assert ran(code=1) == ["test bad"]


def test_a_job_with_no_files_may_work_by_side_effect(project, ran):
    project.write({"pick/a": "1"})
    assert ran() == ["pick", "test good"]
    project.write({"pick/a": "2"})
    assert ran() == ["pick", "test good"]


def test_a_cell_whose_stages_turn_out_not_to_apply_is_skipped_and_not_passed(project, ran):
    project.write({"test/a": "1", "../flag": "none"})
    assert project.plan().running == {"pick@cpu", "test@cpu"}
    assert ran() == ["pick"] and project.result()["status"] == "skipped"
    cells = json.loads(project("report", "--json").out)["cells"]
    assert [cell["state"] for cell in cells] == ["passed", "skipped"]
    assert project.plan().running == {"test@cpu"}


def test_values_travel_between_the_calls_of_a_saved_plan(project, ran):
    saved = project.save_plan("--event-name", "push")
    assert "did not arrive" in project("run", "test", "--only", "--plan", saved, code=3).text
    assert ran("pick", "--only", "--plan", saved) == ["pick"]
    assert ran("test", "--only", "--plan", saved) == ["test good"]


def test_cells_of_one_job_must_agree_on_a_value_that_is_read(project):
    matrix = """
        jobs:
          pick:
            platforms: cpu
            matrix: {n: [a, b]}
            stages: [run: "printf '%%s\\\\n' {own,${{ matrix.n }}}=${{ matrix.n }} >> $GITHUB_OUTPUT"]
          test: {platforms: cpu, needs: pick, stages: [run: "echo got %s"]}
        """
    project.matrix(matrix % "${{ needs.pick.outputs.a }}${{ needs.pick.outputs.B }}")
    assert "got ab" in project("run", "test").out
    project.matrix(matrix % "${{ needs.pick.outputs.own }}")
    assert "different values for its output 'own'" in project("run", "test", code=1).text


def test_a_secret_is_no_value_for_another_job(project):
    project.matrix(
        """
        jobs:
          pick: {platforms: cpu, secrets: KEY, stages: [run: "echo url=x?$KEY >> $GITHUB_OUTPUT"]}
          test: {platforms: cpu, needs: pick, stages: [run: "echo ${{ needs.pick.outputs.url }}"]}
        """
    )
    text = project("run", "test", env={"KEY": "open-sesame"}, code=1).text
    assert "its output 'url' has a secret in it" in text and "open-sesame" not in text


def test_tests_that_depend_on_an_earlier_stage_are_not_reused(project):
    project.stages(
        """
        - {id: a, run: "echo mode=$(cat ../mode) >> $GITHUB_OUTPUT", prepares: true}
        - each: cases/*
          run: test ${{ steps.a.outputs.mode }} != $(cat ${{ each }})
          reuse-tests: {covers: cases}
        """
    )
    assert "runs all its tests" in project("check").text
    project.commit()
    project.write({"cases/a": "a", "cases/b": "b", "../mode": "c"})
    project("run")
    project.write({"cases/b": "b2", "../mode": "a"})
    project("run", code=1)


def test_a_stage_that_runs_unless_cancelled_follows_a_failure(project):
    project.stages(
        """
        - run: "false"
        - {if: "!cancelled()", run: touch ../typed}
        - {if: cancelled(), run: touch ../cancelled}
        """
    )
    project("run", "test", code=1)
    assert project.has("../typed") and not project.has("../cancelled")


def test_a_variable_that_no_plan_can_render_keeps_its_known_values_in_the_fingerprint(project):
    project.matrix(
        """
        params: {depth: {options: [quick, full]}}
        jobs:
          pick: {platforms: cpu, stages: [run: make]}
          test:
            platforms: cpu
            needs: pick
            env: {A: "${{ fromJSON(needs.pick.outputs.json).k }} ${{ params.depth }}"}
            stages: [run: make]
        """
    )
    project.commit()
    quick, full = project.plan(), project.plan("--param", "depth=full")
    assert quick["test@cpu"]["fingerprint"] != full["test@cpu"]["fingerprint"]


def test_a_need_that_its_if_leaves_out_gives_no_old_file_and_no_old_pass(project):
    project.matrix(
        """
        params: {extra: {default: true}}
        jobs:
          build:
            platforms: cpu
            matrix: {part: [base, extra]}
            if: matrix.part == 'base' || params.extra
            outputs: ${{ matrix.part }}
            stages: [run: "touch ${{ matrix.part }}"]
          test: {platforms: cpu, needs: build, stages: [run: cat base extra]}
        """
    )
    project.commit()
    project.write({"changed": ""})
    project("run")
    assert "extra: No such file" in project("run", "--param", "extra=false", code=1).out
    project("run", "all")
    project.commit()  # Now every checkout has the file.
    project("run", "test", "--param", "extra=false")


@pytest.mark.parametrize(("before", "after"), [("good", "none"), ("none", "good")])
def test_a_pass_does_not_stand_for_another_ending_of_a_need(project, before, after):
    project.matrix(
        JOBS.replace("areas: pick\n", "areas: pick\n    reuse: false\n")
        + """
  last:
    platforms: cpu
    needs: test
    stages: [run: "echo ${{ needs.test.result }} > ../said"]
"""
    )
    project.commit({"pick/a": "", "test/a": ""})
    project.write({"test/a": "1"})
    for flag in (before, after):
        project.write({"../flag": flag})
        project("run")
        assert project.read("../said") == ("skipped\n" if flag == "none" else "success\n")
