"""What `plan` learns over REST."""

import json

import pytest

from support.github_api import timestamp

MATRIX = """
caches: {llvm: {path: llvm, key: pin, platform: mi325, stages: [run: mkdir llvm]}}
jobs:
  test: {platforms: [cpu, rdna4], stages: [run: make]}
  water: {platforms: cpu, needs: llvm, when: postsubmit, stages: [run: make]}
rules: [{if: "pr.draft || contains(pr.labels, 'no-gpu')", remove: gpu}]
"""
STALE = {"body": "skip-ci: since removed", "draft": False}


@pytest.fixture(autouse=True)
def matrix(project):
    project.matrix(MATRIX)
    project.commit({"pin": "1"})


def plan(project, **options):
    return project.plan(*project.pull_request(**STALE), changed=["a"], **options)


@pytest.mark.parametrize(
    "live", [{"draft": True}, {"labels": [{"name": "no-gpu"}]}, {"body": "ci-skip: rdna4"}]
)
def test_the_live_pull_request_beats_the_payload(project, github, live):
    github.pull_request |= live
    result = plan(project)
    assert (result.running, result["warnings"]) == ({"test@cpu"}, [])


def test_without_a_token_the_payload_is_used_and_the_plan_says_so(project, github):
    result = plan(project, env={"GITHUB_TOKEN": ""})
    assert (result.running, github.requests) == (set(), [])
    assert "there is no GITHUB_TOKEN" in result["warnings"][0]


def test_a_transient_error_is_tried_again(project, github):
    github.refusals = [(502, {}), (429, {"Retry-After": 0})]
    assert plan(project).running == {"test@cpu", "test@rdna4"}


@pytest.mark.parametrize("status", [403, 429])
def test_a_secondary_rate_limit_is_not_tried_again_at_once(project, github, status):
    github.refusals = [(status, {})]
    github.refusal_message = "You have exceeded a secondary rate limit"
    assert "secondary rate limit" in plan(project)["warnings"][0]
    assert len(github.requests) == 1


@pytest.mark.parametrize(
    ("refusal", "tries"), [((403, {}), 1), ((429, {"Retry-After": 3600}), 1), ((500, {}), 3)]
)
def test_a_lasting_error_falls_back_to_the_payload(project, github, refusal, tries):
    github.refusals = [refusal] * 9
    result = plan(project)
    assert f"answered {refusal[0]}: Not now" in result["warnings"][0]
    assert len(github.requests) == tries
    assert github.env["GITHUB_TOKEN"] not in json.dumps(result)


@pytest.mark.parametrize(
    ("ref", "action"),
    [("refs/heads/main", "reuse"), ("refs/pull/7/merge", "reuse"), ("refs/pull/8/merge", "run")],
)
def test_a_cache_of_main_or_of_this_ref_takes_no_runner(project, github, ref, action):
    def llvm(**env):
        env |= {"GITHUB_ACTIONS": "true", "GITHUB_REF": "refs/pull/7/merge"}
        return project.plan("--event-name", "push", env=env)

    github.caches = [{"key": f"ci-driver-llvm-{n}", "ref": "refs/heads/main"} for n in range(250)]
    missed = llvm()["llvm@mi325"]
    assert missed["action"] == "run"
    github.caches.append({"key": f"ci-driver-llvm-{missed['fingerprint']}", "ref": ref})
    assert llvm()["llvm@mi325"]["action"] == action
    assert ("water@cpu" in llvm(CI_DRIVER_DISABLE="mi325").running) == (action == "reuse")


def test_a_cache_with_an_extended_key_counts_by_its_end_alone(project, github):
    def llvm(key):
        github.caches = [{"key": key, "ref": "refs/heads/main"}]
        return project.plan(env=project.push())["llvm@mi325"]

    cells = json.loads(project.outputs("plan", env=project.push())["cells"])
    start = cells["llvm-mi325"][0]["restore"]["llvm"]["extended"]
    missed = llvm(start + "0" * 64)
    assert missed["action"] == "run" and not start.startswith(missed["cache_key"])
    key = "ci-driver-llvm-from-0123456789abcdef-" + missed["fingerprint"]
    found = llvm(key)
    assert (found["action"], found["cache_key"]) == ("reuse", key)


@pytest.mark.parametrize(("days", "kept"), [(1, []), (4, ["llvm"])])
def test_a_cache_that_github_would_soon_drop_is_read_again(project, github, days, kept):
    key = f"ci-driver-llvm-{project.plan()['llvm@mi325']['fingerprint']}"
    github.caches = [{"key": key, "ref": "refs/heads/main", "last_accessed_at": timestamp(days)}]
    assert list(json.loads(project.outputs("plan", env=project.pull(7))["going-stale"])) == kept


@pytest.mark.rig
def test_editing_a_real_pull_request_changes_the_plan(project, gitea):
    event = project.event("pull_request", {"number": 1, "pull_request": STALE})
    project.env |= gitea.env
    assert project.plan(*event, changed=["a"]).running == {"test@cpu", "test@rdna4"}
    gitea.call("PATCH", "/repos/o/r/pulls/1", body="Why.\r\n\r\nci-exactly: rdna4")
    assert project.plan(*event, changed=["a"]).running == {"test@rdna4"}
