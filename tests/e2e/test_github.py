"""What `plan` learns over REST."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest

from support.project import RIGS, wait_until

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


def test_passing_trouble_is_tried_again(project, github):
    github.refusals = [(502, {}), (429, {"Retry-After": 0})]
    assert plan(project).running == {"test@cpu", "test@rdna4"}


@pytest.mark.parametrize(
    ("refusal", "tries"), [((403, {}), 1), ((429, {"Retry-After": 3600}), 1), ((500, {}), 3)]
)
def test_lasting_trouble_falls_back_to_the_payload(project, github, refusal, tries):
    github.refusals = [refusal] * 9
    result = plan(project)
    assert f"answered {refusal[0]}: Not now" in result["warnings"][0]
    assert len(github.requests) == tries
    assert github.env["GITHUB_TOKEN"] not in json.dumps(result)


@pytest.mark.parametrize(
    ("ref", "action"),
    [("refs/heads/main", "reuse"), ("refs/heads/own", "reuse"), ("refs/pull/8/merge", "run")],
)
def test_a_cache_of_main_or_of_this_ref_takes_no_runner(project, github, ref, action):
    def llvm(**env):
        env |= {"GITHUB_ACTIONS": "true", "GITHUB_REF": "refs/heads/own"}
        return project.plan("--event-name", "push", env=env)

    github.caches = [{"key": f"ci-driver-llvm-{n}", "ref": "refs/heads/main"} for n in range(250)]
    missed = llvm()["llvm@mi325"]
    assert missed["action"] == "run"
    github.caches.append({"key": f"ci-driver-llvm-{missed['fingerprint']}", "ref": ref})
    assert llvm()["llvm@mi325"]["action"] == action
    assert ("water@cpu" in llvm(CI_DRIVER_DISABLE="mi325").running) == (action == "reuse")


@pytest.fixture
def gitea():
    """Its API's URL and a token. It refuses to run as root, so it gets a folder of its own."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "app.ini").write_text(
            f"[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nDISABLE_SSH=true\nOFFLINE_MODE=true\n"
            f"[database]\nDB_TYPE=sqlite3\nPATH={folder}/gitea.db\n[security]\nINSTALL_LOCK=true\n"
            "[cron.update_checker]\nENABLED=false\n[actions]\nENABLED=false\n[log]\nLEVEL=Warn\n"
        )
        command = [shutil.copy(RIGS / "gitea", folder), "-w", folder, "-c", folder / "app.ini"]
        how = {
            "env": {"HOME": name, "USER": "nobody", "PATH": "/usr/bin:/bin"},
            "cwd": folder,
            "text": True,
        }
        if os.geteuid() == 0:
            how |= {"user": 65534, "group": 65534, "extra_groups": []}
            for path in (folder, folder / "app.ini"):
                os.chown(path, 65534, 65534)
        for step in (
            "migrate",
            "admin user create --username ci --random-password --email ci@example.invalid --must-change-password=false",
            "admin user generate-access-token -u ci -t test --scopes all --raw",
        ):
            output = subprocess.check_output([*command, *step.split()], **how)

        def is_up():
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        with subprocess.Popen([*command, "web"], **how) as server:
            try:
                wait_until(is_up, 120)
                yield f"http://127.0.0.1:{port}/api/v1", output.split()[-1]
            finally:
                server.kill()


@pytest.mark.rig
def test_editing_a_real_pull_request_changes_the_plan(project, gitea):
    url, token = gitea

    def call(method, path, **body):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        urllib.request.urlopen(
            urllib.request.Request(url + path, json.dumps(body).encode(), headers, method=method)
        ).close()

    call("POST", "/user/repos", name="r", auto_init=True, default_branch="main")
    call("POST", "/repos/ci/r/contents/a", content="aGkK", branch="main", new_branch="topic")
    call("POST", "/repos/ci/r/pulls", title="A change", head="topic", base="main")
    event = project.event("pull_request", {"number": 1, "pull_request": STALE})
    project.env |= {"GITHUB_API_URL": url, "GITHUB_TOKEN": token, "GITHUB_REPOSITORY": "ci/r"}
    assert project.plan(*event, changed=["a"]).running == {"test@cpu", "test@rdna4"}
    call("PATCH", "/repos/ci/r/pulls/1", body="Why.\r\n\r\nci-exactly: rdna4")
    assert project.plan(*event, changed=["a"]).running == {"test@rdna4"}
