import json

import pytest

from support.project import wait_until

pytestmark = pytest.mark.threads

ACTIONS = {"GITHUB_ACTIONS": "true"}


def test_the_result_has_the_documented_shape(project):
    project.stages("- {name: greet, run: echo hello; echo oops >&2}")
    project.commit()
    assert "hello\noops\n" in project("run", "test").out
    result = project.result()
    assert (result["schema"], result["cell"], result["status"]) == (1, "test@cpu", "passed")
    assert result["fingerprint"] == project.plan()["test@cpu"]["fingerprint"]
    assert result["tests"] == {
        "passed": 0,
        "failed": 0,
        "skipped": 0,
        "flaky": 0,
        "reused": 0,
        "quarantined": 0,
    }
    (stage,) = result["stages"]
    assert {"name": "greet", "status": "passed", "reason": ""}.items() <= stage.items()
    assert (project.result_file().parent / stage["log"]).read_text() == "hello\noops\n"
    assert project.git("status", "--porcelain") == ""


def test_after_a_failure_only_stages_that_ask_for_it_run(project):
    project.stages("""
        - {name: tolerated, run: exit 9, allow-failure: true}
        - {if: failure(), run: "true"}
        - {name: broken, run: false | true; touch unreached}
        - run: "true"
        - {if: failure(), run: "true"}
        - {if: always() && platform.gpu, run: "true"}
        - {if: always(), run: "true"}
    """)
    done = project("run", "--event-name", "schedule", code=1)
    assert project.statuses() == [
        "failed",
        "skipped",
        "failed",
        "skipped",
        "passed",
        "skipped",
        "passed",
    ]
    assert project.result()["reason"] == "stage 'broken': exit code 1"
    assert not project.has("unreached")
    assert done.out.endswith("to reproduce: ci-driver run test@cpu --event-name schedule\n")


def test_variables_layer_from_the_top_to_the_stage(project):
    project.matrix("""
        env: {A: top, B: top, C: top, D: top, E: top, F: top, G: top}
        platforms:
          cpu: {runs-on: x, tags: cheap, vars: {v: 3.10}, env: {B: "${{ platform.vars.v }}"}}
        jobs:
          test:
            env: {C: job, D: job}
            platforms: {cpu: {env: {E: own}}, cheap: {env: {D: tag, E: tag}}}
            stages:
              - run: printf 'F=file\\nG=file\\n' >> "$GITHUB_ENV"
              - {run: echo $A $B $C $D $E $F $G > seen, env: {G: stage}}
    """)
    project("run")
    assert project.read("seen") == "top 3.10 job tag own file stage\n"


def test_dir_shell_scratch_and_changed(project):
    project.write({"sub dir/.keep": ""})
    project.stages(
        """
        - {dir: sub dir, shell: python, run: "open('made', 'w').write('${{ changed.a }} ${{ changed.b }}')"}
        - {shell: "bash -u {0}", run: 'test -z "$(ls -A ${{ scratch }})" && touch ${{ scratch }}/x'}
        - {dir: nowhere, run: "true"}
        """,
        top="areas: {a: a, b: b}",
    )
    for _ in range(2):
        project("run", "--changed-files", "-", input="a/x", code=1)
        assert project.statuses() == ["passed", "passed", "failed"]
    assert project.read("sub dir/made") == "true false"
    assert "there is no folder" in project.result()["reason"]


def test_each_cell_has_an_empty_runner_temp_unless_the_caller_gives_one(project):
    project.stages(
        """
        - run: test -z "$(ls -A "$RUNNER_TEMP")"; touch "$RUNNER_TEMP/x"
        - run: test -f "$RUNNER_TEMP/x"
        """,
        "platforms: cpu\nmatrix: {n: [1, 2]}",
    )
    project.commit()
    project("run", "test")
    project("run", "test", env={"RUNNER_TEMP": ""})
    given = project.outside / "given"
    given.mkdir()
    project("run", "test@cpu/n=1", env={"RUNNER_TEMP": given})
    assert (given / "x").exists()


def test_the_runners_files_work_between_stages_and_reach_later_steps(project):
    project.stages("""
        - run: |
            install -D /dev/stdin bin/tool <<< 'echo "$TEXT $CI_DRIVER_OUTPUT_MY_SIZE"'
            echo "$PWD/bin" >> "$GITHUB_PATH"
            printf 'TEXT<<END\\ntwo\\nlines\\nEND\\n' >> "$GITHUB_ENV"
            echo my-size=3 >> "$GITHUB_OUTPUT"
            echo '# Heading' >> "$GITHUB_STEP_SUMMARY"
        - run: tool > seen; test ! -s "$GITHUB_OUTPUT"
        - run: echo nonsense >> "$GITHUB_ENV"
    """)
    project("run", env={"GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "summary"}, code=1)
    assert project.read("seen") == "two\nlines 3\n"
    assert project.result()["outputs"] == {"my-size": "3"}
    assert (project.read("output"), project.read("summary").strip()) == ("my-size=3\n", "# Heading")
    assert "in GITHUB_ENV, line 1 is neither" in project.result()["reason"]


def test_recipes_take_typed_inputs_and_their_callers_settings(project):
    project.write({"sub/inner/.keep": ""})
    project.stages(
        """
        - name: call
          recipe: outer
          dir: sub
          env: {WHO: caller}
          retries: 1
          with: {words: [a b, "it's"], loud: "${{ matrix.loud }}"}
        - {recipe: outer, if: "false", with: {words: x}}
        """,
        "platforms: cpu\nmatrix: {loud: false}",
        """
        recipes:
          outer:
            inputs: {words: null, loud: true, text: two words}
            stages:
              - {name: one, recipe: inner, dir: inner, with: {items: "${{ inputs.words }}"}}
              - {name: two, if: inputs.loud, run: exit 1}
              - {name: three, run: "printf '<%s>' ${{ inputs.text }} > text; ! mkdir once"}
          inner:
            inputs: {items: []}
            stages: [{env: {WHO: recipe}, run: "printf '<%s>' ${{ inputs.items }} $WHO > list"}]
        """,
    )
    project("run")
    assert (project.read("sub/inner/list"), project.read("sub/text")) == (
        "<a b><it's><caller>",
        "<two><words>",
    )
    stages = project.result("test@cpu/loud=false")["stages"]
    assert [(s["name"], s["status"]) for s in stages[:3]] == [
        ("call / one", "passed"),
        ("call / two", "skipped"),
        ("call / three", "passed"),
    ]
    assert {stage["status"] for stage in stages[3:]} == {"skipped"}


def test_each_makes_a_test_case_of_every_item(project):
    project.write({"in/a b.txt": "fine", "in/bad.txt": "", "in/skip.txt": "", "in/z.txt": "fine"})
    project.stages(
        """- {each: ["in/*.txt", "!in/skip.txt"], dir: in, run: 'grep -H fine "${{ each }}"'}"""
    )
    assert "[a b.txt] a b.txt:fine" in project("run", code=1).out
    (stage,) = project.result()["stages"]
    assert [(c["name"], c["outcome"]) for c in stage["cases"]] == [
        ("a b.txt", "passed"),
        ("bad.txt", "failed"),
        ("z.txt", "passed"),
    ]
    assert (project.result_file().parent / stage["cases"][2]["log"]).read_text() == "z.txt:fine\n"
    assert stage["reason"] == "1 of 3 items failed; bad.txt: exit code 1"


def test_each_runs_combinations_side_by_side(project):
    project.stages("""
        - each: {x: [a, b], y: [1, 2]}
          timeout: 30s
          run: touch ${{ each.x }}${{ each.y }}; until test -e a1 -a -e a2 -a -e b1 -a -e b2; do sleep 0.01; done
    """)
    project("run", "--each-jobs", 4)
    assert project.result()["tests"]["passed"] == 4


def test_each_keeps_the_files_of_a_folder_whose_name_alone_is_subtracted(project):
    project.write(dict.fromkeys(["t/a.mlir", "t/a_slow.mlir", "t/was_slow/b.mlir"], ""))
    project.stages("- {each: ['t/**/*.mlir', '!**/*_slow*'], run: 'true'}")
    project("run")
    cases = project.result()["stages"][0]["cases"]
    assert [case["name"] for case in cases] == ["t/a.mlir", "t/was_slow/b.mlir"]


def test_with_nothing_to_run_it_says_why_and_how_to_run_something(project):
    project.stages("- run: 'true'", "platforms: [mi325, cpu]")
    project.commit()
    said = project("run").err
    assert "as no file has changed" in said and "as in `ci-driver run test@cpu`" in said


def test_an_each_that_matches_nothing_fails(project):
    project.stages("- {each: '*.mlir', run: 'true'}")
    assert "'each' matches nothing: *.mlir; patterns start at the" in project("run", code=1).out


def test_a_pass_after_a_retry_is_flaky(project):
    project.stages(
        "- {retries: 2, run: '! mkdir once'}\n- {retries: 2, run: echo x >> tries; false}"
    )
    project("run", code=1)
    assert (project.statuses(), project.result()["tests"]["flaky"]) == (["passed", "failed"], 1)
    assert project.read("tries") == "x\nx\nx\n"


def test_a_failed_items_message_ends_with_its_output(project):
    project.write({"check": "seq 20; printf '%16390d\\n\\n' 0; echo \"$1 differs\"; exit 1"})
    project.stages("- {each: [a], run: 'sh check ${{ each }}'}")
    assert "a: exit code 1: a differs\n" in project("run", code=1).out
    (case,) = project.result()["stages"][0]["cases"]
    assert case["message"].split("\n") == ["exit code 1", *map(str, range(14, 21)), "a differs"]


def test_a_retried_item_keeps_its_earlier_tries(project):
    project.write({"a.txt": ""})
    project.stages("- {each: a.txt, retries: 2, run: 'echo >> n; exit $((3 - $(wc -l < n)))'}")
    project("run")
    (case,) = project.result()["stages"][0]["cases"]
    assert case["outcome"] == "flaky"
    assert [(one["outcome"], one["message"]) for one in case["earlier_tries"]] == [
        ("failed", "exit code 2"),
        ("failed", "exit code 1"),
    ]


def test_metrics_have_limits_by_platform(project):
    project.stages("""
        - run: "printf 12345 > file; echo speed 1; echo speed 2.5e1"
          metrics:
            time: {from: time, max: 600}
            speed: {from: output, regex: 'speed (\\S+)', unit: GB/s, min: {all: 99, cpu: 20, cdna: 900}}
            size: {from: size, file: file, max: 4}
        - {if: always(), run: "true", metrics: {gone: {from: output, regex: (x)}}}
    """)
    project("run", code=1)
    first, second = project.result()["stages"]
    assert first["metrics"][1] == {
        "name": "speed",
        "value": 25,
        "unit": "GB/s",
        "min": 20,
        "max": None,
        "better": "higher",
    }
    assert first["reason"] == "size is 5 bytes, over its limit of 4"
    assert "no line of the output matches" in second["reason"]


def test_a_job_that_may_fail_keeps_the_gate_green(project):
    project.stages("- run: 'false'", "platforms: cpu\nallow-failure: true")
    project("run")
    assert project.result()["status"] == "failed"
    assert "1 allowed to fail" in project("report").out


def test_secrets_are_masked_and_go_only_to_the_job_that_names_them(project):
    project.matrix("""
        jobs:
          other: {platforms: cpu, secrets: THEIRS, stages: [run: "true"]}
          test:
            platforms: cpu
            secrets: OURS
            stages:
              - run: env > seen; printf %s "${OURS:0:4}"; sleep 0.1; echo "${OURS:4}"
              - run: echo "::add-mask::$(echo tnrael | rev)"; echo tnrael | rev
              - junit: r.xml
                run: |
                  echo "x=$OURS" | tee -a "$GITHUB_OUTPUT" "$GITHUB_STEP_SUMMARY"
                  echo "<testsuite><testcase name='$OURS'><failure>$OURS</failure></testcase></testsuite>" > r.xml
    """)
    env = {
        "OURS": "open-sesame",
        "THEIRS": "not-yours",
        "GITHUB_TOKEN": "driver-token",
        "AWS_SECRET_ACCESS_KEY": "store-key",
    }
    text = project("run", "test", env=env | {"RUNNER_TRACKING_ID": "kept"}, code=1).text
    assert [value for value in [*env.values(), "kept"] if value in project.read("seen")] == [
        "open-sesame",
        "kept",
    ]
    text += project("run", "test", "--dry-run", env=env).text.replace("tnrael", "")
    text += "".join(file.read_text() for file in project.result_file().parent.iterdir())
    assert "***" in text and "sesame" not in text and "learnt" not in text


def test_in_actions_output_is_grouped_annotated_and_cannot_give_commands(project):
    project.stages("""
        - name: compile
          run: |
            echo '##[error]forged'
            echo "$PWD/src/a.cpp:3:7: error: no such thing"
            exit 1
        - if: always()
          junit: r.xml
          run: echo "<testsuite><testcase name='t' file='t.py' line='4'><failure>why</failure></testcase></testsuite>" > r.xml
    """)
    obeyed, token = [], None
    for line in project("run", env=ACTIONS, code=1).out.splitlines():
        if token:
            token = None if line == f"::{token}::" else token
        elif line.startswith("::stop-commands::"):
            token = line.split("::")[2]
        elif line.startswith("::") or "##[" in line:
            obeyed.append(line)
    assert token is None
    assert obeyed[:3] == [
        "::group::compile",
        "::error col=7,file=src/a.cpp,line=3::no such thing",
        "::endgroup::",
    ]
    assert obeyed[-1] == "::error file=t.py,line=4,title=t failed on cpu::why"


def test_output_streams_live(project):
    project.stages("- run: echo early; until test -e go; do sleep 0.01; done")
    with project.start("run") as process:
        while process.stdout.readline() != "early\n":
            assert process.poll() is None
        project.write({"go": ""})
        process.communicate()
    assert process.returncode == 0


def test_with_json_standard_output_has_only_json(project):
    project.stages("- run: echo noise")
    assert json.loads(project("run", "--json").out)["cells"][0]["state"] == "passed"
    assert "noise\n" not in project("run", "--quiet").text


def test_a_dry_run_shows_commands_and_changes_nothing(project):
    project.stages(
        "- {run: 'touch ${{ platform.gpu }}', env: {A: a b}}", "platforms: mi325\nenv: {B: c}"
    )
    text = project("run", "test", "--dry-run").out
    for part in (
        "touch gfx942",
        "export A='a b'",
        "export B=c",
        "bash --noprofile --norc -eo pipefail",
        "ROCR_VISIBLE_DEVICES=",
    ):
        assert part in text
    assert [path.name for path in project.root.iterdir()] == [".github"]


def test_steps_for_actions_are_skipped_with_a_notice(project):
    project.stages("- run: 'true'", "platforms: cpu\nsetup: [run: touch ran]")
    assert "skipping 1 step of 'setup' and 'after'" in project("run").out
    assert not project.has("ran")


@pytest.mark.parametrize("outputs", [("a", "b"), ("same", "same")])
def test_cells_run_side_by_side_unless_their_outputs_collide(project, outputs):
    wait = (
        "until test -e a -a -e b; do sleep 0.01; done"
        if outputs[0] == "a"
        else "mkdir busy; sleep 0.2; rmdir busy"
    )
    project.matrix(f"""
        jobs:
          one: {{platforms: cpu, outputs: {outputs[0]}, timeout: 30s, stages: [run: touch {outputs[0]}; {wait}]}}
          two: {{platforms: cpu, outputs: {outputs[1]}, timeout: 30s, stages: [run: touch {outputs[1]}; {wait}]}}
    """)
    project("run", "-j", 2)
    assert "2 passed" in project("report").out


def test_a_killed_run_leaves_no_earlier_pass_behind(project):
    project.stages("- run: touch started; sleep ${NAP:-0}")
    project("run")
    (project.root / "started").unlink()
    with project.start("run", env={"NAP": 60}) as process:
        wait_until(lambda: project.has("started"))
        process.kill()
    assert "no result" in project("report", code=1).out


def test_no_part_of_a_secret_is_left_in_a_message_or_a_file(project):
    project.stages(
        """
        - run: echo ::add-mask::pa%25$((6 * 7)); echo pa%$((6 * 7))
        - run: echo "A=$TOKEN" >> "$GITHUB_OUTPUT"; echo "$TOKEN" >> "$GITHUB_ENV"
        """,
        "platforms: cpu\nsecrets: TOKEN",
    )
    text = project("run", env={"TOKEN": "github_pat_" + "x" * 82}, code=1).text
    text += "".join(
        path.read_text() for path in project.root.glob(".ci-driver/**/*") if path.is_file()
    )
    assert "github_pat" not in text and "pa%42" not in text


def test_a_stage_that_may_fail_does_not_excuse_the_jobs_timeout(project):
    project.stages("- {run: sleep 60, allow-failure: true}", "platforms: cpu\ntimeout: 0.5s")
    assert "the job timed out" in project("run", code=1).out


def test_a_second_run_of_a_cell_waits_and_leaves_the_first_alone(project):
    project.stages(
        "- {run: 'echo rate 5; touch started; until test -e go; do sleep 0.01; done', metrics: {rate: {from: output, regex: 'rate (.)'}}}"
    )
    with project.start("run") as first:
        wait_until(lambda: project.has("started"))
        with project.start("run") as second:
            assert "waiting for another run" in second.stdout.readline()
            project.write({"go": ""})
            second.communicate()
        first.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
