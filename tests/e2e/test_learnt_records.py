"""How what cells opened gets from one workflow run to the next, on runners that keep nothing."""

import itertools
import json
import os
import shutil
import time
import uuid

import pytest

from support.project import flip_a_byte

MATRIX = """
areas: {tests: [tests/]}
ignore: [tools/]
jobs:
  test:
    platforms: cpu
    areas: [tests]
    stages: [run: 'source tests/run.sh']
"""


class Workflow:
    """Does what the generated jobs do, each on a new runner."""

    def __init__(self, project, github):
        self.project, self.github = project, github
        self.runners = itertools.count()

    def on_a_new_runner(self, env):
        return env | {"CI_DRIVER_HOME": self.project.outside / f"runner-{next(self.runners)}"}

    def learnt(self, env):
        """The files that a plan has learnt, or None if it cannot tell."""
        done = self.project("plan", "--json", env=self.on_a_new_runner(env))
        if "seen to open is unknown" in done.err:
            return None
        return json.loads(done.out).get("learnt", {}).get("test@cpu", {}).get("undeclared", [])

    def run_cell(self, env):
        """Gives the options with which the gate finds the plan and the result."""
        folder = self.project.outside / f"run-{next(self.runners)}"
        folder.mkdir()
        plan = folder / "plan.json"
        self.project("plan", "--no-reuse", "--out", plan, env=self.on_a_new_runner(env))
        self.project("run", "--plan", plan, env=self.on_a_new_runner(env))
        shutil.move(self.project.root / ".ci-driver/results", folder)
        shutil.rmtree(self.project.root / ".ci-driver")
        return ["--plan", plan, "--results", folder / "results"]

    def pretend(self, env, files, status="passed"):
        """Like `run_cell`, as if the cell had opened `files` in a clean checkout."""
        options = self.run_cell(env)
        (file,) = options[-1].glob("*/result.json")
        seen = {"undeclared": files, "listed": [], "observation": {"clean_checkout": True}}
        file.write_text(json.dumps(json.loads(file.read_text()) | seen | {"status": status}))
        return options

    def gate(self, env, options, code=0, **origin):
        """Gives the artifact that it uploads, if any."""
        run, github = env["GITHUB_RUN_ID"], self.github
        env = self.on_a_new_runner(env)
        env["RUNNER_TEMP"] = env["CI_DRIVER_HOME"] / "temp"
        outputs = self.project.outputs("report", *options, env=env, code=code)
        if "learnt" not in outputs:
            return None
        name = f"ci-{outputs['learnt']}"
        record = (self.project.outside / outputs["learnt-path"] / "learnt.json").read_bytes()
        github.artifacts[:] = [
            a for a in github.artifacts if (a["name"], a["workflow_run"]["id"]) != (name, run)
        ]
        github.add_run(run, **origin)
        return github.add_artifact(run, name, {"learnt.json": record})

    def play(self, env, files, **origin):
        return self.gate(env, self.pretend(env, files), **origin)


@pytest.fixture
def workflow(project, github):
    project.matrix(MATRIX)
    project.commit({"tests/run.sh": "true", "tools/a": "true", "tools/b": "true"})
    return Workflow(project, github)


def requests_for_records(workflow, env):
    workflow.github.requests.clear()
    workflow.learnt(env)
    return sum("learnt" in path or path.endswith("/zip") for path in workflow.github.requests)


def test_a_project_that_has_learnt_nothing_has_no_record(project, workflow):
    assert workflow.play(project.push("main", 1), []) is None
    assert requests_for_records(workflow, project.pull(7, 2)) == 2


def test_each_gate_carries_the_record_on_until_a_clean_pass_forgets(project, github, workflow):
    workflow.play(project.push("main", 1), ["tools/a"])
    for run, status in enumerate(["failed", "cancelled"], 2):
        env = project.push("main", run)
        workflow.gate(env, workflow.pretend(env, ["tools/b"], status), code=1)
    no_plan = ["--plan", project.outside / "none", "--results", project.outside / "nothing"]
    workflow.gate(project.push("main", 4), no_plan, code=1)
    assert requests_for_records(workflow, project.push("main", 5)) == 2
    for artifact in github.artifacts[1:]:
        artifact["expired"] = True
    assert workflow.learnt(project.pull(7, 5)) == ["tools/a", "tools/b"]

    workflow.play(project.push("main", 6), ["tools/b"])
    assert workflow.learnt(project.pull(7, 7)) == ["tools/b"]


def test_a_pull_request_learns_for_itself_and_forgets_nothing_of_mains(project, workflow):
    workflow.play(project.push("main", 1), ["tools/a"])
    workflow.play(project.pull(7, 2), ["tools/b"], branch="topic", event="pull_request")
    assert workflow.learnt(project.pull(7, 3)) == ["tools/a", "tools/b"]
    assert workflow.learnt(project.pull(8, 4, branch="other")) == ["tools/a"]
    assert workflow.learnt(project.push("main", 5)) == ["tools/a"]


def test_only_an_artifact_from_a_run_of_the_scope_counts(project, workflow):
    main, pull, forked = project.push("main", 1), project.pull(7, 2), project.pull(8, 3, "fork/r")
    workflow.play(main, ["tools/a"], repository="fork/r", event="pull_request")
    workflow.play(main, ["tools/a"], branch="topic", event="pull_request")
    workflow.play(pull, ["tools/a"], branch="topic", repository="fork/r", event="pull_request")
    assert workflow.learnt(pull) == []

    workflow.play(forked, ["tools/a"], branch="topic", repository="other/r", event="pull_request")
    forked = project.pull(8, 4, "fork/r")
    assert workflow.learnt(forked) == []
    workflow.play(forked, ["tools/b"], branch="topic", repository="fork/r", event="pull_request")
    assert workflow.learnt(forked) == ["tools/b"]


def test_the_comment_for_a_fork_learns_nothing(project, github, workflow):
    head = {"label": "fork:topic", "ref": "topic", "sha": "a" * 40, "repo": {"full_name": "fork/r"}}
    github.pulls = [{"number": 8, "state": "open", "head": head}]
    run = {"id": 1, "conclusion": "success", "head_sha": head["sha"], "head_branch": "topic"}
    event = {"workflow_run": run | {"head_repository": head["repo"]}}
    options = workflow.pretend(project.pull(8, 1, "fork/r"), ["tools/a"])
    env = project.actions("workflow_run", "refs/heads/main", event, 2)
    assert "test" in project("report", *options, env=env).out
    assert workflow.gate(env, options) is None


def test_gates_that_end_together_lose_nothing(project, github, workflow):
    workflow.play(project.push("main", 1), ["tools/a"])
    learning, forgetting = project.push("main", 2), project.push("main", 3)
    workflow.play(learning, ["tools/b"])
    unseen = github.artifacts.pop(0)
    workflow.play(forgetting, [])
    github.artifacts.insert(1, unseen)
    assert workflow.learnt(project.push("main", 4)) == ["tools/b"]


def test_a_rerun_keeps_what_the_attempt_that_it_overwrites_had_learnt(project, github, workflow):
    env = project.push("main", 1)
    first, second = workflow.pretend(env, ["tools/a"], "failed"), workflow.pretend(env, ["tools/b"])
    workflow.gate(env, first, code=1)
    workflow.gate(env | {"GITHUB_RUN_ATTEMPT": 2}, second)
    assert len(github.artifacts) == 1
    assert workflow.learnt(project.push("main", 2)) == ["tools/a", "tools/b"]


@pytest.mark.parametrize("trouble", ["expired", "damaged"])
def test_a_lost_record_is_unknown_until_the_next_gate(project, github, workflow, trouble):
    artifact = workflow.play(project.push("main", 1), ["tools/a"])
    if trouble == "expired":
        artifact["expired"] = True
    else:
        github.add_artifact(1, artifact["name"], {"learnt.json": "{"})
        github.artifacts.remove(artifact)
    assert workflow.learnt(project.pull(7, 2)) is None
    workflow.play(project.push("main", 3), [])
    assert workflow.learnt(project.pull(7, 4)) == []


def test_a_gate_that_cannot_ask_github_hides_nothing(project, github, workflow):
    workflow.play(project.push("main", 1), ["tools/a"])
    env = project.push("main", 2)
    options = workflow.pretend(env, ["tools/b"])
    github.refusals = [(403, {})] * 99
    assert workflow.learnt(env) is None
    assert workflow.learnt(env | {"GITHUB_TOKEN": ""}) == []
    workflow.gate(env, options)
    github.refusals = []
    assert workflow.learnt(project.push("main", 3)) == ["tools/a", "tools/b"]


def test_a_remote_takes_the_record_and_keeps_it_when_collected(project, workflow):
    remote = project.outside / "remote"
    project.env["CI_DRIVER_STORE"] = str(remote)
    workflow.play(project.push("main", 1), ["tools/a"])
    workflow.github.artifacts.clear()
    age(remote, days=400)
    project("store", "gc", "--remote", "--size", "1K")
    assert workflow.learnt({}) == workflow.learnt(project.pull(7, 2)) == ["tools/a"]

    flip_a_byte(next(remote.glob("v1/branch.main/entries/learnt-*")))
    assert workflow.learnt({}) is workflow.learnt({}) is None
    workflow.play(project.push("main", 3), ["tools/b"])
    assert workflow.learnt({}) == ["tools/b"]


@pytest.mark.rig
def test_a_fork_without_the_buckets_keys_uses_what_main_has_learnt(project, workflow, s3):
    address = f"s3://bucket/{uuid.uuid4()}?endpoint={s3['AWS_ENDPOINT_URL']}&region=us-east-1"
    project.env["CI_DRIVER_STORE"] = address
    workflow.play(project.push("main", 1) | s3, ["tools/a"])
    assert workflow.learnt(s3) == ["tools/a"] and workflow.learnt({}) == []
    forked = workflow.on_a_new_runner(project.pull(8, 2, "fork/r"))
    assert project.plan(changed=["tools/a"], env=forked).running == {"test@cpu"}
    assert project.plan(changed=["tools/b"], env=forked).running == set()


def age(folder, days):
    then = time.time() - days * 86400
    for path in folder.rglob("*"):
        os.utime(path, (then, then))


def test_a_file_that_a_real_run_sourced_selects_the_cell_on_another_runner(project, workflow):
    project.commit({"tests/run.sh": "source tools/a"})
    env = project.push("main", 1)
    workflow.gate(env, workflow.run_cell(env))
    env = workflow.on_a_new_runner(project.pull(7, 2))
    assert project.plan(changed=["tools/a"], env=env).running == {"test@cpu"}
    assert project.plan(changed=["tools/b"], env=env).running == set()


def test_repositories_on_one_machine_learn_apart(project, workflow):
    project.commit({"tests/run.sh": "source tools/a"})
    project("run", "test")
    assert "learnt" in project.clone("clone").plan()
    shutil.rmtree(project.root / ".git")
    project.commit(message="Another repository")
    assert "learnt" not in project.plan()
