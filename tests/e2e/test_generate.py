import json
import shutil
import subprocess
import textwrap

import pytest

import yaml
from support.project import RIGS, ROOT

FOLDER = ".github/workflows"


def names(project):
    return sorted(path.name for path in (project.root / FOLDER).iterdir())


@pytest.fixture
def generated(project):
    project.stages("- run: make", "platforms: [cpu, mi325]")
    project("generate")


def test_it_writes_a_file_for_each_platform_in_use(project, generated):
    assert names(project) == ["ci-cpu.yml", "ci-mi325.yml", "ci-report.yml", "ci.yml"]
    assert "from .github/ci-driver.yaml" in project.read(f"{FOLDER}/ci.yml").splitlines()[0]
    assert "4 files up to date" in project("generate", "--check").out


def test_stages_areas_rules_labels_and_disabling_need_no_regenerating(project, generated):
    project.stages(
        "- run: other",
        "platforms: [cpu, mi325]\nareas: a\nmatrix: {n: [1, 2]}\ntimeout: 1h\ncheckout: {depth: 0}",
        "platforms: {cpu: {runs-on: new}, mi325: {runs-on: new, disabled: down}}\nareas: {a: a}\nrules: [add: all]",
    )
    assert "up to date" in project("generate", "--check").out


def test_check_shows_drift_and_writes_nothing(project, generated):
    before = project.read(f"{FOLDER}/ci.yml")
    project.stages("- run: make", "platforms: [cpu, rdna4]")
    text = project("generate", "--check", code=1).out
    assert "+  test-rdna4:" in text and "ci-rdna4.yml is missing" in text
    assert "ci-mi325.yml is no longer generated" in text
    assert project.read(f"{FOLDER}/ci.yml") == before


def test_a_bumped_pin_names_the_key_to_edit(project, generated):
    old = "3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1"
    for name in names(project):
        project.write(
            {f"{FOLDER}/{name}": project.read(f"{FOLDER}/{name}").replace(old, f"{'a' * 40} # v8")}
        )
    advice = f"actions:\n  actions/checkout: {'a' * 40} # v8\n"
    assert advice in project("generate", "--check", code=1).err
    project.stages("- run: make", "platforms: [cpu, mi325]", advice)
    project("generate", "--check")


def test_it_removes_only_its_own_files(project, generated):
    project.write(
        {
            f"{FOLDER}/ci-docs.yml": "name: mine",
            f"{FOLDER}/copy.yml": project.read(f"{FOLDER}/ci.yml"),
        }
    )
    project.write({"other.yaml": project.read(".github/ci-driver.yaml") + "\nid: ci-other"})
    project("generate", "--matrix", "other.yaml")
    project.stages("- run: make", top="id: new")
    project("generate")
    assert names(project) == [
        "ci-docs.yml",
        "ci-other-cpu.yml",
        "ci-other-mi325.yml",
        "ci-other-report.yml",
        "ci-other.yml",
        "copy.yml",
        "new-cpu.yml",
        "new-report.yml",
        "new.yml",
    ]


def test_it_never_overwrites_anothers_file(project):
    project.stages("- run: make")
    project.write({f"{FOLDER}/ci-cpu.yml": "name: mine"})
    assert "was not written by ci-driver" in project("generate", code=2).err
    assert (names(project), project.read(f"{FOLDER}/ci-cpu.yml")) == (["ci-cpu.yml"], "name: mine")


def test_a_second_matrix_needs_its_own_id_but_a_moved_one_does_not(project, generated):
    project.write({"moved.yaml": project.read(".github/ci-driver.yaml")})
    assert (
        "was generated from .github/ci-driver.yaml"
        in project("generate", "--matrix", "moved.yaml", code=2).err
    )
    (project.root / ".github/ci-driver.yaml").unlink()
    project("generate", "--matrix", "moved.yaml")
    assert "CI_DRIVER_MATRIX: moved.yaml" in project.read(f"{FOLDER}/ci.yml")


def test_a_caller_waits_for_its_needs_alone_and_the_gate_for_all():
    jobs = yaml.safe_load((ROOT / "workflows/wave/ci.yml").read_text())["jobs"]
    assert jobs["water-cpu"]["needs"] == jobs["tools-cpu"]["needs"] == ["plan", "llvm-cpu"]
    assert {"keys-cpu", "_refine-2"} <= set(jobs["test-mi35x"]["needs"])
    assert "test-cpu" not in jobs["test-mi35x"]["needs"]
    assert (set(jobs["gate"]["needs"]), jobs["gate"]["if"]) == (set(jobs) - {"gate"}, "always()")


def test_more_called_files_than_github_allows_are_refused(project):
    project.matrix("jobs:\n" + "".join(f"  j{n}: {{workflow: w{n}.yml}}\n" for n in range(51)))
    assert "GitHub allows 50" in project("generate", code=2).err


@pytest.mark.rig
@pytest.mark.parametrize(
    "matrix",
    [
        *sorted(ROOT.glob("matrices/*.yaml")),
        *sorted(ROOT.glob("examples/*/.github/ci-driver.yaml")),
        *sorted(ROOT.glob("tests/golden/matrices/*.yaml")),
        ROOT / ".github/ci-driver.yaml",
    ],
    ids=lambda path: str(path.relative_to(ROOT)),
)
def test_the_linters_find_nothing(project, matrix):
    assert shutil.which("shellcheck"), "without it, actionlint silently checks no script"
    project.commit(
        {
            ".github/ci-driver.yaml": matrix.read_text(),
            ".github/actionlint.yaml": "self-hosted-runner: {labels: [planner]}",
        }
    )
    project("generate")
    files = [f"{FOLDER}/{name}" for name in names(project)]
    for command in (
        [
            RIGS / "actionlint",
            "-pyflakes=",
            "-ignore",
            "could not read reusable workflow file for .*(ci_|docs)",
            "-format",
            "{{json .}}",
        ],
        [
            RIGS / "zizmor",
            "--offline",
            "--no-config",
            "--quiet",
            "--persona=regular",
            "--format=json",
        ],
    ):
        done = subprocess.run(
            [*command, *files], cwd=project.root, env=project.env, capture_output=True, text=True
        )
        assert (json.loads(done.stdout), done.returncode) == ([], 0), done.stderr


def steps_of(project):
    project("generate")
    return yaml.safe_load(project.read(f"{FOLDER}/ci-cpu.yml"))["jobs"]["cell"]["steps"]


def test_two_jobs_may_use_one_step_id(project):
    job = "{platforms: cpu, setup: [{id: py, run: make}], after: [{if: steps.py.outputs.x, run: make}], stages: [run: make]}"
    project.matrix(f"jobs: {{a: {job}, b: {job}}}")
    steps = [step for step in steps_of(project) if step.get("run") == "make"]
    assert [step["id"] for step in steps[:2]] == ["py-a-cpu", "py-b-cpu"]
    assert steps[3]["if"] == "(matrix.cell.job == 'b') && (steps.py-b-cpu.outputs.x)"


def test_a_cells_values_reach_a_setup_script_whole_however_it_quotes(project):
    script = """
        cat <<END  # don't
        it's ${{ matrix.v }}
        END
        printf '<%s>' ${{ matrix.v }} "-${{ matrix.v }}" '+${{ matrix.v }}' \\'${{ matrix.v }}
        printf '<%s>' "$(printf '(%s)' "${{ matrix.v }}" ${{ matrix.v }})" $((1 << 2)) ${{ matrix.v }} <<< x
    """
    setup = json.dumps([{"name": "Mine", "run": textwrap.dedent(script)}])
    project.stages("- run: make", f"platforms: cpu\nmatrix: {{v: [x]}}\nsetup: {setup}")
    (step,) = [step for step in steps_of(project) if step["name"] == "Mine"]
    output = subprocess.check_output(
        ["/bin/bash", "-c", step["run"]], env=dict.fromkeys(step["env"], "a *"), text=True
    )
    assert output == "it's a *\n<a *><-a *><+a *><'a *><(a *)(a *)><4><a *>"


def test_a_title_runs_no_command_in_a_setup_scripts_arithmetic(project):
    scripts = [
        "echo $((TITLE + 1))",
        "n=TITLE; ((n > 0))",
        "echo $[TITLE]",
        "[[ TITLE -gt 1 ]]",
        "a[TITLE]=1",
        "a=([TITLE]=1)",
        "echo ${PATH:TITLE}",
        "let n=TITLE",
        "declare -x -i n=TITLE",
        "[ -d . ] && echo TITLE",
    ]
    title = "${{ github.event.pull_request.title }}"
    setup = [{"name": "Mine", "run": script.replace("TITLE", title)} for script in scripts]
    project.stages("- run: make", f"platforms: cpu\nsetup: {json.dumps(setup)}")
    *arithmetic, plain = [step for step in steps_of(project) if step["name"] == "Mine"]

    def run(step, text):
        env = dict.fromkeys(step["env"], text)
        command = ["/bin/bash", "-ec", step["run"]]
        return subprocess.run(command, env=env, cwd=project.root, capture_output=True, text=True)

    for text in ("a[$(>pwned)]", "a[`>pwned`]"):
        for step in arithmetic:
            assert "could run as a command" in run(step, text).stdout, step["run"]
            assert run(step, "2").returncode == 0
        assert run(plain, text).stdout == text + "\n"
    assert len(arithmetic) == 9 and not project.has("pwned")


def test_two_matrices_do_not_cancel_each_other(project, generated):
    project.write({"other.yaml": project.read(".github/ci-driver.yaml") + "\nid: other"})
    project("generate", "--matrix", "other.yaml")
    first, second = (
        yaml.safe_load(project.read(f"{FOLDER}/{id}.yml"))["concurrency"] for id in ("ci", "other")
    )
    assert first["group"] != second["group"]


OLD_PIN = "3d3c42e5aac5ba805825da76410c181273ba90b1"
OWN_PIN = "b" * 40


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "\nactions:\n  actions/checkout: NEW # v8\n"),
        (
            "actions: # ours\n    a/b: OWN # v1\n",
            "actions: # ours\n    actions/checkout: NEW # v8\n    a/b: OWN # v1\n",
        ),
        (
            "actions:\n  actions/checkout:   OLD # v7.0.1\n",
            "actions:\n  actions/checkout:   NEW # v8\n",
        ),
        ("actions: {a/b: OWN}\n", "actions: {actions/checkout: NEW, a/b: OWN}\n"),
    ],
)
def test_one_command_adopts_a_bumped_pin_and_keeps_the_layout(project, before, after, newline):
    def text(ending):
        whole = f"# Ours.\nversion: 1\nplatforms: {{cpu: {{runs-on: x}}}}\n\njobs:\n  a:   {{stages: [run: make]}} # why\n{ending}"
        return (
            whole.replace("OLD", OLD_PIN)
            .replace("NEW", "a" * 40)
            .replace("OWN", OWN_PIN)
            .replace("\n", newline)
            .encode()
        )

    project.write({".github/ci-driver.yaml": text(before)})
    project("generate")
    project.write(
        {
            f"{FOLDER}/ci.yml": project.read(f"{FOLDER}/ci.yml").replace(
                f"{OLD_PIN} # v7.0.1", f"{'a' * 40} # v8"
            )
        }
    )
    project("plan")
    assert "--adopt-pins" in project("generate", "--check", code=1).err
    project("generate", "--adopt-pins")
    assert (project.root / ".github/ci-driver.yaml").read_bytes() == text(after)
    project("generate", "--check")
    assert OLD_PIN not in project.read(f"{FOLDER}/ci-cpu.yml")


def test_a_pin_in_a_setup_step_is_adopted_where_it_stands(project):
    project.stages("- run: make", f"platforms: cpu\nsetup:\n  - uses: a/b@{OWN_PIN} # v1")
    project("generate")
    before = project.read(".github/ci-driver.yaml")
    project.write(
        {
            f"{FOLDER}/ci-cpu.yml": project.read(f"{FOLDER}/ci-cpu.yml").replace(
                f"{OWN_PIN} # v1", f"{'c' * 40} # v2"
            )
        }
    )
    project("generate", "--adopt-pins")
    assert project.read(".github/ci-driver.yaml") == before.replace(
        f"{OWN_PIN} # v1", f"{'c' * 40} # v2"
    )


@pytest.mark.parametrize(
    ("job", "code"),
    [
        ("platforms: [cpu, mi325]\ntimeout: 1h\nmatrix: {n: [1, 2]}", 0),
        ("platforms: [cpu, rdna4]", 1),
        ("platforms: [cpu, mi325]\nsecrets: [A]", 1),
        ("platforms: [cpu, mi325]\nsetup: [run: make]", 1),
        ("platforms: [cpu, mi325]\npermissions: {packages: read}", 1),
    ],
)
def test_plan_fails_with_the_fix_once_the_workflows_no_longer_fit(project, generated, job, code):
    project.stages("- run: other", job)
    assert ("run `ci-driver generate`" in project("plan", code=code).err) == bool(code)
    project("generate", "--check", code=code)
    project("generate")
    project("plan")


def write_call(project, stage, read, keys=""):
    project.write({f"{FOLDER}/publish.yml": "on: workflow_call\n"})
    project.matrix(f"""
        jobs:
          plan: {{platforms: cpu, secrets: KEY, stages: [{stage}], {keys}}}
          publish: {{workflow: publish.yml, needs: plan, with: {{a: "${{{{ needs.plan.{read} }}}}"}}}}
    """)


@pytest.mark.parametrize(
    "later",
    [
        ("run: make", "outputs.v"),
        ("run: make", "result", "allow-failure: true"),
        ("{run: make, if: github.run_attempt == 1}", "result"),
    ],
)
def test_workflows_no_longer_fit_once_a_call_needs_other_outputs(project, later):
    write_call(project, "run: make", "result")
    project("generate")
    write_call(project, *later)
    assert "run `ci-driver generate`" in project("plan", code=1).err


def test_no_secret_reaches_a_called_workflow_as_a_value(project):
    write_call(project, 'run: echo "v=is $KEY" >> "$GITHUB_OUTPUT"', "outputs.v")
    project("generate")
    project.commit()
    assert "needs.plan-cpu.outputs.value-v" in project.read(f"{FOLDER}/ci.yml")
    declared = yaml.safe_load(project.read(f"{FOLDER}/ci-cpu.yml"))["jobs"]["cell"]["outputs"]
    assert declared == {"value-v": "${{ steps.ci-driver.outputs.ci-driver-value-v }}"}
    outputs = project.outputs("run", "plan", env=project.push() | {"KEY": "sesame"}, code=1)
    assert outputs["ci-driver-value-v"] == "is ***"
    assert "has a secret in it" in project.result("plan@cpu")["reason"]


def write_reader(project, step, keys=""):
    project.matrix(f"""
        jobs:
          other: {{platforms: cpu, stages: [run: "true"]}}
          build: {{platforms: cpu, stages: [run: "true"], {keys}}}
          test: {{platforms: cpu, needs: [build, other], setup: [{step}], stages: [run: "true"]}}
    """)


@pytest.mark.parametrize("read", ["outputs.v", "result"])
def test_a_step_that_reads_a_need_has_both_run_afresh(project, read):
    write_reader(project, f"{{if: needs.build.{read}, run: make}}")
    project.commit()
    project("run", "all")
    plan = project.plan(changed=["a"])
    actions = [plan[f"{job}@cpu"]["action"] for job in ("other", "build", "test")]
    assert actions == ["reuse", "run", "run"]
    assert not plan["build@cpu"]["may_cut_off"] and not plan["test@cpu"]["recordable"]
    assert "reads a need is never reused" in project("why", "test").out


def test_workflows_no_longer_fit_once_a_step_needs_other_outputs(project):
    step = "{if: needs.build.result == 'success', run: make}"
    write_reader(project, step)
    project("generate")
    write_reader(project, step, "allow-failure: true")
    assert "run `ci-driver generate`" in project("plan", code=1).err


def test_a_needs_output_goes_into_no_script_of_another_language(project):
    write_reader(project, "{shell: python, run: 'print(${{ needs.build.outputs.v }})'}")
    assert "'needs.build.outputs.v' is free text" in project("check", code=2).text


def test_the_platforms_own_plan_job_is_still_githubs(project):
    script = "echo ${{ needs.plan.result }} ${{ needs.plan.outputs.selected }}"
    write_reader(project, f"run: '{script}'")
    project("generate")
    assert script in project.read(f"{FOLDER}/ci-cpu.yml")
    assert "needed" not in project.read(f"{FOLDER}/ci-cpu.yml")


def test_files_of_another_version_still_fit(project, generated):
    project.write(
        {
            f"{FOLDER}/ci.yml": project.read(f"{FOLDER}/ci.yml").replace(
                "timeout-minutes: 10", "timeout-minutes: 9"
            )
        }
    )
    project("plan")


def test_the_plan_hands_each_cell_its_checkout(project):
    project.stages(
        "- run: make", "platforms: cpu\ncheckout: {depth: 0, submodules: recursive, lfs: true}"
    )
    project("generate")
    (cell,) = json.loads(project.outputs("plan", env=project.push())["cells"])["test-cpu"]
    step = yaml.safe_load(project.read(f"{FOLDER}/ci-cpu.yml"))["jobs"]["cell"]["steps"][0]
    for key, setting, value in [
        ("depth", "fetch-depth", 0),
        ("submodules", "submodules", "recursive"),
        ("lfs", "lfs", True),
    ]:
        assert (cell[key], step["with"][setting]) == (value, f"${{{{ matrix.cell.{key} }}}}")


@pytest.mark.parametrize(
    ("driver", "warns", "is_sparse"),
    [("installed", True, True), ("{runs-on: own}", False, False), ("{pip: a==1}", False, True)],
)
def test_the_planner_has_a_driver_and_keeps_no_blobless_clone(project, driver, warns, is_sparse):
    project.stages("- run: make", top=f"driver: {driver}")
    assert ("have no ci-driver" in project("generate").err) == warns
    for name in ("ci.yml", "ci-report.yml"):
        assert ("sparse-checkout" in project.read(f".github/workflows/{name}")) == is_sparse


def test_a_default_branch_that_would_start_no_run_is_pointed_out(project):
    project.stages("- run: make")
    project.commit()
    assert "start no run" not in project("generate").err
    project.git("branch", "--move", "master")
    assert "pushes to master will start no run; add `branches: [master]`" in project("generate").err
    project.stages("- run: make", top="branches: [master]")
    assert "start no run" not in project("generate").err
