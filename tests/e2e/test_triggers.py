"""What started a run: `params`, the `github` context, named schedules, and a job's `if`."""

import json

import pytest

PARAMS = """
params:
  depth: {options: [quick, full], description: How much to test}
  verbose: {default: false}
  filter: {default: ""}
"""
SHELL_CODE = "a b; $(touch pwned) `touch pwned` '\"\n"


def said(project, *arguments, **options):
    project("run", "test", *arguments, **options)
    return project.read("../said")


def test_parameters_have_defaults_and_reach_stages(project):
    project.stages(
        """
        - run: printf '%s|%s' ${{ params.depth }} "$FILTER" > ../said
          env: {FILTER: "${{ params.filter }}"}
        - {if: params.verbose, run: printf '|verbose' >> ../said}
        """,
        top=PARAMS,
    )
    assert said(project) == "quick|"
    given = ["--param", "depth=full", "--param", "verbose=true", "--param", f"filter={SHELL_CODE}"]
    assert said(project, *given) == f"full|{SHELL_CODE}|verbose"
    assert not project.has("pwned")
    inputs = {"depth": "full", "verbose": True, "filter": "x=y", "selector": "all"}
    dispatch = project.event("workflow_dispatch", {"inputs": inputs})
    assert said(project, *dispatch) == "full|x=y|verbose"
    assert said(project, *dispatch, "--param", "depth=quick") == "quick|x=y|verbose"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("dept=full", "unknown parameter 'dept'; did you mean 'depth'?"),
        ("depth=ful; ls", "the parameter 'depth' cannot be 'ful; ls'"),
        ("verbose=yes", "the parameter 'verbose' cannot be 'yes'"),
        ("depth", "--param takes NAME=VALUE"),
    ],
)
def test_a_bad_parameter_is_refused(project, given, message):
    project.stages("- run: echo ${{ params.depth }}", top=PARAMS)
    assert message in project("plan", "--param", given, code=2).err


def test_a_parameter_selects_and_keys_only_the_cells_that_read_it(project):
    project.matrix(
        PARAMS
        + """
jobs:
  reads: {platforms: cpu, stages: [run: "test ${{ params.depth }} = quick"]}
  after: {platforms: cpu, needs: reads, stages: [run: "true"]}
  other: {platforms: cpu, stages: [run: "true"]}
"""
    )
    project.commit()
    project("run", "all")
    plain, full = project.plan(), project.plan("--param", "depth=full")
    assert plain.running == set() and full.running == {"reads@cpu", "after@cpu"}
    assert plain["other@cpu"]["fingerprint"] == full["other@cpu"]["fingerprint"]
    assert project.plan("--param", "depth=quick").fingerprints == plain.fingerprints

    saved = project.save_plan("--param", "depth=full")
    project("run", "reads", "--plan", saved, code=1)
    assert "--param depth=full" in project.result("reads@cpu")["reproduce"]
    assert "give them to `plan`" in project("run", "--plan", saved, "--param", "a=b", code=2).err


def test_the_github_context_comes_from_git_then_the_event_then_the_variables(project):
    names = "sha ref ref_name ref_type repository repository_owner event_name run_id run_attempt"
    words = " ".join(f"${{{{ github.{name} }}}}" for name in names.split())
    project.stages(f"- run: echo -n {words} > ../said")
    head = project.commit()
    project.git("remote", "add", "origin", "git@github.com:wave/kernels.git")
    assert said(project) == f"{head} refs/heads/main main branch wave/kernels wave pull_request 0 1"
    tag = project.event("push", {"ref": "refs/tags/v1/x", "after": "a" * 40})
    assert said(project, *tag) == f"{'a' * 40} refs/tags/v1/x v1/x tag wave/kernels wave push 0 1"

    env = project.pull(7, run=42) | {"GITHUB_SHA": head}
    saved = project.save_plan(env=env)
    assert (
        said(project, "--plan", saved, env=env | {"GITHUB_RUN_ATTEMPT": 3})
        == f"{head} refs/pull/7/merge 7/merge branch o/r o pull_request 42 3"
    )
    assert not project.plan(env=env)["test@cpu"]["recordable"], "no plan knows the attempt"


@pytest.mark.parametrize(
    "job",
    [
        "stages: [run: 'echo ${{ github.sha }}']",
        "{env: {A: '${{ values.commit }}'}, stages: [run: make]}",
        "{setup: [run: 'echo ${{ github.sha }}'], stages: [run: make]}",
        "{workflow: other.yml, with: {at: '${{ github.sha }}'}}",
    ],
)
def test_a_commit_id_is_in_the_fingerprint_of_a_cell_that_reads_it(project, job):
    job = job if job.startswith("{") else f"{{{job}}}"
    project.matrix(
        f"""
        platforms: {{cpu: {{runs-on: x}}}}
        values: {{commit: "${{{{ github.sha }}}}"}}
        jobs:
          other: {{stages: [run: "echo ${{{{ github.ref_name }}}}"]}}
          reads: {job}
        """
    )
    project.commit()
    before = list(project.plan().fingerprints.values())
    project.commit()
    after = list(project.plan().fingerprints.values())
    assert before[0] == after[0] and before[1] != after[1]


def test_a_branch_and_a_title_stay_text(project):
    project.stages(
        """
        - run: |
            printf '%s\\n' ${{ github.ref_name }} "${{ github.ref_name }}" '${{ github.ref_name }}' > ../said
            sh -c 'echo ${{ github.ref_name }}' >> ../said
            printf %s "$TITLE" >> ../said
          env: {TITLE: "${{ github.event.pull_request.title }}"}
        """
    )
    project.commit()
    branch = "x$(touch${IFS}pwned);`id`'\""
    project.git("switch", "--create", branch)
    env = {"GITHUB_REF": f"refs/heads/{branch}"}
    event = project.pull_request(title=SHELL_CODE + "*[", body="unread")
    assert said(project, *event, env=env) == f"{branch}\n" * 4 + SHELL_CODE + "*["
    assert not project.has("pwned")
    assert "unread" not in json.dumps(project.plan(*event)), "a plan holds only what is read"


SCHEDULES = """
nightly: {daily: "0 3 * * *", weekly: ["0 5 * * 0", "0 5 * * 3"]}
jobs:
  quick: {platforms: cpu, when: [presubmit, daily], stages: [run: "true"]}
  long: {platforms: cpu, when: weekly, stages: [run: "true"]}
  test:
    platforms: cpu
    stages:
      - run: printf 'on:${{ schedule }}' > ../said
      - {if: schedule == 'weekly', run: printf +more >> ../said}
"""


def test_a_schedule_starts_its_own_jobs(project):
    project.matrix(SCHEDULES)
    project.commit()
    weekly = project.event("schedule", {"schedule": "0 5 * * 3"})
    assert project.plan(*weekly).jobs == {"long", "test"}
    assert said(project, *weekly) == "on:weekly+more"
    assert "--schedule weekly" in project.result()["reproduce"]
    assert project.plan("--schedule", "daily").jobs == {"quick", "test"}
    assert said(project, "--schedule", "daily") == "on:daily"
    assert said(project) == "on:"
    by_hand = project.event("workflow_dispatch", {"inputs": {"schedule": "weekly"}})
    assert project.plan(*by_hand).jobs == {"long", "test"}
    assert said(project, *by_hand) == "on:weekly+more"
    by_hand = project.event("workflow_dispatch", {"inputs": {"schedule": "(none)"}})
    assert project.plan(*by_hand)["tier"] == "postsubmit"
    assert "did you mean 'daily'?" in project("plan", "--schedule", "dayly", code=2).err


def test_failures_run_again_with_their_parameters_and_schedule(project):
    project.matrix(
        PARAMS
        + """
nightly: {daily: "0 3 * * *", weekly: "0 5 * * 3"}
jobs:
  test:
    platforms: cpu
    matrix: {n: [1, 2]}
    stages: [run: "echo -n ${{ params.depth }} ${{ schedule }} > ../said; false"]
"""
    )
    project.commit()
    project("run", "test", "--param", "depth=full", "--schedule", "weekly", code=1)
    assert said(project, "--failed", code=1) == "full weekly"
    assert said(project, "--failed", "--param", "depth=quick", code=1) == "quick weekly"
    project("run", "test@cpu/n=1", "--schedule", "weekly", code=1)
    assert "failed with different values of 'depth'" in project("run", "--failed", code=2).err


def test_an_unknown_schedule_skips_nothing(project):
    project.matrix(SCHEDULES)
    project.commit()
    unknown = project.event("schedule", {"schedule": "1 1 1 1 1"})
    plan = project.plan(*unknown)
    assert plan.jobs == {"quick", "long", "test"} and not plan["test@cpu"]["recordable"]
    assert said(project, *unknown) == "on:+more"


FAMILIES = """
params: {families: {default: mi325}}
values:
  wanted: ${{ contains(split(params.families), platform.name) || contains(pr.labels, platform.name) }}
jobs:
  build: {platforms: gpu, if: values.wanted, stages: [run: make]}
  test: {platforms: gpu, needs: build, stages: [run: make]}
  sum: {platforms: cpu, needs: test, stages: [run: make]}
"""


def test_a_jobs_if_leaves_out_cells_and_their_dependants(project):
    project.matrix(FAMILIES)
    project.commit()
    plan = project.plan("--event-name", "push")
    assert plan.running == {"build@mi325", "test@mi325", "sum@cpu"}
    assert plan["test@rdna4"]["reason"] == "it needs build, which an 'if' leaves out"
    assert (
        len(project.plan("--event-name", "push", "--param", "families=rdna4, mi325").running) == 5
    )
    assert project.plan("--event-name", "push", "--param", "families=mi32").running == set()
    plan = project.plan(*project.pull_request(labels=[{"name": "rdna4"}]), changed=["a"])
    assert len(plan.running) == 5 and plan["blockers"] == []
    assert project.plan(*project.pull_request(), changed=["a"])["blockers"] == []


@pytest.mark.parametrize(
    "job",
    [
        "{platforms: cpu, if: '!pr.draft', stages: [run: make]}",
        "{platforms: cpu, stages: [{run: make, if: '!github.event.pull_request.draft'}]}",
    ],
)
def test_an_if_that_spares_a_draft_keeps_the_gate_red(project, job):
    project.matrix(f"jobs: {{test: {job}}}")
    project.commit()
    plan = project.plan(*project.pull_request(draft=True), changed=["a"])
    assert plan.running == set() and "an 'if' leaves out test@cpu" in plan["blockers"][0]
    assert project.plan(*project.pull_request(draft=False), changed=["a"]).running == {"test@cpu"}


@pytest.mark.parametrize(
    ("job", "left_out"),
    [
        ("{platforms: cpu, when: [], if: '!pr.draft', stages: [run: make]}", "test@cpu"),
        (
            "{platforms: cpu, stages: [run: make, {run: make check, if: values.ready}]}",
            "a stage of test@cpu",
        ),
    ],
)
def test_a_draft_blocks_the_merge_for_an_added_cell_and_for_one_stage(project, job, left_out):
    ready = "values: {ready: '${{ !pr.draft }}'}"
    project.matrix(f"{ready}\nrules: [add: test]\njobs: {{test: {job}}}")
    project.commit()
    (blocker,) = project.plan(*project.pull_request(draft=True), changed=["a"])["blockers"]
    assert f"an 'if' leaves out {left_out} because" in blocker
    assert project.plan(*project.pull_request(draft=False), changed=["a"])["blockers"] == []


def test_a_stage_that_checks_the_title_blocks_no_good_title(project):
    check = """{run: "false", if: "!startsWith(github.event.pull_request.title, 'Fix')"}"""
    project.stages(f"- run: make\n- {check}")
    project.commit()
    assert project.plan(*project.pull_request(title="Fix it"), changed=["a"])["blockers"] == []


def test_what_a_cell_opens_with_other_parameters_stays_an_input(project):
    stage = "- run: sh check.sh ${{ params.depth }}"
    project.stages(stage, top=PARAMS + "ignore: data")
    project.commit({"check.sh": "test $1 = quick || cat data/big", "data/big": ""})
    assert "reads 'params'" in project("areas").text
    project("run", "test", "--param", "depth=full")
    project("run", "test")
    assert project.plan("--no-reuse", changed=["data/big"]).running == {"test@cpu"}


def test_touched_tells_the_change_of_a_push(project):
    project.matrix(
        """
        areas: {llvm: llvm}
        jobs: {test: {platforms: cpu, if: touched.llvm, stages: [run: make]}}
        """
    )
    first = project.commit({"llvm/pin": "1"})
    second = project.commit({"other": ""})
    assert not project.plan(*project.event("push", {"before": first, "after": second})).running
    third = project.commit({"llvm/pin": "2"})
    assert project.plan(*project.event("push", {"before": second, "after": third})).running
    assert project.plan("--event-name", "schedule").running, "an unknown change may touch anything"
