import json

import pytest

MATRIX = """
ignore: [docs, "**/*.md"]
areas: {python: [py, "!py/vendored"], water: water, spare: spare}
caches:
  llvm: {path: llvm, key: water/pin, platform: mi325, stages: [run: mkdir llvm]}
jobs:
  build: {platforms: cpu, areas: water, stages: [run: python docs/check.py]}
  test:
    areas: python
    platforms:
      cpu:
      gpu: {env: {A: gpu}}
      cdna: {areas: [python, water], needs: llvm}
    stages: [run: make]
  e2e: {platforms: rdna4, areas: python, needs: build, tags: slow, stages: [run: make]}
  soak: {platforms: rdna4, when: nightly, stages: [run: make]}
  manual: {platforms: cpu, when: [], stages: [run: make]}
"""
TESTS = {"test@cpu", "test@mi325", "test@rdna4"}
PRESUBMIT = TESTS | {"llvm@mi325", "build@cpu", "e2e@rdna4"}


@pytest.mark.parametrize(
    ("path", "running"),
    [
        ("py/a.py", PRESUBMIT),
        ("water/a.cpp", {"build@cpu", "e2e@rdna4", "test@mi325", "llvm@mi325"}),
        ("py/README.md", set()),
        ("docs/a.rst", set()),
        ("docs/check.py", {"build@cpu", "e2e@rdna4"}),
        ("py/vendored/a.py", PRESUBMIT),
        ("spare/a", PRESUBMIT),
        (".github/ci-driver.yaml", PRESUBMIT),
        (".github/workflows/ci-cpu.yml", PRESUBMIT),
    ],
)
def test_a_change_runs_the_cells_that_read_it(project, path, running):
    project.matrix(MATRIX)
    assert project.plan(changed=[path]).running == running


def test_every_cell_says_why(project):
    project.matrix(MATRIX)
    plan = project.plan(changed=["water/a.cpp", "water/b.cpp"])
    assert {cell["id"]: cell["reason"] for cell in plan["cells"]} == {
        "llvm@mi325": "needed by test@mi325",
        "build@cpu": "water/a.cpp is in area water (and 1 more)",
        "test@cpu": "nothing changed in area python",
        "test@mi325": "water/a.cpp is in area water (and 1 more)",
        "test@rdna4": "nothing changed in area python",
        "e2e@rdna4": "it needs build@cpu, which the change touches",
        "soak@rdna4": "runs on nightly only",
        "manual@cpu": "runs only when asked for",
    }
    assert plan["test@mi325"] | {"reason": ""} == plan["test@mi325"] | {
        "job": "test", "platform": "mi325", "gpu": "gfx942", "action": "run", "reason": "",
        "needs": ["llvm@mi325"], "fingerprint": None,
    }  # fmt: skip


def test_outside_presubmit_the_change_does_not_matter(project):
    project.matrix(MATRIX + "rules: [remove: all]")
    assert project.plan("--event-name", "push", changed=[]).running == PRESUBMIT
    assert project.plan("--event-name", "schedule", changed=[]).running == PRESUBMIT | {
        "soak@rdna4"
    }


def test_cells_come_from_axes_exclusions_and_shards(project):
    job = (
        "platforms: cpu\nshards: 2\nmatrix: {py: [3.10, 010], libs: [ON, no], exclude: [{py: 010}]}"
    )
    project.stages("- {run: make, if: \"matrix.libs == 'ON'\"}", job)
    plan = project.plan()
    assert plan.running == {"test@cpu/py=3.10/libs=ON/shard=1", "test@cpu/py=3.10/libs=ON/shard=2"}
    assert plan["test@cpu/py=3.10/libs=no/shard=1"]["reason"] == "none of its stages applies"
    assert len(plan["cells"]) == 4


def test_a_need_is_on_the_same_platform_if_it_can_be(project):
    project.matrix("""
        caches: {tools: {path: tools, stages: [run: make]}}
        jobs:
          test: {needs: build, stages: [run: make]}
          build: {platforms: {cpu: {needs: tools}, mi325: }, stages: [run: make]}
          exact: {platforms: cpu, needs: build@cdna, stages: [run: make]}
    """)
    assert {cell["id"]: cell["needs"] for cell in project.plan()["cells"]} == {
        "tools@cpu": [],
        "build@cpu": ["tools@cpu"],
        "build@mi325": [],
        "test@cpu": ["build@cpu"],
        "test@mi325": ["build@mi325"],
        "test@rdna4": ["build@cpu", "build@mi325"],
        "exact@cpu": ["build@mi325"],
    }


def test_rules_apply_in_order(project):
    project.matrix(
        MATRIX
        + """rules:
  - {name: drafts, if: pr.draft || pr.fork, remove: gpu}
  - {name: asked, if: "contains(pr.labels, 'soak')", add: soak}
  - {name: tooling, paths: py/tools, add: manual}
"""
    )
    plan = project.plan(
        *project.pull_request(draft=True, labels=[{"name": "soak"}]), changed=["py/tools/a"]
    )
    assert plan.running == {"test@cpu", "soak@rdna4", "manual@cpu"}
    assert plan["test@rdna4"]["reason"] == "removed by rule 'drafts'"
    assert plan["manual@cpu"]["reason"] == "added by rule 'tooling': py/tools/a changed"
    fork = project.pull_request(
        head={"repo": {"full_name": "a/r"}}, base={"repo": {"full_name": "o/r"}}
    )
    assert project.plan(*fork, changed=["py/a"]).running == {"test@cpu"}


def test_an_unknown_change_fires_rules_that_add_but_not_those_that_remove(project):
    project.matrix(MATRIX + "rules: [{paths: py, add: manual}, {paths: py, remove: test}]")
    plan = project.plan()
    assert plan.running == PRESUBMIT | {"manual@cpu"}
    assert plan["manual@cpu"]["reason"] == "added by rule 1"


def test_a_removed_need_skips_its_dependants(project):
    project.matrix(MATRIX + "rules: [{name: no, remove: build}]")
    plan = project.plan(changed=["py/a"])
    assert plan["e2e@rdna4"]["reason"] == "it needs build@cpu: removed by rule 'no'"
    assert plan["blockers"] == []


def test_a_disabled_platform_is_untested_and_a_need_there_is_red(project):
    project.matrix(MATRIX)
    plan = project.plan(changed=["py/a"], env={"CI_DRIVER_DISABLE": "rdna4, mi352"})
    assert plan.running == {"test@cpu", "test@mi325", "llvm@mi325"}
    assert (plan["e2e@rdna4"]["untested"], plan["blockers"]) == ("disabled", [])
    assert "did you mean 'mi325'" in plan["warnings"][0]

    text = project.read(".github/ci-driver.yaml")
    project.write({".github/ci-driver.yaml": text.replace("24.04}", "24.04, disabled: disk died}")})
    path = project.save_plan(changed=["py/a"])
    assert "e2e@rdna4 cannot run; it needs build@cpu: cpu is disabled: disk died" in (
        project("report", "--plan", path, code=1).out
    )


@pytest.mark.parametrize("kind", ["rules", "trailers", "disabled"])
def test_block_merge_keeps_the_gate_red_for_its_exclusion_alone(project, kind):
    project.matrix(MATRIX + f"block-merge: {kind}\nrules: [{{if: pr.draft, remove: all}}]")
    codes = {}
    for name, fields, env in [
        ("rules", {"draft": True}, {}),
        ("trailers", {"body": "skip-ci: typo"}, {}),
        ("disabled", {}, {"CI_DRIVER_DISABLE": "all"}),
    ]:
        path = project.save_plan(*project.pull_request(**fields), changed=["py/a"], env=env)
        codes[name] = project("report", "--plan", path, code=int(name == kind)).out
    assert f"'block-merge: {kind}' forbids" in codes[kind]
    assert "The gate is red: 1 problem; " in codes[kind]


@pytest.mark.parametrize(("condition", "blocks"), [("!pr.draft", True), ("pr.fork", False)])
def test_a_removal_that_an_edit_would_undo_blocks_the_merge(project, condition, blocks):
    project.matrix(MATRIX + f"rules: [remove: gpu, {{if: '{condition}', add: gpu}}]")
    plan = project.plan(*project.pull_request(draft=True), changed=["py/a"])
    assert bool(plan["blockers"]) == blocks


def test_actions_gets_outputs_and_a_summary(project):
    project.matrix(MATRIX)
    env = {
        "GITHUB_OUTPUT": project.root / "output",
        "GITHUB_STEP_SUMMARY": project.root / "summary",
    }
    path = "water/@team|##[error]x"
    done = project(
        "plan",
        *project.pull_request(),
        "--changed-files",
        "-",
        input=path,
        env=env | {"GITHUB_ACTIONS": "true"},
    )
    outputs = dict(line.split("=", 1) for line in project.read("output").splitlines())
    assert json.loads(outputs["enabled-jobs"]) == ["build", "e2e", "llvm", "test"]
    assert (outputs["is-pr"], outputs["write-caches"]) == ("true", "0")
    assert json.loads(outputs["cells"])["e2e-rdna4"][0]["runs-on"] == ["self-hosted", "rdna4"]
    assert 'j0["llvm: 1 of 1"]' in project.read("summary") and "j0 --> j2" in project.read(
        "summary"
    )
    assert "@team" not in project.read("summary")
    assert "##[" not in done.text

    project("plan", "--event-name", "push", env=env)
    assert project.read("output").endswith("is-pr=false\ntier=postsubmit\nwrite-caches=1\n")


def test_a_plan_past_githubs_limits_is_refused(project):
    project.stages("- run: make", "platforms: cpu\nshards: 256")
    assert len(project.plan().running) == 256
    project.stages("- run: make", "platforms: [cpu, mi325]\nshards: 129")
    assert len(project.plan().running) == 258
    project.stages("- run: make", "platforms: cpu\nshards: 129\nmatrix: {x: [a, b]}")
    assert "more than the 256 cells of test@cpu" in project("plan", code=2).err
    project.stages("- run: make", f"platforms: cpu\nshards: 200\nmatrix: {{x: {'v' * 1000}}}")
    assert "characters, and GitHub allows" in project("plan", code=2).err


def test_true_and_false_are_booleans_in_axes_and_vars(project):
    project.matrix("""
        platforms: {cpu: {runs-on: x, vars: {slow: false}}}
        jobs:
          on: {matrix: {asan: [true, false]}, stages: [{if: matrix.asan == true, run: make}]}
          off: {matrix: {asan: [true, false]}, stages: [{if: "!matrix.asan && !platform.vars.slow", run: make}]}
          text: {matrix: {asan: ["true"]}, stages: [{if: matrix.asan == 'true', run: make}]}
          never: {matrix: {asan: [true]}, stages: [{if: matrix.asan == 'true', run: make}]}
    """)
    plan = project.plan(env={"GITHUB_OUTPUT": "output"})
    assert plan.running == {"on@cpu/asan=true", "off@cpu/asan=false", "text@cpu/asan=true"}
    assert '"matrix":{"asan":false}' in project.read("output")
    assert "no stage of 'never' ever applies" in project("check").err


@pytest.mark.parametrize(
    ("stage", "keys"),
    [
        ("run: bash docs/x.sh", ""),
        ("run: bash ./docs/../docs/x.sh", ""),
        ('run: bash "$GITHUB_WORKSPACE/docs/x.sh"', ""),
        ("run: tool --config=${{ workspace }}/docs/x.sh", ""),
        ("run: cd docs && bash x.sh", ""),
        ("{run: bash x.sh, dir: docs}", ""),
        ("{run: make, shell: 'docs/x.sh {0}'}", ""),
        ("{run: make, each: docs/*.sh}", ""),
        ("run: make", "env: {SCRIPT: docs/x.sh}"),
        ("run: make", "setup: [run: bash docs/x.sh]"),
        (
            "run: make",
            "after: [{uses: actions/setup-python, with: {python-version-file: docs/x.sh}}]",
        ),
        ("run: make", "setup: [uses: ./docs]"),
    ],
)
def test_a_file_that_a_definition_names_is_read_even_if_ignored(project, stage, keys):
    project.stages(f"- {stage}", f"platforms: cpu\n{keys}", "ignore: [docs, other]")
    assert project.plan(changed=["docs/x.sh"]).running == {"test@cpu"}
    assert project.plan(changed=["other/x.sh"]).running == set()
