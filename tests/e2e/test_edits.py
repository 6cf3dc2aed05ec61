"""A pull request that changes without a push: its base, labels, title, description or draft state."""

import json

import pytest

import yaml

MATRIX = """
areas: {kernels: kernels, docs: docs}
jobs:
  test: {platforms: cpu, areas: kernels, reuse: [], stages: [run: make]}
  docs: {workflow: docs.yml, areas: docs}
  slow: {platforms: mi325, when: nightly, stages: [run: make]}
rules: [{if: "contains(pr.labels, 'slow') || contains(pr.title, 'LLVM')", add: slow}]
"""


class PullRequest:
    """Plays the plan job of each run, and enters what it leaves in the stand-in for GitHub."""

    def __init__(self, project, github):
        self.project, self.github, self.run = project, github, 0
        project.matrix(MATRIX)
        main = project.commit()
        project.git("switch", "--create", "lower")
        lower = project.commit({"docs/a": ""})
        project.git("switch", "--create", "topic")
        self.head = project.commit({"kernels/a": ""})
        project.git("switch", "--detach", "lower")
        project.git("merge", "--no-ff", "topic")
        github.branches = {"main": [main], "lower": [main, lower]}
        repository = {"full_name": "o/r"}
        github.pull_request |= {
            "head": {"sha": self.head, "ref": "topic", "repo": repository},
            "base": {"sha": lower, "ref": "lower", "repo": repository},
        }

    def tell(self, action, ends="success", payload=None, env=None, **fields):
        """Gives the callers that get a runner."""
        project, github = self.project, self.github
        self.run += 1
        github.pull_request |= fields
        event = {"action": action, "pull_request": github.pull_request} | (payload or {})
        self.env = project.actions("pull_request", "refs/pull/7/merge", event, self.run)
        self.env |= {"CI_DRIVER_MAY_REPEAT": "true"} | (env or {})
        outputs = project.outputs("plan", "--out", "../plan.json", env=self.env)
        github.add_run(self.run, "topic", "pull_request", commit=self.head, conclusion=ends)
        github.add_artifact(self.run, "ci-plan", {"plan.json": project.read("../plan.json")})
        github.jobs.append({"run_id": self.run, "name": "ci-gate", "conclusion": ends})
        return set(json.loads(outputs["cells"]))

    def gate(self, code):
        return self.project(
            "report", "--post", "--plan", "../plan.json", env=self.env, code=code
        ).out


@pytest.fixture
def pull(project, github):
    return PullRequest(project, github)


def test_an_edit_starts_a_run_with_a_gate_and_only_new_code_cancels_one(project, pull):
    project("generate")
    workflow = yaml.safe_load(project.read(".github/workflows/ci.yml"))
    types = workflow[True]["pull_request"]["types"]  # PyYAML reads `on` so.
    assert {"edited", "labeled", "unlabeled", "ready_for_review"} <= set(types)
    assert workflow["concurrency"]["cancel-in-progress"] == (
        "${{ github.event.action == 'synchronize' || !!github.event.changes.base }}"
    )
    assert workflow["jobs"]["gate"]["if"] == "always()" and "if" not in workflow["jobs"]["plan"]


@pytest.mark.parametrize(("ends", "code"), [("success", 0), ("failure", 1)])
def test_an_edit_that_changes_nothing_repeats_the_verdict(pull, github, ends, code):
    assert pull.tell("opened", ends) == {"test-cpu"}
    assert pull.tell("edited", body="A better description") == set()
    pull.run += 1  # It waited its turn, and a newer run took its place.
    github.add_run(pull.run, "topic", "pull_request", commit=pull.head, conclusion="cancelled")
    assert pull.tell("labeled", labels=[{"name": "bug"}]) == set()
    assert "as in run 1" in pull.gate(code) and github.writes == []


def test_an_edit_that_a_rule_or_a_trailer_reads_plans_again(pull):
    assert pull.tell("opened", body="skip-ci: not yet") == set()
    assert pull.tell("edited", body="") == {"test-cpu"}
    assert pull.tell("labeled", labels=[{"name": "slow"}]) == {"test-cpu", "slow-mi325"}
    assert pull.tell("unlabeled", labels=[]) == {"test-cpu"}
    assert pull.tell("edited", title="Bump LLVM") == {"test-cpu", "slow-mi325"}


def test_an_edit_that_a_cell_reads_runs_that_cell_again(project, pull):
    env = "env: {TITLE: '${{ github.event.pull_request.title }}'}, "
    project.matrix(MATRIX.replace("reuse: [], ", env))
    project.commit()
    assert pull.tell("opened", title="One") >= {"test-cpu"}
    assert pull.tell("edited", body="Unread") == set()
    assert pull.tell("edited", title="Two") >= {"test-cpu"}


def test_in_any_doubt_nothing_is_repeated(pull, github):
    pull.tell("opened", "cancelled")
    assert pull.tell("edited") == {"test-cpu"}
    assert pull.tell("reopened") == {"test-cpu"}
    assert pull.tell("edited", env={"GITHUB_RUN_ATTEMPT": 3}) == {"test-cpu"}
    assert pull.tell("edited", env={"CI_DRIVER_MAY_REPEAT": ""}) == {"test-cpu"}
    github.artifacts.clear()
    assert pull.tell("edited") == {"test-cpu"}


def test_a_new_base_plans_again_even_from_the_old_merge_commit(project, pull, github):
    assert pull.tell("opened") == {"test-cpu"}
    base = github.pull_request["base"] | {"ref": "main", "sha": github.branches["main"][0]}
    change = {"changes": {"base": {"ref": {"from": "lower"}}}}
    assert pull.tell("edited", payload=change, base=base) == {"test-cpu", "docs"}
    assert "before the base became main" in project.read("../plan.json")
    assert "old base" in json.loads(project.read("../plan.json"))["blockers"][0]

    project.git("switch", "--detach", "main")
    project.git("merge", "--no-ff", "topic")
    assert pull.tell("edited", payload=change) == {"test-cpu", "docs"}
    assert json.loads(project.read("../plan.json"))["changed"] == ["docs/a", "kernels/a"]
    assert json.loads(project.read("../plan.json"))["blockers"] == []


def test_nothing_runs_for_a_closed_pull_request(pull):
    assert pull.tell("labeled", "failure", state="closed", labels=[{"name": "slow"}]) == set()
    assert "no earlier gate stands" in pull.gate(1)
